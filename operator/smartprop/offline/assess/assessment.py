"""The fleet as it is, once smartprop has adopted it, and once it may also rebalance."""

from collections import Counter
from typing import NamedTuple

from pydantic import Field

from smartprop.api.errors import InputError
from smartprop.api.record import Split
from smartprop.api.schema import Model
from smartprop.cluster.layout import Layout
from smartprop.cluster.load import imbalance
from smartprop.cluster.snapshot import Snapshot
from smartprop.offline.assess.policies import assessed, migrate, opt_in
from smartprop.offline.assess.rehearsal import Rehearsal
from smartprop.offline.assess.unknowns import why_unknown
from smartprop.offline.naming import Named
from smartprop.planner.disruption.voluntary.state import Scope
from smartprop.planner.observe.fleet.sources import judge_sources
from smartprop.scheduling.burst import Progress, unreported
from smartprop.workloads.workload import Ref


class WorkloadChange(Named):
    """Since the stage before. The splits count the pods that have a node."""

    before: Split = Field(serialization_alias="from")
    after: Split = Field(serialization_alias="to")
    started: int
    moved: int
    pending: int


class Prospect(Model):
    # Of the assessed workloads' replicas, those with a node and those without.
    running: int
    pending: int
    imbalance_points: float
    pods_moved: int = 0
    changes: list[WorkloadChange] = []


class LeftOut(Named):
    cause: str


class Assessment(Model):
    workloads: int
    now: Prospect
    adopted: Prospect
    rebalanced: Prospect
    # Those of the replicas pending now that Karmada has sent to no cluster, so that they have no pod.
    undispatched: int
    left_out: list[LeftOut]
    # By cluster, why its nodes are not known.
    unseen: dict[str, str]
    # The rehearsal ended before the operator would have.
    cut_short: bool


class _Picture(NamedTuple):
    running: dict[Ref, Counter[str]]
    stopped: Counter[Ref]
    imbalance: float


def assess(
    snapshot: Snapshot, namespace: str | None, max_data_age: float, progress: Progress = unreported
) -> Assessment:
    unseen = _unseen(snapshot, max_data_age)
    if not (workloads := assessed(snapshot, namespace)):
        where = f" in namespace {namespace}" if namespace else ""
        raise InputError(f"Karmada propagates no Deployment or StatefulSet{where}")
    staying = migrate(workloads, snapshot)
    rehearsal = Rehearsal(snapshot, max_data_age, progress)
    first, taken = rehearsal.plan, {each.ref for each in workloads} - staying.keys()
    unknowns = dict.fromkeys(taken, "it could not be planned") | {
        each.ref: why_unknown(each, first.cycle) for each in first.decisions if each.ref in taken
    }
    rehearsal.followed = {ref for ref, cause in unknowns.items() if not cause}
    pictures = [_picture(rehearsal)]
    rehearsal.adopt(taken)
    rehearsal.settle()
    pictures.append(_picture(rehearsal))
    _rebalance(rehearsal)
    pictures.append(_picture(rehearsal))
    now, adopted, rebalanced = (
        _stage(before, after, snapshot)
        for before, after in zip(pictures[:1] + pictures, pictures, strict=False)
    )
    infos = (first.cycle.history.infos[ref] for ref in rehearsal.followed)
    return Assessment(
        workloads=len(rehearsal.followed),
        now=now,
        adopted=adopted,
        rebalanced=rebalanced,
        undispatched=sum(max(each.workload.replicas - sum(each.dispatched.values()), 0) for each in infos),
        left_out=[
            LeftOut(**ref._asdict(), cause=cause)
            for ref, cause in sorted((staying | unknowns).items())
            if cause
        ],
        unseen=unseen,
        cut_short=rehearsal.cut_short,
    )


def _unseen(snapshot: Snapshot, max_data_age: float) -> dict[str, str]:
    down = {name: "not Ready" for name, cluster in snapshot.clusters.items() if not cluster.ready}
    unseen = dict(sorted((down | judge_sources(snapshot, max_data_age).stale).items()))
    if len(unseen) == len(snapshot.clusters):
        causes = (f"{name}: {cause}" for name, cause in unseen.items())
        raise InputError(f"no cluster's nodes are known. {next(causes, 'Karmada has no cluster')}")
    return unseen


def _rebalance(rehearsal: Rehearsal) -> None:
    """As for the operator, room for waiting pods comes before any objective."""
    opt_in(rehearsal.snapshot)
    rehearsal.settle()
    while rehearsal.optimise(Scope.DEFRAGMENTATION):
        pass
    rehearsal.optimise(Scope.EVERYTHING)


def _picture(rehearsal: Rehearsal) -> _Picture:
    sees = rehearsal.plan.cycle.sees
    members = {name: member for name, member in rehearsal.snapshot.members.items() if sees(name)}
    running = {ref: Counter[str]() for ref in sorted(rehearsal.followed)}
    for name, member in sorted(members.items()):
        for ref in member.pods.keys() & running:
            running[ref] += Counter({name: sum(group.bound.total() for group in member.pods[ref])})
    return _Picture(running, rehearsal.stopped.copy(), imbalance(Layout(members, ()).nodes))


def _stage(before: _Picture, after: _Picture, snapshot: Snapshot) -> Prospect:
    pending = {ref: snapshot.workloads[ref].replicas - pods.total() for ref, pods in after.running.items()}
    moved = after.stopped - before.stopped
    return Prospect(
        running=sum(pods.total() for pods in after.running.values()),
        pending=sum(pending.values()),
        imbalance_points=round(after.imbalance, 1),
        pods_moved=moved.total(),
        changes=[
            WorkloadChange(
                **ref._asdict(),
                before=before.running[ref],
                after=pods,
                started=pods.total() - before.running[ref].total(),
                moved=moved[ref],
                pending=pending[ref],
            )
            for ref, pods in after.running.items()
            if pods != before.running[ref] or moved[ref]
        ],
    )
