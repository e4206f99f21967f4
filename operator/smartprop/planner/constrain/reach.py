"""What a policy selects and Karmada will never propagate, without a word of its own about it."""

from smartprop.api.kinds import is_cluster_scoped, selector_fault
from smartprop.api.policy import Policy
from smartprop.api.spec.selectors import ResourceSelector
from smartprop.cluster.snapshot import Snapshot
from smartprop.planner.findings import Finding, Reason
from smartprop.planner.observe.owners.delegates import is_reserved
from smartprop.workloads.registry import has_own_adapter


def selector_findings(policy: Policy, snapshot: Snapshot) -> list[Finding]:
    found = (_fault(selector, policy, snapshot) for selector in policy.spec.resource_selectors)
    return [
        Finding(fault[0], f"spec.resourceSelectors[{index}]: {fault[1]}.")
        for index, fault in enumerate(found)
        if fault
    ]


def _fault(selector: ResourceSelector, policy: Policy, snapshot: Snapshot) -> tuple[Reason, str] | None:
    name = selector.api_version, selector.kind
    if has_own_adapter(*name):
        return None
    if fault := selector_fault(*name, snapshot.served, namespaced=bool(policy.namespace)):
        return Reason.UnknownKind if fault.unserved else Reason.NotPropagated, fault.cause
    if name not in snapshot.unread or is_cluster_scoped(*name, snapshot.served):
        return None
    if cause := snapshot.unread[name]:
        return Reason.KindUnreadable, cause
    return Reason.WaitingForKarmada, f"the first list of {selector.kind} is on its way"


def namespace_findings(namespace: str, snapshot: Snapshot) -> list[Finding]:
    """Karmada can be told to propagate kube-* too. No API shows that, but a binding there proves it."""
    if is_reserved(namespace):
        message = f"Karmada never propagates the namespace {namespace}. Use another."
    elif namespace.startswith("kube-") and not any(ref.namespace == namespace for ref in snapshot.bindings):
        message = (
            f"Karmada does not propagate the namespace {namespace} by default. Use another, or change "
            "--skipped-propagating-namespaces of karmada-controller-manager."
        )
    else:
        return []
    return [Finding(Reason.NotPropagated, message)]
