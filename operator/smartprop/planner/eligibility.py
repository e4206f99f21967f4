"""Bounds: what a policy's placement makes of each cluster."""

from dataclasses import dataclass, field

from smartprop.api.policy import Placement
from smartprop.fleet.clusters import Cluster, ClusterTaint
from smartprop.planner.cycle import Cycle
from smartprop.planner.findings import Finding, Reason, degraded

_TAINT_LINGERS = 300


@dataclass
class Eligibility:
    # Clusters that the affinity allows, whatever their state.
    allowed: list[str] = field(default_factory=list)
    # Clusters that get no more replicas, and why.
    closed: dict[str, str] = field(default_factory=dict)
    # Those of them that replicas must leave.
    banned: set[str] = field(default_factory=set)
    unknown: list[str] = field(default_factory=list)

    @property
    def open(self) -> list[str]:
        return [name for name in self.allowed if name not in self.closed]


def judge_clusters(placement: Placement, cycle: Cycle) -> Eligibility:
    affinity, clusters = placement.cluster_affinity, cycle.snapshot.clusters
    named = set(affinity.cluster_names or ()) if affinity else set()
    eligibility = Eligibility(unknown=sorted(named - set(clusters)))
    for name, cluster in sorted(clusters.items()):
        if not cluster.matches(affinity) or cluster.deleted_at:
            eligibility.closed[name] = "outside clusterAffinity"
            # A misspelt name must not empty the cluster that was meant.
            if not eligibility.unknown:
                eligibility.banned.add(name)
            continue
        eligibility.allowed.append(name)
        taints = _untolerated(cluster, placement, cycle.now)
        if not cluster.ready or taints:
            eligibility.closed[name] = f"tainted {taints[0].key}" if cluster.ready else "not Ready"
        if any(_evicts(taint, cluster, cycle.now) for taint in taints):
            eligibility.banned.add(name)
    return eligibility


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


def cluster_findings(eligibility: Eligibility, cycle: Cycle) -> list[Finding]:
    findings = []
    if eligibility.unknown:
        message = (
            f"Karmada has no cluster named {', '.join(eligibility.unknown[:10])}. Correct "
            "spec.placement.clusterAffinity.clusterNames or join it; until then no cluster is emptied."
        )
        findings.append(Finding(Reason.UnknownCluster, message, ("Ready", "Degraded")))
    for name in eligibility.allowed:
        if not cycle.is_ready(name):
            findings.append(
                degraded(Reason.ClusterNotReady, f"{name} is not Ready and gets no new replicas.")
            )
        elif name in cycle.doubts:
            outcome = (
                "It keeps its share" if any(map(cycle.sees, eligibility.open)) else "Its summary is used"
            )
            findings.append(degraded(Reason.NoMetrics, f"{name}: {cycle.doubts[name]}. {outcome}."))
        elif problem := cycle.layout.members[name].usage_problem:
            findings.append(
                degraded(Reason.NoUsageMetrics, f"{name}: {problem}. Load is judged by requests.")
            )
    return findings
