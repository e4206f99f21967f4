"""The kinds that an API server serves, and those of them that a namespaced policy can propagate."""

import difflib
from collections.abc import Mapping
from typing import NamedTuple

# By apiVersion and kind, whether objects are namespaced. An apiVersion that is left out is unknown.
type Served = Mapping[str, Mapping[str, bool]]


def _kinds(namespaced: str = "", cluster_scoped: str = "") -> dict[str, bool]:
    return dict.fromkeys(namespaced.split(), True) | dict.fromkeys(cluster_scoped.split(), False)


# Stands in for an API server when planning from files.
BUILT_IN: Served = {
    "v1": _kinds(
        "Binding ConfigMap Endpoints Event LimitRange PersistentVolumeClaim Pod PodTemplate "
        "ReplicationController ResourceQuota Secret Service ServiceAccount",
        "ComponentStatus Namespace Node PersistentVolume",
    ),
    "admissionregistration.k8s.io/v1": _kinds(
        cluster_scoped="MutatingAdmissionPolicy MutatingAdmissionPolicyBinding MutatingWebhookConfiguration "
        "ValidatingAdmissionPolicy ValidatingAdmissionPolicyBinding ValidatingWebhookConfiguration"
    ),
    "apiextensions.k8s.io/v1": _kinds(cluster_scoped="CustomResourceDefinition"),
    "apiregistration.k8s.io/v1": _kinds(cluster_scoped="APIService"),
    "apps/v1": _kinds("ControllerRevision DaemonSet Deployment ReplicaSet StatefulSet"),
    "autoscaling/v1": _kinds("HorizontalPodAutoscaler"),
    "autoscaling/v2": _kinds("HorizontalPodAutoscaler"),
    "batch/v1": _kinds("CronJob Job"),
    "certificates.k8s.io/v1": _kinds(cluster_scoped="CertificateSigningRequest"),
    "discovery.k8s.io/v1": _kinds("EndpointSlice"),
    "flowcontrol.apiserver.k8s.io/v1": _kinds(cluster_scoped="FlowSchema PriorityLevelConfiguration"),
    "networking.k8s.io/v1": _kinds("Ingress NetworkPolicy", "IPAddress IngressClass ServiceCIDR"),
    "node.k8s.io/v1": _kinds(cluster_scoped="RuntimeClass"),
    "policy/v1": _kinds("PodDisruptionBudget"),
    "rbac.authorization.k8s.io/v1": _kinds("Role RoleBinding", "ClusterRole ClusterRoleBinding"),
    "resource.k8s.io/v1": _kinds("ResourceClaim ResourceClaimTemplate", "DeviceClass ResourceSlice"),
    "scheduling.k8s.io/v1": _kinds(cluster_scoped="PriorityClass"),
    "storage.k8s.io/v1": _kinds(
        "CSIStorageCapacity", "CSIDriver CSINode StorageClass VolumeAttachment VolumeAttributesClass"
    ),
}
# Karmada's detector ignores these, and core Events.
_IGNORED_GROUPS = {
    "coordination.k8s.io",
    "events.k8s.io",
    *(f"{name}.karmada.io" for name in ("apps", "autoscaling", "cluster", "config", "networking")),
    *(f"{name}.karmada.io" for name in ("policy", "remedy", "work")),
}


class SelectorFault(NamedTuple):
    cause: str
    # Installing a CRD may cure it.
    unserved: bool = False


def is_cluster_scoped(api_version: str, kind: str, served: Served) -> bool:
    return served.get(api_version, {}).get(kind) is False


def selector_fault(api_version: str, kind: str, served: Served, *, namespaced: bool) -> SelectorFault | None:
    """Why a policy that selects this kind propagates none of it."""
    if api_version.rpartition("/")[0] in _IGNORED_GROUPS or (api_version, kind) == ("v1", "Event"):
        return SelectorFault(f"Karmada never propagates the kind {kind}. Remove the selector")
    kinds = served.get(api_version)
    if kinds is None or kinds.get(kind) or (kind in kinds and not namespaced):
        return None
    if kind in kinds:
        return SelectorFault(
            f"a namespaced policy cannot select a {kind}, which is cluster-scoped. "
            "Select it with a ClusterSmartPropagationPolicy"
        )
    advice = _nearest(api_version, kind, kinds) or "Correct the selector, or install its CRD on Karmada"
    return SelectorFault(f"{api_version} has no kind {kind}. {advice}", unserved=True)


def _nearest(api_version: str, kind: str, kinds: Mapping[str, bool]) -> str:
    if near := difflib.get_close_matches(kind, kinds, 1, 0.75):
        return f"Write {near[0]}, if that is meant"
    elsewhere = [name for name, theirs in BUILT_IN.items() if kind in theirs and name != api_version]
    return f"Write apiVersion {elsewhere[-1]}, if that is meant" if elsewhere else ""
