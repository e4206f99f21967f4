"""Topology spread constraints with DoNotSchedule."""

from functools import reduce

import numpy as np

from smartprop.cluster.arrays import Bools, sum_by, sum_sorted
from smartprop.cluster.domains.ceilings import Ceiling
from smartprop.cluster.filters.interface import Newcomer, PodFilter
from smartprop.cluster.filters.verdict import Verdict
from smartprop.cluster.occupancy.ledger import Ledger
from smartprop.workloads.pod.terms import TopologySpread


def _judge(newcomer: Newcomer, ledger: Ledger, verdict: Verdict) -> None:
    for constraint in newcomer.pod.spreads:
        _spread(newcomer, constraint, ledger, verdict)


def _spread(newcomer: Newcomer, constraint: TopologySpread, ledger: Ledger, verdict: Verdict) -> None:
    rule, domains = (
        f"topology spread on {constraint.topology_key}",
        newcomer.domains(constraint.topology_key),
    )
    newcomer.bar(verdict, rule, ~domains.keyed)
    term = newcomer.term_of(constraint)
    # kube-scheduler counts no pods for an empty selector.
    if not term.tests:
        return
    eligible = _eligible(newcomer, constraint)
    counted, domain = domains.labelled & domains.having(eligible), newcomer.of_usable(domains.of_node)
    picked = newcomer.occupants.picked_by((term,), ledger, terminating=False)
    node = (eligible & (picked != 0)).nonzero()[0]
    pods, skew = sum_by(domains.of_node[node], picked[node], len(counted)), constraint.max_skew
    too_few = sum_sorted(domains.cluster, counted, newcomer.clusters) < constraint.min_domains
    ceiling = Ceiling(rule, domain, domains.cluster, counted, pods, skew, too_few, domains.single_nodes)
    if term.picks(newcomer.traits.labels):
        verdict.ceilings.append(ceiling)
    else:
        crowded = counted & (pods - ceiling.least(pods)[domains.cluster] > skew)
        newcomer.bar(verdict, rule, crowded[domains.of_node])


def _eligible(newcomer: Newcomer, constraint: TopologySpread) -> Bools:
    needs = [newcomer.domains(each.topology_key).keyed for each in newcomer.pod.spreads]
    needs += [newcomer.selected] * (constraint.node_affinity_policy == "Honor")
    needs += [newcomer.tolerated] * (constraint.node_taints_policy == "Honor")
    return reduce(np.logical_and, needs)


POD_TOPOLOGY_SPREAD = PodFilter(applies=lambda newcomer: newcomer.pod.spreads, judge=_judge)
