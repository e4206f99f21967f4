"""The policies that would claim an object the moment that ours lets go of it, or before ours exists."""

from collections import defaultdict
from collections.abc import Iterable

from smartprop.api.policy import Policy, PolicyRecord
from smartprop.api.propagation import Propagation
from smartprop.api.schema import MAX_INT32, Json
from smartprop.planner.observe.workloads import WorkloadInfo


class Rivals:
    def __init__(self, policies: Iterable[Propagation]) -> None:
        # By namespace and kind, the highest priority for each name. No name means any.
        self._highest: dict[tuple[str, str], dict[str, int]] = defaultdict(dict)
        self._intakes: dict[tuple[str, str], dict[str, int]] = defaultdict(dict)
        # By kind, the namespaces and names that ClusterPropagationPolicies select.
        self._fleet_wide: dict[str, set[tuple[str, str]]] = defaultdict(set)
        others = [item for item in policies if not item.ours or item.is_intake]
        self._with_intake = {
            (item.namespace, item.owner) for item in others if item.ours and not item.deleted_at
        }
        self._namespaces = {item.namespace for item in others}
        for policy in sorted(others, key=lambda item: item.priority):
            for selector in policy.selectors:
                kind, name = selector["kind"], selector.get("name", "")
                (self._intakes if policy.ours else self._highest)[policy.namespace, kind][name] = (
                    policy.priority
                )
                if not policy.namespace:
                    self._fleet_wide[kind].add((selector.get("namespace", ""), name))

    def are_in(self, namespace: str) -> bool:
        return "" in self._namespaces or namespace in self._namespaces

    def has_intake(self, policy: PolicyRecord) -> bool:
        return policy.key in self._with_intake

    def compete_for(self, namespace: str, selectors: list[Json]) -> bool:
        """Somebody else's policy could claim an object of these selectors."""
        for selector in selectors:
            names = [
                name for where, name in self._fleet_wide.get(selector["kind"], ()) if where in ("", namespace)
            ]
            if any(
                _overlaps(selector, name) for name in (*names, *self._highest[namespace, selector["kind"]])
            ):
                return True
        return False

    def outranking(self, namespace: str, selectors: list[Json], priority: int) -> int:
        """The lowest priority, from this one up, that wins every object of these selectors."""
        # An intake loses any tie by its name.
        beaten = (
            theirs + margin
            for table, margin in ((self._highest, 1), (self._intakes, 0))
            for selector in selectors
            for theirs in _overlapping(selector, table[namespace, selector["kind"]])
        )
        return min(max([priority, *beaten]), MAX_INT32)

    def is_news(self, policy: Policy, info: WorkloadInfo) -> bool:
        """A rival has come or gone since the workload's policy was written."""
        written = info.generated.priority if info.generated else None
        if written is None or (written == policy.claim_priority and policy.namespace not in self._namespaces):
            return False
        frozen = policy.spec.hands_off or info.workload.runs_to_completion
        return not frozen and written != self.priority_for(policy, info)

    def priority_for(self, policy: Policy, info: WorkloadInfo) -> int:
        """One that is new goes to whoever has the right. Any other must never be taken from us."""
        claimed = info.binding or info.workload.in_placeholder or info.holder
        if not claimed or (info.holder and policy.spec.preemption == "Always"):
            return policy.claim_priority
        return self.outranking(policy.namespace, [info.workload.selector], policy.claim_priority)


def _overlaps(selector: Json, name: str) -> bool:
    return not name or selector.get("name", name) == name


def _overlapping(selector: Json, by_name: dict[str, int]) -> Iterable[int]:
    if "name" not in selector:
        return by_name.values()
    return [by_name[name] for name in ("", selector["name"]) if name in by_name]
