"""Observe: whose data can be planned from, and what stands in for the rest."""

from dataclasses import dataclass

from smartprop.fleet.clusters import Cluster
from smartprop.fleet.members import Member, Node
from smartprop.fleet.pools import MOST_NODES
from smartprop.fleet.snapshot import Snapshot


@dataclass(frozen=True)
class Trust:
    members: dict[str, Member]
    # Ready clusters that are known only by Karmada's summary, and why.
    doubts: dict[str, str]


def judge_sources(snapshot: Snapshot, max_age: float) -> Trust:
    trust = Trust({}, {})
    for name, cluster in snapshot.clusters.items():
        member = snapshot.members.get(name, Member(problem="no source has data for it"))
        stale = snapshot.now - member.observed_at > max_age
        doubt = member.problem or (f"its data is more than {max_age:g} s old" if stale else "")
        if not cluster.ready:
            trust.members[name] = Member()
        elif doubt:
            trust.members[name], trust.doubts[name] = _from_summary(cluster), doubt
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
