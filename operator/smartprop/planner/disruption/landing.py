"""The safe way out of a move that is cut short: the split that keeps the most ready pods.

While a move holds a cluster or copies the workload, more pods run than any split would keep.
"""

from bisect import bisect_left
from collections import Counter

from smartprop.api.record import Split
from smartprop.planner.constrain.decision import Decision
from smartprop.planner.constrain.pins import pin_ceilings
from smartprop.planner.disruption.availability import at_stake, ready_after
from smartprop.planner.observe.cycle import Cycle
from smartprop.scheduling.model.weights import filled


class Landing:
    def __init__(self, decision: Decision, cycle: Cycle) -> None:
        self._decision, self._cycle, info = decision, cycle, decision.info
        self.running = Counter({name: self._count_in(name) for name in info.expected})
        self._ready = Counter(
            {name: at_stake(decision, name, count, cycle) for name, count in self.running.items()}
        )

    def ready_under(self, split: Split) -> int:
        return sum(
            ready_after(self._decision, name, count, split.get(name, 0), self._cycle)
            for name, count in self.running.items()
        )

    def safest(self, before: Split, after: Split, *, onward: bool) -> Counter[str]:
        """Ties go back to `before`, unless `onward`. After a scale-up it falls short of the replicas."""
        old, new, ready = self._joined(before), self._joined(after), self._ready
        # Lowering a count in mid-rollout stops old pods, so such a cluster keeps any that it can.
        rolling = Counter(
            {name: count for name, count in self.running.items() if self._decision.info.report(name).rolling}
        )
        orders = [
            (old, ready, new),
            (ready & old, ready, old, new),
            (ready & new, ready, old, new),
            (new, ready, old),
        ]
        workload, pins = self._decision.workload, pin_ceilings(self._decision, self._cycle)
        splits = (
            filled(workload.replicas, [*pins, *order, rolling], workload.uid)
            for order in (reversed(orders) if onward else orders)
        )
        return max(splits, key=self.ready_under)

    def _joined(self, split: Split) -> Counter[str]:
        return Counter({name: count for name, count in split.items() if name in self._cycle.history.clusters})

    def _count_in(self, cluster: str) -> int:
        """A held cluster keeps the count that it last heard of, for as long as it has any share."""
        info, step = self._decision.info, self._decision.info.record.step
        if cluster in info.record.pinned:
            return info.record.pinned[cluster]
        if cluster not in info.held:
            return info.expected[cluster]
        if step and cluster in step.holds:
            return step.held_at(cluster)
        report = info.report(cluster)
        if not report.known:
            return max(info.counts.get(cluster, 0), info.bound(cluster))
        pods = report.replicas + report.uncreated
        return bisect_left(range(pods), pods, key=info.workload.with_surge) if report.rolling else pods
