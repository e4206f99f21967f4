"""Spares settled workloads the phases, for as long as nothing that they depend on changes.

An entry expires after some minutes, which refreshes the details of a status that are not watched here.
"""

from collections.abc import Collection, Container, Hashable, Iterable, Iterator, Mapping, Set
from dataclasses import dataclass, field, replace
from itertools import chain
from zlib import crc32

import numpy as np

from smartprop.api.policy import GROUP, Policy, PolicyRecord
from smartprop.api.spec.placement import Placement
from smartprop.cluster.arrays import Floats
from smartprop.cluster.snapshot import Key, Snapshot
from smartprop.planner.affinity.groups import Label, labels_of
from smartprop.planner.constrain.decision import NO_WAITS, Decision, Waits
from smartprop.planner.constrain.eligibility import Eligibility, judge_clusters
from smartprop.planner.indexer import Indexer
from smartprop.planner.observe.cycle import Cycle
from smartprop.planner.observe.faults import faults_change_at
from smartprop.planner.observe.owners.ownership import Ownership
from smartprop.planner.output.rest import lacks_capacity, may_rest, minds_taints, next_in_line, worth_retrying
from smartprop.planner.output.rivals import Rivals
from smartprop.planner.timing import Deadlines
from smartprop.workloads.registry import KindName
from smartprop.workloads.workload import Ref, Workload

_SHORTEST_LIFE = 600


@dataclass(frozen=True)
class CacheEntries:
    climate: object = None
    # What bears on every workload and status, and is not part of an eligibility.
    basis: object = None
    write_errors: Mapping[Key, str] = frozendict()
    eligibility: Mapping[tuple[str, KindName | None], Eligibility] = frozendict()
    settled: Indexer[Ref, Decision] = field(default_factory=Indexer)
    # The selected workloads that are not settled.
    active: Set[Ref] = frozenset()
    expiry: Deadlines[Ref] = field(default_factory=Deadlines)
    rivals: Rivals = field(default_factory=Rivals)
    allocatable: Floats = field(default_factory=lambda: np.zeros(0))


