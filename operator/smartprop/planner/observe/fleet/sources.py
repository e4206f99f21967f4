"""Whose data can be planned from, and what stands in for the rest."""

from collections.abc import Mapping
from dataclasses import dataclass

from smartprop.api.schema import Model
from smartprop.cluster.clusters import Cluster
from smartprop.cluster.members import Member, Node
from smartprop.cluster.pools import MOST_NODES
from smartprop.cluster.snapshot import Snapshot


@dataclass(frozen=True)
class Trust:
    members: dict[str, Member]
    # Ready clusters that are known only by Karmada's summary, and why.
    stale: dict[str, str]


def judge_sources(snapshot: Snapshot, max_age: float) -> Trust:
    trust = Trust({}, {})
    for name, cluster in snapshot.clusters.items():
        member = snapshot.members.get(name, Member(problem="no source has data for it"))
        stale = snapshot.now - member.observed_at > max_age
        why_stale = member.problem or (f"its data is more than {max_age:g} s old" if stale else "")
        if not cluster.ready:
            trust.members[name] = Member()
        elif why_stale:
            trust.members[name], trust.stale[name] = _from_summary(cluster), why_stale
        else:
            trust.members[name] = member
    return trust


def _from_summary(cluster: Cluster) -> Member:
    """Equal nodes, equally full: all that the totals can tell."""
    count = min(cluster.node_count or 1, MOST_NODES)
    allocatable = {name: amount // count for name, amount in cluster.allocatable.items()}
    requested = {name: amount // count for name, amount in cluster.allocated.items()}
    nodes = [Node(f"{index:04}", allocatable, requested) for index in range(count)]
    return Member(nodes=nodes, exported_labels=frozenset())


class Origin(Model):
    # A member's source, "summary" for Karmada's totals, or "none".
    source: str
    age_seconds: float | None = None
    problem: str | None = None


def origin_of(cluster: str, snapshot: Snapshot, stale: Mapping[str, str]) -> Origin:
    member = snapshot.members.get(cluster)
    if not snapshot.clusters[cluster].ready:
        return Origin(source="none", problem="not Ready")
    # A file does not say when it was saved.
    dated = member and not member.problem and member.source != "files"
    age = round(max(snapshot.now - member.observed_at, 0), 1) if member and dated else None
    source = member.source if member and cluster not in stale else "summary"
    return Origin(source=source, age_seconds=age, problem=stale.get(cluster))
