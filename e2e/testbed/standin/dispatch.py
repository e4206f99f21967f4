"""Keeping one member's objects as the bindings want them."""

from dataclasses import dataclass

from ..client import ApiError
from .copies import MANAGED

RETAIN_REPLICAS = "resourcetemplate.karmada.io/retain-replicas"


@dataclass
class Work:
    """One object that a member should have."""

    manifest: dict
    suspended: bool = False
    preserved: bool = False
    # Whether it may replace an object that Karmada did not create.
    overwrites: bool = True
    # Of the object on the control plane.
    uid: str = ""


@dataclass
class _Sent:
    work: Work
    revision: tuple


class Dispatcher:
    def __init__(self, store, cluster):
        self.store, self._cluster = store, cluster
        self.errors = {}
        self._sent = {}

    def was_sent(self, key):
        return key in self._sent

    def send(self, key, work):
        """Applies the work if it is new or changed, or if someone changed the member's copy."""
        live, sent = self.store.get(*key), self._sent.get(key)
        if sent and sent.work.uid != work.uid:
            # Karmada removes a deleted object's copy before it lets a namesake have a binding.
            self._remove(key)
            live = sent = None
        if sent and live and sent.revision == _revision(live) and sent.work.manifest == work.manifest:
            sent.work = work
        elif not work.suspended:
            try:
                _check_ownership(work, live, self._cluster)
                self._sent[key] = _Sent(work, _revision(self.store.apply(_retained(work.manifest, live))))
                self.errors.pop(key, None)
            except ApiError as error:
                self.errors[key] = f"Failed to apply all manifests (0/1): {error.message}"
                raise

    def remove_all_but(self, wanted):
        """Suspension does not hold back a removal, in Karmada either."""
        self.errors = {key: message for key, message in self.errors.items() if key in wanted}
        for key in self._sent.keys() - wanted:
            self._remove(key)

    def _remove(self, key):
        if not self._sent[key].work.preserved:
            try:
                self.store.api.delete(*key)
            except ApiError as error:
                if error.status != 404:  # Its CRD has gone, and it too.
                    raise
        del self._sent[key]


def _check_ownership(work, live, cluster):
    """In Karmada's words."""
    if live and not work.overwrites and live["metadata"].get("labels", {}).get(MANAGED) != "true":
        name = f"{live['metadata'].get('namespace', '')}/{live['metadata']['name']}"
        raise ApiError(
            409,
            f"resource(kind={live['kind']}, {name}) already exists in the cluster {cluster} and the "
            "work.karmada.io/conflict-resolution strategy value is empty, "
            "Karmada will not manage this resource",
        )


def _revision(obj):
    return obj["metadata"]["uid"], obj["metadata"].get("generation") or obj["metadata"]["resourceVersion"]


def _retained(manifest, live):
    if (
        live
        and manifest["kind"] == "Deployment"
        and manifest["metadata"]["labels"].get(RETAIN_REPLICAS) == "true"
    ):
        return manifest | {"spec": manifest["spec"] | {"replicas": live["spec"]["replicas"]}}
    return manifest
