"""The pod filters and the quotas that apply to one workload's replicas."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from weakref import ref

import numpy as np

from smartprop.cluster.arrays import Ints, sum_sorted
from smartprop.cluster.filters.inter_pod_affinity import judge_others_anti_affinity
from smartprop.cluster.filters.interface import Newcomer, PodFilter
from smartprop.cluster.filters.registry import POD_FILTERS
from smartprop.cluster.filters.resource_quota import Charge
from smartprop.cluster.filters.verdict import Verdict
from smartprop.cluster.occupancy.ledger import Change, Ledger
from smartprop.cluster.occupancy.occupants import picks


@dataclass(eq=False)
class Rules(Newcomer):
    charge: Charge | None = None
    # By cluster, why its API server would refuse the pod.
    refusals: Mapping[int, str] = field(default_factory=dict)

    def verdict(self, ledger: Ledger) -> Verdict | None:
        """None when no rule applies. One decision asks several times, so the last answer is kept."""
        if not (
            self._filters or self.refusals or self._repelled_at_first or ledger.maybe_repelling(self.traits)
        ):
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
                ledger, sum_sorted(self.cluster_of[node], per_node[node], self.clusters)
            )
        return ledger.with_changes([Change(self.traits, self.usable[node], per_node[node])])

    def follows(self, other: Rules) -> bool:
        """Its pod affinity picks the other's pods, so those had better be placed first."""
        return bool(self.attractions) and picks(self.attractions, other.traits)

    @cached_property
    def _filters(self) -> list[PodFilter]:
        return [each for each in POD_FILTERS if each.applies(self)]

    @cached_property
    def _repelled_at_first(self) -> bool:
        return bool(self.occupants.repelling(self.traits, Ledger()))

    def _judge(self, ledger: Ledger) -> Verdict:
        verdict = Verdict(self.cluster_of, self.clusters)
        if self.refusals:
            verdict.barred["admission"] = np.isin(self.cluster_of, list(self.refusals))
        for each in self._filters:
            each.judge(self, ledger, verdict)
        judge_others_anti_affinity(self, ledger, verdict)
        return verdict
