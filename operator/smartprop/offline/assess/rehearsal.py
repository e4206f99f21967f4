"""The operator's planner and optimiser, cycle after cycle, on a fleet that obeys them at once."""

from collections import Counter
from collections.abc import Set
from dataclasses import replace
from itertools import islice

import numpy as np

from smartprop.api.propagation import Propagation
from smartprop.api.record import Split
from smartprop.api.schema import MAX_INT32
from smartprop.cluster.arrays import Ints, joined
from smartprop.cluster.member_arrays import confirmed
from smartprop.cluster.members import PodGroup
from smartprop.cluster.snapshot import Snapshot
from smartprop.offline.assess.members import with_pods
from smartprop.offline.dry_run import plainly, trained
from smartprop.offline.what_if import copy_of
from smartprop.planner.constrain.decision import Decision
from smartprop.planner.disruption.voluntary.candidates import deletion_costs
from smartprop.planner.disruption.voluntary.state import Scope
from smartprop.planner.observe.cycle import Settings
from smartprop.planner.observe.pod_rules import bill_of
from smartprop.planner.observe.workloads import WorkloadInfo
from smartprop.planner.output.writes import Write
from smartprop.planner.plan import plan
from smartprop.scheduling.burst import Progress
from smartprop.scheduling.model.division import counts_under
from smartprop.scheduling.model.replicaset import deleted
from smartprop.scheduling.search.improvement import last
from smartprop.workloads.binding import Binding
from smartprop.workloads.report import Report
from smartprop.workloads.workload import Ref

# Seconds to the next cycle: after a change, and to outlast the planner's short waits.
_SOON, _LATER = 3, 35
# The cycles for all stages. A move takes about five.
MOST_CYCLES = 300
# Decisions times nodes for one search, and its fewest decisions. The operator's have a time box instead.
_SEARCH_WORK, _LEAST_SEARCH = 1_000_000, 200