class Cache:
    """Says which workloads this cycle must plan, and collects the next one's entries."""

    def __init__(self, earlier: CacheEntries, ownership: Ownership, cycle: Cycle) -> None:
        self._earlier, self._ownership, self._cycle = earlier, ownership, cycle
        self._kinds: dict[type[Workload], KindName | None] = {}
        self._climate, self._basis = _climate(cycle), _basis(cycle.snapshot)
        self._eligibility = self._judged_again()
        self.rivals = earlier.rivals.following(cycle.catalog.propagations)
        verdicts = ((earlier.eligibility[key], fresh) for key, fresh in self._eligibility.items())
        self._rejudged = {was: fresh for was, fresh in verdicts if was is not fresh}
        self.verdicts_differ = bool(self._rejudged)
        # Nothing from the last cycle stands, whether a decision or a status.
        self.is_void = self._basis != earlier.basis or not all(
            was.same_but_for_taints(fresh) for was, fresh in self._rejudged.items()
        )
        self.nodes_differ = not np.array_equal(earlier.allocatable, cycle.layout.nodes.allocatable)
        expired, self._expiry = earlier.expiry.passed(cycle.now)
        self.awake = self._with_their_groups({*expired, *self._disturbed()})
        standing = {
            each.ref: replace(each, eligibility=fresh)
            for each, fresh in self._under_new_verdicts()
            if each.ref not in self.awake
        }
        self.settled = earlier.settled.with_changes(standing | dict.fromkeys(self.awake))

    def eligibility(self, placement: Placement, workload: Workload | None = None) -> Eligibility:
        kind = self._partly_served(workload) if workload else None
        if (placement.key, kind) not in self._eligibility:
            self._eligibility[placement.key, kind] = judge_clusters(placement, self._cycle, kind)
        return self._eligibility[placement.key, kind]

    def waits_of(self, ref: Ref, earlier: Mapping[Ref, Waits]) -> Waits:
        settled = self._earlier.settled.get(ref)
        return settled.waits if settled else earlier.get(ref, NO_WAITS)

    def waking(self, decided: Collection[Decision]) -> list[Decision]:
        """The active ones, with those that were settled until the disruption queue acted on them."""
        woken = [
            replace(each, cached=False)
            for each in decided
            if each.cached and _differs(each, self.settled[each.ref])
        ]
        if woken:
            self.settled = self.settled.with_changes({each.ref: None for each in woken})
        return [*(each for each in decided if not each.cached), *woken]

    def entries(
        self, decisions: Collection[Decision], written: Container[Ref | None], cycle: Cycle
    ) -> CacheEntries:
        resting = {each.ref: each for each in decisions if each.ref not in written and may_rest(each, cycle)}
        now = self._cycle.now
        expiry = {
            ref: min(expires_at(ref, now), faults_change_at(each.info, now)) for ref, each in resting.items()
        }
        return CacheEntries(
            self._climate,
            self._basis,
            self._cycle.snapshot.write_errors,
            self._eligibility,
            self.settled.with_changes({ref: self._at_rest(each) for ref, each in resting.items()}),
            {each.ref for each in decisions} - resting.keys(),
            self._expiry.including(expiry),
            self.rivals,
            cycle.layout.nodes.allocatable,
        )

    def _disturbed(self) -> Iterable[Ref]:
        earlier, ownership, cycle = self._earlier, self._ownership, self._cycle
        yield from chain(cycle.history.infos.changed, earlier.active, ownership.reassigned)
        if self.is_void:
            yield from cycle.history.infos
        yield from (each.ref for each, fresh in self._under_new_verdicts() if minds_taints(each, fresh))
        yield from chain(next_in_line(earlier.settled, cycle), worth_retrying(earlier.settled, cycle))
        # Their statuses name the nodes' sizes.
        if self.nodes_differ:
            yield from earlier.settled.where(lacks_capacity)
        for key in ownership.edited:
            yield from ownership.won(key)
        for key in earlier.write_errors.keys() ^ cycle.snapshot.write_errors.keys():
            yield from earlier.settled.under(_namespace, key[0])
        for namespace in self.rivals.news:
            settled = earlier.settled.under(_namespace, namespace).values()
            yield from (each.ref for each in settled if self.rivals.is_news(each.policy, each.info))

    def _under_new_verdicts(self) -> Iterator[tuple[Decision, Eligibility]]:
        for each in self._earlier.settled.values() if self._rejudged else ():
            if fresh := self._rejudged.get(each.eligibility.of_policy):
                yield each, fresh

    def _with_their_groups(self, refs: set[Ref]) -> set[Ref]:
        """The members of a group are planned together or not at all."""
        winners, workloads, unvisited = self._ownership.winners, self._cycle.snapshot.workloads, list(refs)
        visited = set[Label | None]([None])
        while unvisited:
            ref = unvisited.pop()
            earlier = _labels(self._earlier.settled[ref]) if ref in self._earlier.settled else ()
            labels = {
                *earlier,
                *(labels_of(winners[ref], workloads[ref]) if ref in winners else ()),
            } - visited
            visited |= labels
            others = {*self._earlier.settled.under(_labels, label) for label in labels} - refs
            refs |= others
            unvisited += others
        return refs

    def _judged_again(self) -> dict[tuple[str, KindName | None], Eligibility]:
        """Those that are still in use. Each is the same object as before, if the verdict is the same."""
        earlier, policies = self._earlier, self._ownership.policies
        if self._climate == earlier.climate and not self._ownership.edited:
            return dict(earlier.eligibility)
        judged = {}
        for (key, kind), was in earlier.eligibility.items():
            users = chain(
                policies.under(_placement_key, key).values(),
                self._cycle.catalog.policies.under(_placement_key, key).values(),
            )
            if isinstance(policy := next(users, None), Policy):
                fresh = (
                    was
                    if self._climate == earlier.climate
                    else judge_clusters(policy.spec.placement, self._cycle, kind)
                )
                judged[key, kind] = was if was is fresh or was.same_as(fresh) else fresh
        return judged

    def _partly_served(self, workload: Workload) -> KindName | None:
        """Its kind, unless every cluster serves that."""
        if (adapter := type(workload)) not in self._kinds:
            kind, clusters = (workload.api_version, workload.kind), self._cycle.snapshot.clusters.values()
            self._kinds[adapter] = None if all(cluster.serves(*kind) for cluster in clusters) else kind
        return self._kinds[adapter]

    def _at_rest(self, decision: Decision) -> Decision:
        """A policy's workloads share one version of it, or each could keep a status of its own alive."""
        others = self.settled.under(policy_key, decision.policy.key).values()
        policy = next((each.policy for each in others), decision.policy)
        return replace(decision, policy=policy, turn=0, cached=True)


def _differs(decision: Decision, settled: Decision) -> bool:
    return (decision.findings, decision.record) != (settled.findings, settled.record)


def expires_at(key: Hashable, now: float) -> float:
    """Spread out, so that the entries of a whole fleet do not expire in one cycle."""
    return now + _SHORTEST_LIFE + crc32(repr(key).encode()) % _SHORTEST_LIFE


def policy_key(decision: Decision) -> list[Key]:
    return [decision.policy.key]


def _namespace(decision: Decision) -> list[str]:
    """With no name, all."""
    return [decision.ref.namespace, ""]


def _labels(decision: Decision) -> Iterable[Label | None]:
    return filter(None, labels_of(decision.policy, decision.workload))


def _placement_key(policy: PolicyRecord) -> list[str]:
    return [policy.spec.placement.key] if isinstance(policy, Policy) else []


def _basis(snapshot: Snapshot) -> object:
    clusters = {
        name: (
            cluster.kinds,
            {key: text for key, text in cluster.annotations.items() if key.startswith(GROUP)},
        )
        for name, cluster in snapshot.clusters.items()
    }
    return snapshot.served, snapshot.unread, snapshot.interpreters, clusters


def _climate(cycle: Cycle) -> object:
    """All that eligibility depends on. Taints that evict do so by the clock."""
    return [
        (
            (name, cluster.labels, cluster.annotations, cluster.provider, cluster.region, cluster.zones),
            (cluster.taints, any(taint.effect == "NoExecute" for taint in cluster.taints) and cycle.now),
            (cluster.ready, cluster.deleted_at, cluster.kinds, cycle.stale.get(name)),
            (cycle.layout.members[name].source, cycle.layout.members[name].usage_problem),
        )
        for name, cluster in sorted(cycle.snapshot.clusters.items())
    ]
