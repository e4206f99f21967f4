"""What a policy's placement makes of each cluster."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from smartprop.api.schema import MAX_INT32, positive
from smartprop.api.spec.placement import Placement, SpreadConstraint
from smartprop.cluster.arrays import Bools, Ints
from smartprop.cluster.clusters import SPEED, Cluster, ClusterTaint
from smartprop.planner.findings import Finding, Reason, about, degraded
from smartprop.planner.observe.cycle import Cycle
from smartprop.planner.observe.fleet.sources import origin_of
from smartprop.scheduling.spread import Grouping
from smartprop.workloads.registry import KindName

_TAINT_LINGERS = 300


@dataclass(eq=False)
class Eligibility:
    # Clusters that the affinity allows, whatever their state.
    allowed: list[str] = field(default_factory=list)
    # Clusters that get no more replicas, and why.
    closed: dict[str, str] = field(default_factory=dict)
    # Those of them that replicas must leave.
    banned: set[str] = field(default_factory=set)
    # Those that a taint empties, whatever the affinity says.
    drained: set[str] = field(default_factory=set)
    unknown: list[str] = field(default_factory=list)
    sources: dict[str, list[str]] = field(default_factory=dict)
    # One for each of the placement's groups, and one for each spread constraint, over all clusters by name.
    groups: list[Bools] = field(default_factory=list)
    groupings: list[Grouping] = field(default_factory=list)

    findings: list[Finding] = field(default_factory=list)
    narrowed_from: Eligibility | None = None

    @property
    def of_policy(self) -> Eligibility:
        """Before any rule between workloads."""
        return self.narrowed_from or self

    def narrowed(self, closed: Mapping[str, str]) -> Eligibility:
        """With further clusters that replicas must leave, and why."""
        banned = self.banned | closed.keys()
        return replace(self, closed={**closed, **self.closed}, banned=banned, narrowed_from=self)

    @cached_property
    def open(self) -> list[str]:
        return [name for name in self.allowed if name not in self.closed]

    def same_as(self, other: Eligibility) -> bool:
        own, others = ((each.closed, each.banned, each.drained) for each in (self, other))
        return own == others and self.same_but_for_taints(other)

    def same_but_for_taints(self, other: Eligibility) -> bool:
        return self._without_taints() == other._without_taints()

    def _without_taints(self) -> object:
        arrays = [each.tobytes() for each in (*self.groups, *(each.members for each in self.groupings))]
        return self.allowed, self.sources, self.findings, arrays

    @property
    def grouped(self) -> bool:
        return len(self.groups) > 1 or len(self.groups[0]) > 1

    def groups_for(self, staying: Ints, fixed: Ints, grown: Ints, count: int) -> tuple[Bools, ...]:
        """Where `count` more replicas may go: the workload's own group, then any that could take it all.

        Nodes to come count only if no group has the `fixed` capacity. The first that can grow gets it all.
        """
        outside = [int(staying @ ~tiers.any(axis=0)) for tiers in self.groups]
        own_first = sorted(zip(self.groups, outside, strict=True), key=lambda pair: pair[1] > 0)

        def holding(limit: Ints) -> list[bool]:
            return [limit @ tiers.any(axis=0) >= count + strays for tiers, strays in own_first]

        if not any(now := holding(fixed)) and any(later := holding(grown)):
            return (own_first[later.index(True)][0],)
        usable = (tiers for (tiers, strays), holds in zip(own_first, now, strict=True) if holds or not strays)
        return tuple(usable) or (self.groups[int(np.argmin(outside))],)


def judge_clusters(placement: Placement, cycle: Cycle, kind: KindName | None = None) -> Eligibility:
    """With `kind`, clusters that do not serve it are closed."""
    clusters = dict(sorted(cycle.snapshot.clusters.items()))
    named = {name for tiers in placement.groups for tier in tiers for name in tier.cluster_names or ()}
    eligibility = Eligibility(
        unknown=sorted(named - set(clusters)),
        groups=[
            np.array([[cluster.matches(tier) for cluster in clusters.values()] for tier in tiers], np.bool_)
            for tiers in placement.groups
        ],
        groupings=[_grouping(rule, clusters.values()) for rule in placement.spread_constraints or ()],
    )
    matching = np.vstack(eligibility.groups).sum(axis=0).tolist()
    for (name, cluster), matches in zip(clusters.items(), matching, strict=True):
        taints = _untolerated(cluster, placement, cycle.now)
        if any(_evicts(taint, cluster, cycle.now) for taint in taints):
            eligibility.drained.add(name)
        if exclusion := _exclusion(cluster, placement, matches):
            eligibility.closed[name] = exclusion
            # A misspelt name must not empty the cluster that was meant.
            if not eligibility.unknown:
                eligibility.banned.add(name)
            continue
        eligibility.allowed.append(name)
        if cluster.ready:
            source = origin_of(name, cycle.snapshot, cycle.stale).source
            eligibility.sources.setdefault(source, []).append(name)
        if kind and not cluster.serves(*kind):
            eligibility.closed[name] = f"without the API for {kind[1]}"
        if not cluster.ready or taints:
            eligibility.closed[name] = f"tainted {taints[0].key}" if cluster.ready else "not Ready"
        if name in eligibility.drained:
            eligibility.banned.add(name)
    eligibility.findings = _findings(eligibility, cycle)
    return eligibility


def _exclusion(cluster: Cluster, placement: Placement, matches: bool) -> str:
    if not matches or cluster.deleted_at:
        return "outside clusterAffinities" if placement.cluster_affinities else "outside clusterAffinity"
    if placement.allowed_clusters and not cluster.is_allowed_by(placement):
        return "outside allowedClusters"
    lacking = [rule.subject for rule in placement.spread_constraints or () if not cluster.groups(rule)]
    return f"without the {lacking[0]} that spreadConstraints need" if lacking else ""


def _grouping(rule: SpreadConstraint, clusters: Iterable[Cluster]) -> Grouping:
    memberships = [cluster.groups(rule) for cluster in clusters]
    names = sorted({*groups for groups in memberships})
    members = np.array([[name in groups for groups in memberships] for name in names], np.bool_)
    return Grouping(
        members.reshape(len(names), len(memberships)), rule.min_groups, rule.max_groups or MAX_INT32
    )


def _evicts(taint: ClusterTaint, cluster: Cluster, now: float) -> bool:
    """A taint from an outage is lifted a moment after the cluster is Ready, and must not drain it then."""
    from_outage = taint.time_added is not None and taint.time_added.timestamp() <= cluster.since
    return taint.effect == "NoExecute" and not (from_outage and now - cluster.since < _TAINT_LINGERS)


def _untolerated(cluster: Cluster, placement: Placement, now: float) -> list[ClusterTaint]:
    def tolerated(taint: ClusterTaint) -> bool:
        age = now - taint.time_added.timestamp() if taint.time_added and taint.effect == "NoExecute" else None
        return any(
            rule.permits(taint)
            and (age is None or rule.toleration_seconds is None or age < rule.toleration_seconds)
            for rule in placement.cluster_tolerations or ()
        )

    return [taint for taint in cluster.taints if taint.effect != "PreferNoSchedule" and not tolerated(taint)]


def _findings(eligibility: Eligibility, cycle: Cycle) -> list[Finding]:
    findings = []
    if eligibility.unknown:
        message = (
            f"Karmada has no cluster named {', '.join(eligibility.unknown[:10])}. Correct "
            "clusterNames in spec.placement or join it; until then no cluster is emptied."
        )
        findings.append(Finding(Reason.UnknownCluster, message, ("Ready", "Degraded")))
    for name in eligibility.allowed:
        if not cycle.is_ready(name):
            findings.append(
                about(name, Reason.ClusterNotReady, "is not Ready and gets no new replicas.", ("Degraded",))
            )
        elif name in cycle.stale:
            outcome = (
                "It keeps its share" if any(map(cycle.sees, eligibility.open)) else "Its summary is used"
            )
            message = f"has no usable data: {cycle.stale[name]}. {outcome}. Run smartprop doctor."
            findings.append(about(name, Reason.NoMetrics, message, ("Degraded",)))
        elif problem := cycle.layout.members[name].usage_problem:
            message = f"has no measured load: {problem}. Load is judged by requests."
            findings.append(about(name, Reason.NoUsageMetrics, message, ("Degraded",)))
        if (speed := cycle.snapshot.clusters[name].annotations.get(SPEED)) and not positive(speed):
            message = f"{name}: its annotation {SPEED} is no positive number. It counts as 1."
            findings.append(degraded(Reason.InvalidAnnotation, message))
        if typo := cycle.snapshot.clusters[name].scoring_fault:
            findings.append(degraded(Reason.InvalidAnnotation, f"{name}: {typo}. The first is assumed."))
        if fault := cycle.profiles.faults.get(name):
            findings.append(degraded(Reason.InvalidAnnotation, f"{name}: {fault}. The default is used."))
        if fault := cycle.free.autoscaling.faults.get(name):
            findings.append(degraded(Reason.InvalidAnnotation, f"{name}: {fault}. It is taken not to grow."))
    return findings