class Rehearsal:
    """Pods start and stop only for `followed` workloads. What the others are given stays assumed."""

    def __init__(self, snapshot: Snapshot, max_data_age: float, progress: Progress) -> None:
        # These limits only spread the same work over time.
        self._settings = Settings(
            max_data_age,
            max_moves=MAX_INT32,
            max_stops=MAX_INT32,
            max_new_workloads=MAX_INT32,
            release_in_turns=False,
        )
        self._progress, self._table, self._cycles = progress, trained(snapshot, self._settings), 0
        self.plan = plan(snapshot, self._table, self._settings)
        # What the next cycle will see.
        self.snapshot = copy_of(snapshot)
        self.followed: Set[Ref] = frozenset()
        # Pods that had a node, and were stopped.
        self.stopped = Counter[Ref]()
        self._is_search_cut = False

    @property
    def cut_short(self) -> bool:
        return self._is_search_cut or self._cycles >= MOST_CYCLES

    def adopt(self, refs: Set[Ref]) -> None:
        """Each is let go by the policy that holds it, and falls to its standby."""
        standbys = {each.ref: each for each in self.plan.writes}
        for each in self.plan.decisions:
            if each.ref in refs and each.info.holder and not each.permission.untouchable:
                self.snapshot.including([each.workload.changed(claimed_by="", claimed_by_cluster_policy="")])
                self._schedule(each.info, standbys.get(each.ref))
        # Nothing will arrive, so the intakes that rivals call for would only be asked for in every cycle.
        self.snapshot.propagations = {
            key: each for key, each in self.snapshot.propagations.items() if each.ours
        }

    def settle(self) -> None:
        """Until a cycle has nothing to do, even after a wait."""
        idle = 0
        while (idle < 2 or self.plan.state.queue.command) and self._cycles < MOST_CYCLES:
            idle = 0 if self._cycle(_LATER if idle else _SOON) else idle + 1

    def optimise(self, scope: Scope) -> bool:
        """Carries out what one search finds. False if that moved nothing."""
        if self._cycles >= MOST_CYCLES:
            return False
        active = [each for each in self.plan.active if each.ref in self.followed]
        settled = {ref: each for ref, each in self.plan.settled.items() if ref in self.followed}
        search = replace(self.plan, active=active, settled=settled).search(scope)
        most = max(_SEARCH_WORK // max(len(self.plan.cycle.nodes.cluster_of), 1), _LEAST_SEARCH)
        found = last(islice(search, len(self.followed) + most)) or ()
        self._is_search_cut |= next(search, None) is not None
        self.snapshot.proposals, before = found[:1], self.stopped.total()
        if found:
            self.settle()
        return self.stopped.total() > before

    def _cycle(self, seconds: int) -> bool:
        self._cycles += 1
        self._progress(self._cycles, MOST_CYCLES)
        seen, now = self.snapshot, self.snapshot.now + seconds
        members = {
            name: confirmed(each, now) if self.plan.cycle.sees(name) else each
            for name, each in seen.members.items()
        }
        self.plan = plan(
            replace(seen, now=now, members=members), self._table, self._settings, self.plan.state
        )
        self.snapshot = copy_of(self.plan.cycle.snapshot)
        # The planner leaves out a policy that it fails on.
        self.snapshot.policies = dict(seen.policies)
        # A status that is not written is worked out again in every cycle.
        self.snapshot.including(
            seen.policies[key].changed(status=self.plan.statuses[key].to_json()) for key in self.plan.outdated
        )
        writes = {each.ref: each for each in self.plan.writes if each.needed}
        for each in self.plan.active:
            if each.ref not in self.followed and each.info.binding and not each.record.step:
                self._schedule(each.info, writes.get(each.ref))
        due = [each for each in self.plan.active if each.ref in self.followed]
        return sum(self._obey(each, writes.get(each.ref)) for each in due) > 0

    def _obey(self, decision: Decision, write: Write | None) -> bool:
        """A step is over as soon as it is written: the planner has checked that its new pods fit."""
        info = decision.info
        if step := decision.record.step:
            write = plainly(decision, step.after)
        written = self._schedule(info, write)
        binding = self.snapshot.bindings[info.ref]
        bound = self._bound_under(binding.split, info)
        changed = {
            name: (bound[name], binding.split.get(name, 0) - bound[name].total())
            for name in bound
            if (bound[name].total(), binding.split.get(name, 0))
            != (info.bound(name), info.bound(name) + info.pending(name))
        }
        members = dict(self.snapshot.members)
        for name, pods in changed.items():
            members[name] = with_pods(members[name], info.ref, self._group(info, name), *pods)
            self.stopped[info.ref] += max(info.bound(name) - bound[name].total(), 0)
        self.snapshot.members = members
        if changed:
            reports = [
                _report(info, name, count, bound[name].total()) for name, count in binding.split.items()
            ]
            self.snapshot.including([binding.changed(statuses=reports)])
        return written or bool(changed)

    def _schedule(self, info: WorkloadInfo, write: Write | None) -> bool:
        """What Karmada's detector and scheduler make of a generated policy."""
        generated = Propagation.model_validate(write.body) if write and write.body else None
        if not (generated and generated.weights) or info.indivisible:
            return False
        workload, binding = info.workload, self.snapshot.bindings[info.ref]
        split = counts_under(generated.division, workload.replicas, workload.uid)
        self.snapshot.including([generated, _divided(binding, generated, dict(+Counter(split)))])
        return True

    def _bound_under(self, split: Split, info: WorkloadInfo) -> dict[str, Counter[str]]:
        """By cluster and node. New pods go where the planner expects them, and Pending ones stop first."""
        cycle = self.plan.cycle
        clusters = filter(cycle.sees, sorted({*split, *info.pods}))
        bound = {name: Counter(self._group(info, name).bound) for name in clusters}
        for cluster, node in self._named(joined(cycle.free.taken.get(info.ref, ()))):
            if cluster in bound and bound[cluster].total() < split.get(cluster, 0):
                bound[cluster][node] += 1
        surplus = Counter({name: pods.total() for name, pods in bound.items()}) - Counter(split)
        if surplus and (resident := cycle.requirements(info).resident) is not None:
            costs = deletion_costs(info, resident, cycle)
            gone = deleted(cycle.layout.nodes, resident, cycle.layout.per_cluster(surplus), costs=costs)
            for cluster, node in self._named(np.repeat(np.arange(len(gone)), gone)):
                bound[cluster][node] -= 1
        # Pods on cordoned nodes are not in the arrays.
        return {name: Counter(list(pods.elements())[: split.get(name, 0)]) for name, pods in bound.items()}

    def _named(self, nodes: Ints) -> list[tuple[str, str]]:
        names = list(self.plan.cycle.layout.node_index) if len(nodes) else []
        return [names[index] for index in nodes.tolist()]

    def _group(self, info: WorkloadInfo, cluster: str) -> PodGroup:
        if groups := info.pods.get(cluster):
            return groups[0]
        cycle = self.plan.cycle
        sizes, nodes = cycle.requirements(info).size, cycle.layout.nodes
        column = np.searchsorted(nodes.cluster_of, cycle.layout.cluster_index[cluster])
        size = zip(nodes.resources, sizes[:, min(column, sizes.shape[1] - 1)].tolist(), strict=True)
        group = PodGroup({name: amount for name, amount in size if amount}, newest_created=cycle.now)
        if cycle.layout.members[cluster].occupants is not None:
            group.traits = info.workload.traits
        group.bill = bill_of(info.workload, cluster, group, cycle.layout)
        return group


def _divided(binding: Binding, generated: Propagation, split: Split) -> Binding:
    return binding.changed(
        split=split,
        clusters=list(split),
        placement=generated.spec["placement"],
        in_placeholder=False,
        scheduled_generation=binding.generation,
        scheduling_error="",
    )


def _report(info: WorkloadInfo, cluster: str, count: int, ready: int) -> Report:
    return Report(
        cluster_name=cluster,
        applied=True,
        replicas=count,
        updated=count,
        ready=ready,
        available=ready,
        unavailable=count - ready,
        generation=1,
        observed_generation=1,
        template_generation=info.workload.generation,
    )
