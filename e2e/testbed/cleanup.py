"""Removing what a test made, much faster than the namespace controller would."""

import contextlib
import time

from .client import ApiError, address
from .objects import CUSTOMIZATION, POLICY_API
from .waiting import wait_for

ADMISSION = [
    ("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration"),
    ("admissionregistration.k8s.io/v1", "MutatingWebhookConfiguration"),
    ("admissionregistration.k8s.io/v1", "ValidatingAdmissionPolicyBinding"),
    ("admissionregistration.k8s.io/v1", "ValidatingAdmissionPolicy"),
]
CLUSTER_SCOPED = [
    *ADMISSION,
    ("flowcontrol.apiserver.k8s.io/v1", "FlowSchema"),
    ("flowcontrol.apiserver.k8s.io/v1", "PriorityLevelConfiguration"),
    ("smartprop.io/v1alpha1", "ClusterSmartPropagationPolicy"),
    CUSTOMIZATION,
    (POLICY_API, "ClusterPropagationPolicy"),
    (POLICY_API, "ClusterOverridePolicy"),
    (POLICY_API, "ClusterTaintPolicy"),
    ("rbac.authorization.k8s.io/v1", "ClusterRoleBinding"),
    ("rbac.authorization.k8s.io/v1", "ClusterRole"),
    ("scheduling.k8s.io/v1", "PriorityClass"),
    ("node.k8s.io/v1", "RuntimeClass"),
    ("storage.k8s.io/v1", "StorageClass"),
    ("apiextensions.k8s.io/v1", "CustomResourceDefinition"),
    ("v1", "PersistentVolume"),
    ("v1", "Node"),
]
# Karmada makes its own objects at its own pace, some of them after the baseline is taken.
SYSTEM_PREFIXES = "karmada-impersonator", "karmada-scheduler-estimator", "karmada-failover", "apiserver-"
FINALIZER_PATIENCE = 5


class Sweeper:
    """Remembers what an API server holds now, and later deletes the rest, but not in `spared`."""

    def __init__(self, api, spared=()):
        self._api, self._spared = api, spared
        self._kept = set()
        self._kept = {address(obj) for obj in self._extras([*self._kinds(), ("v1", "Namespace")])}

    def keep(self, objects):
        self._kept |= {address(obj) for obj in objects}

    def sweep(self):
        kinds = self._kinds()
        # Admission goes first, since it can refuse every other deletion.
        for obj in self._extras(ADMISSION):
            self._api.delete(*address(obj))
        # Nothing can be created in a terminating namespace, so controllers cannot undo the rest.
        wait_for(self._close_namespaces, equals=None)
        deadline = time.monotonic() + FINALIZER_PATIENCE
        found = wait_for(lambda: self._delete_extras(kinds, deadline), until=lambda _: True)
        used = {each[:2] for each in found}
        kinds = [kind for kind in kinds if kind in used or kind[0].startswith("work.karmada.io")]
        wait_for(lambda: self._delete_extras(kinds, deadline), equals=[], what="a test's objects to go")
        wait_for(self._finish_namespaces, equals=[], what="a test's namespaces to go")
        self._api.request("DELETE", self._api.path("v1", "Event", "default"))

    def _close_namespaces(self):
        for namespace in self._extras([("v1", "Namespace")]):
            self._api.delete(*address(namespace))

    def _kinds(self):
        served = {(v, r["kind"]): r for v in self._api.api_versions() for r in self._api.resources(v)}
        namespaced = [
            kind
            for kind, resource in served.items()
            if resource["namespaced"] and "deletecollection" in resource["verbs"] and kind[1] != "Event"
        ]
        # Pods go after whatever would replace them.
        namespaced.sort(key=lambda kind: {"ReplicaSet": 1, "Pod": 2}.get(kind[1], 0))
        return [kind for kind in CLUSTER_SCOPED if kind in served] + namespaced

    def _extras(self, kinds):
        found = (obj for kind in kinds for obj in self._list(kind) if address(obj) not in self._kept)
        return [obj for obj in found if not self._is_the_systems(obj["metadata"])]

    def _is_the_systems(self, metadata):
        return metadata["name"].startswith(SYSTEM_PREFIXES) or metadata.get("namespace") in self._spared

    def _list(self, kind):
        """A server refuses the list until its cache is filled, as after a restart or for a new CRD."""
        return wait_for(lambda: self._list_once(kind), until=lambda _: True, what=f"a list of {kind[1]}")

    def _list_once(self, kind):
        try:
            return self._api.list_metadata(*kind)
        except ApiError as error:
            if error.status != 404:  # The test's own CRD has just gone.
                raise
            return []

    def _delete_extras(self, kinds, deadline):
        extras = self._extras(kinds)
        for obj in extras:
            self._api.delete(*address(obj), gracePeriodSeconds=0)
            if obj["metadata"].get("finalizers") and time.monotonic() > deadline:
                with contextlib.suppress(ApiError):
                    self._api.patch(*address(obj), {"metadata": {"finalizers": None}})
        return [address(obj) for obj in extras]

    def _finish_namespaces(self):
        names = [namespace["metadata"]["name"] for namespace in self._extras([("v1", "Namespace")])]
        for name in names:
            self._api.delete("v1", "Namespace", None, name)
            self._api.request("DELETE", self._api.path("v1", "Event", name))
            namespace = self._api.get("v1", "Namespace", None, name) | {"spec": {"finalizers": []}}
            self._api.request("PUT", self._api.path(*address(namespace), "finalize"), namespace)
        return names
