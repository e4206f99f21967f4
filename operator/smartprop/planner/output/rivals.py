"""The policies that would claim an object the moment that ours lets go of it, or before ours exists."""

from collections.abc import Iterable, Mapping, Set
from dataclasses import dataclass, field
from typing import NamedTuple

from smartprop.api.policy import Policy, PolicyRecord
from smartprop.api.propagation import Propagation
from smartprop.api.schema import MAX_INT32, Json
from smartprop.cluster.snapshot import Key
from smartprop.planner.indexer import Indexer
from smartprop.planner.observe.workloads import WorkloadInfo


class _Priorities(NamedTuple):
    """In one namespace, by kind, the highest priority for each name. No name means any."""

    others: dict[str, dict[str, int]]
    intakes: dict[str, dict[str, int]]
    # For ClusterPropagationPolicies, by kind, the namespaces and names that they select.
    reach: dict[str, set[tuple[str, str]]]

    @classmethod
    def of(cls, policies: Iterable[Propagation]) -> _Priorities:
        found = cls({}, {}, {})
        for policy in sorted(policies, key=lambda item: item.priority):
            for selector in policy.selectors:
                kind, name = selector["kind"], selector.get("name", "")
                (found.intakes if policy.ours else found.others).setdefault(kind, {})[name] = policy.priority
                if not policy.namespace:
                    found.reach.setdefault(kind, set()).add((selector.get("namespace", ""), name))
        return found


_NONE = _Priorities.of(())


@dataclass(frozen=True)
class Rivals:
    _policies: Indexer[Key, Propagation] = field(default_factory=Indexer)
    _by_namespace: Mapping[str, _Priorities] = frozendict()
    # The namespaces in which they differ from the last cycle's.
    news: Set[str] = frozenset()

    @classmethod
    def among(cls, policies: Iterable[Propagation]) -> Rivals:
        return cls().following(Indexer[Key, Propagation]().following({each.key: each for each in policies}))

    def following(self, policies: Indexer[Key, Propagation]) -> Rivals:
        touched = {*_namespace_of_rival(each) for each in policies.versions()}
        found = {name: _Priorities.of(policies.under(_namespace_of_rival, name).values()) for name in touched}
        news = {name for name in touched if found[name] != self._in(name)}
        by_namespace = (
            {name: each for name, each in {**self._by_namespace, **found}.items() if each != _NONE}
            if news
            else self._by_namespace
        )
        return Rivals(policies, by_namespace, news)

    def are_in(self, namespace: str) -> bool:
        return "" in self._by_namespace or namespace in self._by_namespace

    def has_intake(self, policy: PolicyRecord) -> bool:
        return any(not each.deleted_at for each in self._policies.under(owner_of_intake, policy.key).values())

    def compete_for(self, namespace: str, selectors: list[Json]) -> bool:
        """Somebody else's policy could claim an object of these selectors."""
        for selector in selectors:
            fleet_wide = self._in("").reach.get(selector["kind"], ())
            names = [name for where, name in fleet_wide if where in ("", namespace)]
            if any(
                _overlaps(selector, name)
                for name in (*names, *self._in(namespace).others.get(selector["kind"], ()))
            ):
                return True
        return False

    def outranking(self, namespace: str, selectors: list[Json], priority: int) -> int:
        """The lowest priority, from this one up, that wins every object of these selectors."""
        # An intake loses any tie by its name.
        beaten = (
            theirs + margin
            for table, margin in ((self._in(namespace).others, 1), (self._in(namespace).intakes, 0))
            for selector in selectors
            for theirs in _overlapping(selector, table.get(selector["kind"], {}))
        )
        return min(max([priority, *beaten]), MAX_INT32)

    def _in(self, namespace: str) -> _Priorities:
        return self._by_namespace.get(namespace, _NONE)

    def is_news(self, policy: Policy, info: WorkloadInfo) -> bool:
        """A rival has come or gone since the workload's policy was written."""
        written = info.generated.priority if info.generated else None
        if written is None or (
            written == policy.claim_priority and policy.namespace not in self._by_namespace
        ):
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


def owner_of_intake(policy: Propagation) -> list[Key]:
    return [(policy.namespace, policy.owner)] if policy.is_intake else []


def _namespace_of_rival(policy: Propagation) -> list[str]:
    return [policy.namespace] if policy.is_intake or not policy.ours else []
