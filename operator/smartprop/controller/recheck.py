"""Whether a write still stands against a fresh read of what it was planned from."""

from smartprop.api.propagation import division_in
from smartprop.cluster.snapshot import Snapshot
from smartprop.planner.output.render import same_spec
from smartprop.planner.output.writes import Write
from smartprop.scheduling.model.division import counts_under
from smartprop.workloads.binding import Binding
from smartprop.workloads.workload import Workload


def can_stop_pods(write: Write) -> bool:
    return write.ref is not None and not (
        write.current and write.body and same_spec(write.current, write.body)
    )


def still_holds(write: Write, planned: Snapshot, workload: Workload | None, binding: Binding | None) -> bool:
    assert write.ref is not None
    was, was_bound = planned.workloads.get(write.ref), planned.bindings.get(write.ref)
    if _essence(workload) != _essence(was) or _split(binding) != _split(was_bound):
        return False
    if not (workload and binding and was_bound and write.body):
        return True
    counts = counts_under(division_in(write.body["spec"]["placement"]), workload.replicas, workload.uid)
    if all(counts.get(name, 0) >= count for name, count in binding.split.items()):
        return True
    return all(
        _no_worse(name, was_bound, binding, lowered=counts.get(name, 0) < count)
        for name, count in binding.split.items()
    )


def _no_worse(cluster: str, was: Binding, now: Binding, *, lowered: bool) -> bool:
    """More ready or ended pods where we lower would be lost, and fewer elsewhere would use the budget."""
    before, after = was.report(cluster), now.report(cluster)
    if lowered:
        ended = (before.succeeded, before.failed) != (after.succeeded, after.failed)
        return not ended and (before.ready, before.rolling) == (after.ready, after.rolling)
    return after.ready >= before.ready


def _essence(workload: Workload | None) -> object:
    return workload and (
        workload.uid,
        workload.generation,
        workload.replicas,
        workload.pod.size,
        workload.holder,
        workload.deleted_at,
    )


def _split(binding: Binding | None) -> object:
    return binding.split if binding else {}
