"""The rules that depend on other pods: host ports, pod affinity, topology spread and quotas."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from weakref import ref

import numpy as np

from smartprop.cluster.arrays import Bools, Ints, sum_sorted
from smartprop.cluster.domains.ceilings import Ceiling, cells_of
from smartprop.cluster.domains.topology import Domains
from smartprop.cluster.filters.resource_quota import Charge
from smartprop.cluster.filters.verdict import Verdict
from smartprop.cluster.occupancy.ledger import Change, Ledger
from smartprop.cluster.occupancy.occupants import Occupants, picks
from smartprop.workloads.pod.spec import PodSpec
from smartprop.workloads.pod.terms import TopologySpread
from smartprop.workloads.pod.traits import Term, Traits


@dataclass(eq=False)
class Rules:
    pod: PodSpec
    traits: Traits
    occupants: Occupants
    usable: Ints  # [nodes]: each one's place among all nodes
    cluster_of: Ints  # [nodes]
    # [all nodes]: those that pass its node affinity, and those whose taints it tolerates.
    selected: Bools
    tolerated: Bools
    charge: Charge | None = None
    # By cluster, why its API server would refuse the pod.
    refusals: Mapping[int, str] = field(default_factory=dict)

    def verdict(self, ledger: Ledger) -> Verdict | None:
        """None when no rule applies. One decision asks several times, so the last answer is kept."""
        if not (self._has_own or self._repelled_at_first or ledger.maybe_repelling(self.traits)):
            return None
        last = self.occupants.last_verdict
        if last[:2] != (ref(self), ledger):
            last = self.occupants.last_verdict = ref(self), ledger, self._judge(ledger)
        verdict: Verdict = last[2]
        return verdict

    def after(self, ledger: Ledger, per_node: Ints) -> Ledger:
        node = np.flatnonzero(per_node != 0)
        if self.charge:
            ledger = self.charge.paid(
                ledger, sum_sorted(self.cluster_of[node], per_node[node], self._clusters)
            )
        return ledger.with_changes([Change(self.traits, self.usable[node], per_node[node])])

    def follows(self, other: Rules) -> bool:
        """Its pod affinity picks the other's pods, so those had better be placed first."""
        return bool(self._attractions) and picks(self._attractions, other.traits)

    @cached_property
    def _has_own(self) -> bool:
        return bool(
            self.traits.ports or self.traits.repels or self._attractions or self.pod.spreads or self.refusals
        )

    @cached_property
    def _repelled_at_first(self) -> bool:
        return bool(self.occupants.repelling(self.traits, Ledger()))

    @cached_property
    def _attractions(self) -> tuple[Term, ...]:
        return tuple(
            term.of_pod(self.traits.namespace, dict(self.traits.labels)) for term in self.pod.pod_affinity
        )

    @property
    def _clusters(self) -> int:
        return len(self.occupants.blind)

    def _judge(self, ledger: Ledger) -> Verdict:
        verdict = Verdict(self.cluster_of, self._clusters)
        if self.refusals:
            verdict.barred["admission"] = np.isin(self.cluster_of, list(self.refusals))
        if self.traits.ports:
            self._judge_ports(verdict, ledger)
        if self._attractions:
            self._judge_affinity(verdict, ledger)
        for term in self.traits.repels:
            self._judge_anti_affinity(term, verdict, ledger)
        for key, pods in self.occupants.repelling(self.traits, ledger).items():
            self._bar(verdict, f"other pods' anti-affinity on {key}", self._near(pods, self._domains(key)))
        for constraint in self.pod.spreads:
            self._judge_spread(constraint, verdict, ledger)
        return verdict

    def _judge_ports(self, verdict: Verdict, ledger: Ledger) -> None:
        ports = ", ".join(sorted({f"{port.number}/{port.protocol}" for port in self.traits.ports}))
        self._bar(verdict, f"host port {ports}", self.occupants.clashing_with(self.traits, ledger) > 0)
        verdict.single.append(np.ones(len(self.usable), np.bool_))

    def _judge_affinity(self, verdict: Verdict, ledger: Ledger) -> None:
        """Where a topology key is hidden, the cluster is taken for one domain."""
        terms, cluster_of = self._attractions, self.occupants.topology.cluster_of
        pods, keys = (
            self.occupants.picked_by(terms, ledger),
            [self._domains(term.topology_key) for term in terms],
        )
        keyed = [domains.keyed for domains in keys]
        near = [each.having(pods > 0)[each.of_node] for each in keys]
        none_yet = sum_sorted(cluster_of, pods * np.any(keyed, axis=0), self._clusters) == 0
        unsettled = none_yet & self._picks_itself(terms)
        # Pods that no source shows anywhere are assumed to be where the source cannot see.
        excused = unsettled | (self.occupants.blind & ~pods.any())
        welcome = np.all(keyed, axis=0) & (np.all(near, axis=0) | excused[cluster_of])
        self._bar(
            verdict, f"pod affinity on {', '.join(sorted({term.topology_key for term in terms}))}", ~welcome
        )
        if unsettled.any():
            verdict.unsettled = unsettled
            verdict.gathering = cells_of([domains.of_node[self.usable] for domains in keys])

    def _judge_anti_affinity(self, term: Term, verdict: Verdict, ledger: Ledger) -> None:
        rule, domains = f"pod anti-affinity on {term.topology_key}", self._domains(term.topology_key)
        self._bar(verdict, rule, self._near(self.occupants.picked_by((term,), ledger), domains))
        apart = domains.labelled & self._picks_itself((term,))[domains.cluster]
        domain = domains.of_node[self.usable]
        if domains.single_nodes:
            verdict.single.append(apart[domain])
        elif apart.any():
            none, flat = np.zeros(len(apart), np.int64), np.ones(self._clusters, np.bool_)
            verdict.ceilings.append(Ceiling(rule, domain, domains.cluster, apart, none, 1, flat, False))

    def _judge_spread(self, constraint: TopologySpread, verdict: Verdict, ledger: Ledger) -> None:
        rule, domains = (
            f"topology spread on {constraint.topology_key}",
            self._domains(constraint.topology_key),
        )
        self._bar(verdict, rule, ~domains.keyed)
        term = constraint.of_pod(self.traits.namespace, dict(self.traits.labels))
        # kube-scheduler counts no pods for an empty selector.
        if not term.tests:
            return
        eligible = self._eligible(constraint)
        pods = domains.sums(self.occupants.picked_by((term,), ledger, terminating=False) * eligible)
        counted = domains.labelled & domains.having(eligible)
        too_few = sum_sorted(domains.cluster, counted, self._clusters) < constraint.min_domains
        domain, skew = domains.of_node[self.usable], constraint.max_skew
        ceiling = Ceiling(rule, domain, domains.cluster, counted, pods, skew, too_few, domains.single_nodes)
        if term.picks(self.traits.labels):
            verdict.ceilings.append(ceiling)
        else:
            crowded = counted & (pods - ceiling.least(pods)[domains.cluster] > skew)
            self._bar(verdict, rule, crowded[domains.of_node])

    def _eligible(self, constraint: TopologySpread) -> Bools:
        needs = [self._domains(each.topology_key).keyed for each in self.pod.spreads]
        needs += [self.selected] * (constraint.node_affinity_policy == "Honor")
        needs += [self.tolerated] * (constraint.node_taints_policy == "Honor")
        return np.asarray(np.all(needs, axis=0))

    def _picks_itself(self, terms: tuple[Term, ...]) -> Bools:
        picked = all(term.picks(self.traits.labels) for term in terms)
        return self.occupants.covering(terms, self.traits.namespace) & picked

    def _domains(self, key: str) -> Domains:
        return self.occupants.topology.domains(key)

    def _near(self, pods: Ints, domains: Domains) -> Bools:
        occupied = domains.labelled & domains.having(pods > 0)
        return np.asarray(occupied[domains.of_node])

    def _bar(self, verdict: Verdict, rule: str, nodes: Bools) -> None:
        verdict.barred[rule] = verdict.barred.get(rule, False) | nodes[self.usable]
