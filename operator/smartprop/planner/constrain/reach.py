"""What a policy selects and Karmada will never propagate, without a word of its own about it."""

from smartprop.api.kinds import selector_fault
from smartprop.api.policy import Policy
from smartprop.cluster.snapshot import Snapshot
from smartprop.planner.findings import Finding, Reason
from smartprop.workloads.registry import adapter_for


def is_reserved(namespace: str) -> bool:
    return namespace in ("karmada-system", "karmada-cluster") or namespace.startswith("karmada-es-")


def selector_findings(policy: Policy, snapshot: Snapshot) -> list[Finding]:
    return [
        Finding(
            Reason.UnknownKind if fault.unserved else Reason.NotPropagated,
            f"spec.resourceSelectors[{index}]: {fault.cause}.",
        )
        for index, selector in enumerate(policy.spec.resource_selectors)
        if not adapter_for(selector.api_version, selector.kind)
        if (fault := selector_fault(selector.api_version, selector.kind, snapshot.served))
    ]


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
