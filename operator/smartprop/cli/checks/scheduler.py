"""Whether a member's newest pods got the nodes that our model of its kube-scheduler prefers."""

from collections.abc import Iterator
from dataclasses import replace

from smartprop.cli.checks.check import Check, failed, passed
from smartprop.cluster.arrays import Ints
from smartprop.cluster.clusters import Cluster
from smartprop.cluster.members import Member
from smartprop.cluster.nodes import Nodes, ReplicaRequirements
from smartprop.cluster.scoring import ANNOTATION, STRATEGIES, Scheduler, Scoring
from smartprop.cluster.snapshot import Snapshot
from smartprop.planner.indexer import Indexer
from smartprop.planner.observe.requirements import layout_of, requirements_of, without
from smartprop.planner.observe.workloads import info_of
from smartprop.scheduling.model.accuracy import Votes, votes

# Too much has left the nodes since older ones came. They are sought among this many groups of pods.
_NEWEST_WORKLOADS, _NEWEST_GROUPS = 16, 400
# Pods that were created within this many seconds found the same nodes.
_TOGETHER = 10
_FEWEST_CHOICES = 12
# Chance agrees with half the choices. Another strategy is suggested if it agrees with this much more.
_MATCHING, _CLEARLY_BETTER = 2 / 3, 0.25

# The nodes before a workload's replicas came, one replica, and how many each node got.
_Placement = tuple[Nodes, ReplicaRequirements, Ints]


def check_scheduler(cluster: Cluster, member: Member, snapshot: Snapshot) -> Iterator[Check]:
    """Says nothing of a member with too few telling placements."""
    title, own = f"{cluster.name} scheduler", cluster.scheduler.strategy
    if cluster.scoring_fault:
        yield failed(title, cluster.scoring_fault, "correct it, or remove it", fatal=False)
        return
    placements = list(_newest_placements(cluster.name, member, snapshot))
    tallies = {each: _tally(placements, cluster.scheduler._replace(strategy=each)) for each in STRATEGIES}
    if (choices := sum(tallies[own])) < _FEWEST_CHOICES:
        return
    shares = {each: tally.agreeing / max(sum(tally), _FEWEST_CHOICES) for each, tally in tallies.items()}
    best = max(shares, key=shares.__getitem__)
    detail = f"{own} explains {tallies[own].agreeing} of its last {choices} choices of a node"
    if shares[best] >= max(_MATCHING, shares[own] + _CLEARLY_BETTER):
        detail += f", and {best} {tallies[best].agreeing} of {sum(tallies[best])}"
        fix = f"if it runs {best}: kubectl annotate --overwrite cluster {cluster.name} {ANNOTATION}={best}"
        yield failed(title, detail, fix, fatal=False)
    elif shares[own] < _MATCHING:
        fix = (
            f"check that the Cluster's {ANNOTATION} names its scoringStrategy. Other plugins and weights "
            "are not modelled: what is placed still fits, but large nodes are saved less well"
        )
        yield failed(title, detail, fix, fatal=False)
    else:
        yield passed(title, detail)


def _tally(placements: list[_Placement], scheduler: Scheduler) -> Votes:
    scoring = Scoring.of([scheduler])
    cast = [votes(replace(nodes, scoring=scoring), replica, bound) for nodes, replica, bound in placements]
    return Votes(*map(sum, zip(*cast, strict=True)))


def _newest_placements(name: str, member: Member, snapshot: Snapshot) -> Iterator[_Placement]:
    """Takes the member's pods off their nodes, newest first. Only Karmada's workloads have known rules."""
    infos = {
        ref: info_of(snapshot.workloads[ref], {name: member.pods[ref]}, False, snapshot)
        for ref in member.pods.keys() & snapshot.workloads
    }
    layout = layout_of({name: member}, Indexer(infos))
    groups = [(ref, group) for ref, parts in member.pods.items() for group in parts]
    nodes, judged = layout.nodes, 0
    for ref, group in sorted(groups, key=lambda each: -each[1].newest_created)[:_NEWEST_GROUPS]:
        nodes, info = without(nodes, layout, [{name: [group]}]), infos.get(ref)
        together = group.oldest_created and group.newest_created - group.oldest_created <= _TOGETHER
        # The template says nothing of an older revision's rules.
        if info and together and len(member.pods[ref]) == 1 and not info.workload.pod.unmodelled_rules:
            yield nodes, requirements_of(info, layout), layout.per_node([(name, group.bound)])
            if (judged := judged + 1) == _NEWEST_WORKLOADS:
                return
