"""The stand-in's view of one API server, and writes that happen only when something differs."""

from ..client import ApiError, address
from ..mirror import Mirror
from ..objects import condition, now


class Store:
    """Starts to watch a kind the first time it is asked for."""

    def __init__(self, api, on_change):
        self.api = api
        self._on_change = on_change
        self._mirrors = {}

    def all(self, api_version, kind):
        return self._mirror(api_version, kind).all()

    def get(self, api_version, kind, namespace, name):
        return self._mirror(api_version, kind).get(namespace, name)

    def apply(self, obj):
        return self._record(self.api.apply(obj, manager="karmada"))

    def create(self, obj):
        return self._record(self.api.create(obj))

    def update(self, obj, subresource=None, **parts):
        """Replaces top-level parts of an object, failing if it has changed meanwhile."""
        wanted = obj | parts
        if wanted == obj:
            return obj
        return self._record(self.api.request("PUT", self.api.path(*address(obj), subresource), wanted))

    def update_status(self, obj, **fields):
        """An empty struct stays, as the nodeSummary of a cluster without nodes does in Karmada."""
        status = obj.get("status", {}) | fields
        return self.update(
            obj, "status", status={key: part for key, part in status.items() if part or part == {}}
        )

    def stop(self):
        for mirror in list(self._mirrors.values()):
            mirror.stop()

    def _record(self, obj):
        return self._mirror(obj["apiVersion"], obj["kind"]).record(obj)

    def _mirror(self, *kind):
        if kind not in self._mirrors:
            mirror = Mirror(self.api, *kind)
            mirror.listeners.append(self._on_change)
            self._mirrors[kind] = mirror.start()
        if not self._mirrors[kind].connected:
            raise ApiError(0, f"the watch on {kind[1]} is down")
        return self._mirrors[kind]


def without_empty(fields):
    """Like Go's omitempty."""
    return {key: value for key, value in fields.items() if value}


def with_condition(obj, kind, holds, reason, message):
    """The object's conditions with one of them set. Its time moves only when its status does."""
    old = condition(obj, kind)
    since = old["lastTransitionTime"] if old.get("status") == str(holds) else now()
    new = {
        "type": kind,
        "status": str(holds),
        "reason": reason,
        "message": message,
        "lastTransitionTime": since,
    }
    conditions = obj.get("status", {}).get("conditions", [])
    return [new if other is old else other for other in conditions] if old else [*conditions, new]
