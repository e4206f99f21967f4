"""Required pod affinity and anti-affinity: the pod's own, and that of the pods already there."""

import numpy as np

from smartprop.cluster.arrays import sum_sorted
from smartprop.cluster.domains.ceilings import Ceiling, cells_of
from smartprop.cluster.filters.interface import Newcomer, PodFilter
from smartprop.cluster.filters.verdict import Verdict
from smartprop.cluster.occupancy.ledger import Ledger
from smartprop.workloads.pod.traits import Term


def _judge_affinity(newcomer: Newcomer, ledger: Ledger, verdict: Verdict) -> None:
    """Where a topology key is hidden, the cluster is taken for one domain."""
    terms, cluster_of = newcomer.attractions, newcomer.occupants.topology.cluster_of
    pods, keys = (
        newcomer.occupants.picked_by(terms, ledger),
        [newcomer.domains(term.topology_key) for term in terms],
    )
    keyed = [domains.keyed for domains in keys]
    near = [each.having(pods > 0)[each.of_node] for each in keys]
    none_yet = sum_sorted(cluster_of, pods * np.any(keyed, axis=0), newcomer.clusters) == 0
    unsettled = none_yet & newcomer.picks_itself(terms)
    # Pods that no source shows anywhere are assumed to be where the source cannot see.
    excused = unsettled | (newcomer.occupants.blind & ~pods.any())
    welcome = np.all(keyed, axis=0) & (np.all(near, axis=0) | excused[cluster_of])
    newcomer.bar(
        verdict, f"pod affinity on {', '.join(sorted({term.topology_key for term in terms}))}", ~welcome
    )
    if unsettled.any():
        verdict.unsettled = unsettled
        verdict.gathering = cells_of([domains.of_node[newcomer.usable] for domains in keys])


def _judge_anti_affinity(newcomer: Newcomer, ledger: Ledger, verdict: Verdict) -> None:
    for term in newcomer.traits.repels:
        _keep_apart(newcomer, term, ledger, verdict)


def _keep_apart(newcomer: Newcomer, term: Term, ledger: Ledger, verdict: Verdict) -> None:
    rule, domains = f"pod anti-affinity on {term.topology_key}", newcomer.domains(term.topology_key)
    newcomer.bar(verdict, rule, domains.near(newcomer.occupants.picked_by((term,), ledger)))
    apart = domains.labelled & newcomer.picks_itself((term,))[domains.cluster]
    domain = domains.of_node[newcomer.usable]
    if domains.single_nodes:
        verdict.single.append(apart[domain])
    elif apart.any():
        none, flat = np.zeros(len(apart), np.int64), np.ones(newcomer.clusters, np.bool_)
        verdict.ceilings.append(Ceiling(rule, domain, domains.cluster, apart, none, 1, flat, False))


def judge_others_anti_affinity(newcomer: Newcomer, ledger: Ledger, verdict: Verdict) -> None:
    for key, pods in newcomer.occupants.repelling(newcomer.traits, ledger).items():
        newcomer.bar(verdict, f"other pods' anti-affinity on {key}", newcomer.domains(key).near(pods))


POD_AFFINITY = PodFilter(applies=lambda newcomer: newcomer.attractions, judge=_judge_affinity)
POD_ANTI_AFFINITY = PodFilter(applies=lambda newcomer: newcomer.traits.repels, judge=_judge_anti_affinity)
