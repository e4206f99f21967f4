"""What goes wrong with objects that have no replicas: a member refuses one, or a budget stops drains."""

from collections import defaultdict
from collections.abc import Iterator

from smartprop.api.policy import Policy
from smartprop.cluster.snapshot import Key
from smartprop.planner.findings import Finding, Reason, Shared, about, located, show_names
from smartprop.planner.observe.catalog import namespace_of
from smartprop.planner.observe.cycle import Cycle
from smartprop.planner.observe.owners.ownership import Ownership
from smartprop.planner.remedies import remedy_for
from smartprop.workloads.binding import Binding
from smartprop.workloads.complaints import quoted
from smartprop.workloads.registry import BY_KIND


def object_findings(policy: Policy, ownership: Ownership, cycle: Cycle) -> Iterator[Finding]:
    for acting in ownership.acting[policy.key]:
        for _, binding in sorted(
            cycle.catalog.bindings.under(_namespace_if_troubled, acting.namespace).items()
        ):
            found = [*_blocked_drains(binding, acting.key, ownership, cycle)]
            if isinstance(acting, Policy) and binding.claimed_by == acting.companion_key[1]:
                found += _refusals(binding, cycle)
            yield from (located(each, "" if policy.namespace else acting.namespace) for each in found)


def policies_near_trouble(ownership: Ownership) -> Iterator[Key]:
    """Those whose findings may have changed with a binding."""
    for namespace in {*_namespace_if_troubled(each) for each in ownership.catalog.bindings.versions()}:
        yield from ownership.policies.under(namespace_of, namespace)


def _namespace_if_troubled(binding: Binding) -> list[str]:
    if binding.ref.kind in BY_KIND:
        return []
    return [binding.namespace] * any(
        each.rejected or 0 < each.covered <= each.protected for each in binding.statuses
    )


def _refusals(binding: Binding, cycle: Cycle) -> Iterator[Finding]:
    """Ready does not wait for these objects, and the first try often comes before the namespace."""
    clusters = defaultdict(list)
    for report in binding.statuses:
        if report.rejected and cycle.is_ready(report.cluster_name):
            clusters[quoted(report.applied_message)].append(report.cluster_name)
    for words, names in clusters.items():
        detail, where = f"{words}. {remedy_for(Reason.ApplyFailed, words).fix}.", show_names(names)
        shared = Shared(f"{binding.ref} ({where})", f"cannot be applied: {detail}")
        yield Finding(
            Reason.ApplyFailed, f"{binding.ref} cannot be applied in {where}: {detail}", ("Degraded",), shared
        )


def _blocked_drains(binding: Binding, policy: Key, ownership: Ownership, cycle: Cycle) -> Iterator[Finding]:
    """Karmada copies a budget whole, so a number that suits all replicas can be too high for a share."""
    blocked = [each for each in binding.statuses if 0 < each.covered <= each.protected]
    key, total = (binding.namespace, binding.resource_name), sum(each.covered for each in binding.statuses)
    budget = cycle.budgets.get(key) if blocked else None
    # One that allows no eviction however the replicas are split is meant so.
    if budget is None or budget.least_ready(total) >= total:
        return
    if any(budget.covers(cycle.snapshot.workloads[ref]) for ref in ownership.won(policy)):
        where = show_names(
            [f"{each.cluster_name} (needs {each.protected}, has {each.covered})" for each in blocked]
        )
        message = (
            f"allows no eviction in {where}, so its pods' nodes cannot be drained: Karmada copies it whole "
            "to each member. Use maxUnavailable in place of minAvailable."
        )
        yield about(binding.ref, Reason.BudgetBlocksDrains, message, ("Degraded",))
