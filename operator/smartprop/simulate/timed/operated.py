"""smartprop in a replay: the operator's planner and optimiser, and a Karmada that obeys them."""

import math
from dataclasses import dataclass
from itertools import count

from smartprop.api.policy import Policy, Spec
from smartprop.api.propagation import Propagation
from smartprop.api.record import Split
from smartprop.api.schema import Json
from smartprop.cluster.member_arrays import confirmed
from smartprop.cluster.members import PodGroup
from smartprop.cluster.nodes import Nodes
from smartprop.cluster.proposal import Proposal
from smartprop.cluster.snapshot import Snapshot
from smartprop.planner.observe.cycle import Settings
from smartprop.planner.plan import plan
from smartprop.planner.state import PlannerState
from smartprop.scheduling.model.division import counts_under
from smartprop.scheduling.scoring.table import Table
from smartprop.scheduling.search.improvement import last
from smartprop.simulate.replay import ScenarioWorkload
from smartprop.simulate.timed.clock import Distributor
from smartprop.simulate.timed.members import SimulatedMembers
from smartprop.simulate.timed.objects import binding_of, cluster_of, deployment_of, member_of, pods_of
from smartprop.workloads.binding import Binding
from smartprop.workloads.kinds.deployment import Deployment
from smartprop.workloads.workload import Ref

# Seconds to the next cycle: after a write, while a move waits to take its next step, and otherwise.
_AFTER_WRITE, _BETWEEN_STEPS, _OTHERWISE = 1, 2, 30


@dataclass
class _Managed:
    workload: ScenarioWorkload
    deployment: Deployment
    policy: Policy
    generated: Propagation | None = None
    binding: Binding | None = None


class Operated(Distributor):
    """Each workload has a policy of its own, with these fields and otherwise the defaults."""

    def __init__(self, nodes: Nodes, table: Table, spec: Json) -> None:
        self._nodes, self._table, self._spec = nodes, table, spec
        self._clusters = [cluster_of(nodes, index) for index in range(len(nodes.clusters))]
        self._pods: list[dict[Ref, list[PodGroup]]] = [{} for _ in nodes.clusters]
        self._members = {name: member_of(nodes, index, {}) for index, name in enumerate(nodes.clusters)}
        self._managed: dict[ScenarioWorkload, _Managed] = {}
        self._gone: dict[ScenarioWorkload, _Managed] = {}
        self._serial = count()
        self._state: PlannerState | None = None
        self._proposals: tuple[Proposal, ...] = ()

    def add(self, workload: ScenarioWorkload) -> None:
        deployment = deployment_of(workload, f"w{next(self._serial):07}", self._nodes)
        spec = Spec.model_validate(self._spec | {"resourceSelectors": [deployment.selector]})
        policy = Policy(name=deployment.name, namespace=deployment.namespace, spec=spec)
        self._managed[workload] = _Managed(workload, deployment, policy)

    def remove(self, workload: ScenarioWorkload) -> None:
        self._gone[workload] = self._managed.pop(workload)

    def turn(self, members: SimulatedMembers, now: float) -> float:
        self._observe(members, now)
        result = plan(self._snapshot(now), self._table, Settings(), self._state)
        for failure in result.state.failures.values():
            raise failure.error
        self._state, by_policy = result.state, {each.policy.key: each for each in self._managed.values()}
        for key in result.outdated:
            by_policy[key].policy = by_policy[key].policy.changed(status=result.statuses[key].to_json())
        writes = [
            write for write in result.writes if write.needed and write.ref and write.owner and write.body
        ]
        for write in writes:
            assert write.owner is not None
            self._dispatch(by_policy[write.owner], Propagation.model_validate(write.body), members, now)
        members.run(now)
        if scope := result.state.queue.search:
            self._proposals = last(result.search(scope)) or ()
        if writes or (scope and self._proposals):
            return now + _AFTER_WRITE
        if any(each.attempt and not each.record.step for each in result.active):
            return now + _BETWEEN_STEPS
        return now + _OTHERWISE if result.state.queue.searched_at or result.state.queue.command else math.inf

    def _dispatch(
        self, managed: _Managed, generated: Propagation, members: SimulatedMembers, now: float
    ) -> None:
        """A held cluster keeps its count, unless it is left with no share."""
        managed.generated, managed.binding = generated, None
        split = _split_of(managed)
        for index, name in enumerate(self._nodes.clusters):
            if name not in split or not (generated.suspended or name in generated.held):
                members.scale(managed.workload, index, split.get(name, 0), now)

    def _observe(self, members: SimulatedMembers, now: float) -> None:
        names, stale = self._nodes.clusters, set()
        for copy in members.changed:
            if not (managed := self._managed.get(copy.workload) or self._gone.get(copy.workload)):
                continue
            managed.binding, pods, ref = None, self._pods[copy.cluster], managed.deployment.ref
            was, current = pods.pop(ref, None), members.copies.get(copy.workload.name, {}).get(copy.cluster)
            if current and current.workload is copy.workload:
                pods[ref] = pods_of(current, managed.deployment)
            if pods.get(ref) != was:
                stale.add(copy.cluster)
        members.changed.clear()
        self._gone.clear()
        self._members |= {names[index]: member_of(members.nodes, index, self._pods[index]) for index in stale}
        self._members = {name: confirmed(member, now) for name, member in self._members.items()}
        for each in self._managed.values():
            if each.generated and not each.binding:
                copies = {names[index]: copy for index, copy in members.copies[each.workload.name].items()}
                each.binding = binding_of(each.deployment, each.generated, _split_of(each), copies, now)

    def _snapshot(self, now: float) -> Snapshot:
        objects = (
            *(each.deployment, each.policy, each.generated, each.binding) for each in self._managed.values()
        )
        snapshot = Snapshot(now, self._members, proposals=self._proposals)
        return snapshot.including([*self._clusters, *filter(None, objects)])


def _split_of(managed: _Managed) -> Split:
    assert managed.generated is not None
    return counts_under(managed.generated.division, managed.deployment.replicas, managed.deployment.uid)
