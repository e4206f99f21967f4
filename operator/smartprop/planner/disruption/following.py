"""The third phase: what has become of each step that is under way."""

from collections import Counter
from dataclasses import replace
from itertools import filterfalse

from smartprop.api.record import Split, Step
from smartprop.planner.constrain.decision import Decision
from smartprop.planner.disruption.availability import at_stake, ready_in, ready_loss
from smartprop.planner.disruption.guard import guard_outcome
from smartprop.planner.disruption.landing import Landing
from smartprop.planner.disruption.machine import Arrived, Failed, MoveEvent, Overtaken, Vacated, after
from smartprop.planner.disruption.readiness import are_ready
from smartprop.planner.observe.cycle import Cycle
from smartprop.planner.observe.faults import words_in
from smartprop.planner.observe.workloads import WorkloadInfo
from smartprop.scheduling.model.division import divide


def follow(decision: Decision, cycle: Cycle) -> Decision:
    info, step = decision.info, decision.record.step
    if not (step or info.in_transit):
        return decision
    decision = replace(decision, reassignable={})
    if info.holder:
        return after(Overtaken(decision.split), decision, cycle.now)
    if step is None:
        return _releasing(decision, cycle)
    # What cannot be written is not undone, or the status would show a split that Karmada never gets.
    if decision.policy.spec.hands_off and not info.in_transit:
        return decision
    if step.generation is None:
        step = step.changed(generation=info.workload.generation, policy=decision.policy.spec.digest)
        decision = decision.recording(step=step)
    event = (_stop_outcome if step.kind == "stop" else _outcome)(decision, step, cycle)
    if isinstance(event, Arrived) and step.kind == "surge" and not are_ready(info, step.awaits):
        decision = _never_ready(decision)
    return _completed(after(event, decision, cycle.now), cycle) if event else decision


def _never_ready(decision: Decision) -> Decision:
    """Application failover must not go on to a third cluster."""
    if not decision.policy.spec.failover:
        return decision
    marked = decision.recording(unready_template=decision.workload.template_digest)
    return replace(marked, failing=frozenset())


def is_confirmed(info: WorkloadInfo, split: Split) -> bool:
    """A binding that lacks the hold is still to get the step's weights, whatever it shows now."""
    binding, written = info.binding, info.generated or info.binding
    if not (binding and written and binding.held == written.held):
        return False
    return info.is_scheduled(written.division) and binding.split == split


def _outcome(decision: Decision, step: Step, cycle: Cycle) -> MoveEvent | None:
    """For a step that has stopped nothing yet."""
    if _is_overtaken(decision, step, cycle):
        # Replicas that are bound to leave their cluster need not go back to it.
        sources = Counter(step.before) - Counter(step.after)
        onward = any(name in decision.banned or not cycle.is_ready(name) for name in sources)
        # What going back would cost in a rollout is only a bound, while going on surely stops ready pods.
        rolling = any(decision.info.report(name).rolling for name in step.awaits)
        onward &= not (decision.frozen or rolling or _has_closed(decision, step))
        return Overtaken(Landing(decision, cycle).safest(step.before, step.after, onward=onward))
    if step.kind == "guard":
        return guard_outcome(decision, step, cycle)
    if decision.in_force and are_ready(decision.info, step.awaits):
        landing = Landing(decision, cycle)
        if landing.ready_under(step.after) >= landing.ready_under(step.before):
            return Arrived()
        return Overtaken(landing.safest(step.before, step.after, onward=False))
    if cause := _failure(decision, step, cycle):
        if _has_nothing_to_lose(decision, step, cycle):
            return Arrived()
        return Failed(Landing(decision, cycle).safest(step.before, step.after, onward=False), cause)
    return None


def _is_overtaken(decision: Decision, step: Step, cycle: Cycle) -> bool:
    workload, spec, began = decision.workload, decision.policy.spec, decision.record.written_at
    same = step.generation == workload.generation or step.template == workload.template_digest
    if not same or step.policy != spec.digest or sum(step.after.values()) != workload.replicas:
        return True
    involved = {*step.held, *step.awaits, *Counter(step.before) - Counter(step.after)}
    # A failover must not wait for the step, even in a cluster that has no part in it.
    newly_lost = (
        cycle.snapshot.clusters[name].since + spec.failover_after_seconds > began for name in decision.lost
    )
    present = step.after.keys() <= cycle.history.clusters and all(map(cycle.is_ready, involved))
    return not (present and decision.permission.enforced) or any(newly_lost) or _has_closed(decision, step)


def _has_nothing_to_lose(decision: Decision, step: Step, cycle: Cycle) -> bool:
    """Pods that are ready nowhere would otherwise keep a cluster from ever being drained."""
    info = decision.info
    started = decision.in_force and all(info.bound(name) >= step.after[name] for name in step.awaits)
    ready = any(at_stake(decision, name, count, cycle) for name, count in step.before.items())
    return started and not (ready or decision.record.target)


def _has_closed(decision: Decision, step: Step) -> bool:
    return step.kind == "surge" and not decision.eligibility.closed.keys().isdisjoint(step.awaits)


def _failure(decision: Decision, step: Step, cycle: Cycle) -> str:
    info, timeout = decision.info, decision.policy.spec.moves.ready_timeout_seconds
    for name in sorted(step.awaits.keys() & decision.unschedulable):
        report = info.report(name)
        fate = (
            "were refused by"
            if report.rejected
            else "were not created in"
            if report.uncreated
            else "got no node in"
        )
        return f"the new replicas {fate} {name}{_words(info, [name], cycle)}"
    if cycle.now - decision.record.written_at > timeout:
        late = [name for name, count in step.awaits.items() if not are_ready(info, {name: count})]
        where = f" in {late[0]}" if late else ""
        return f"the new replicas were not ready{where} within {timeout} s{_words(info, late[:1], cycle)}"
    return ""


def _words(info: WorkloadInfo, clusters: list[str], cycle: Cycle) -> str:
    """Short enough for the record's `failure`, beside the longest name of a cluster."""
    return "".join(f" ({fault.words[:300]})" for name in clusters if (fault := words_in(info, name, cycle)))


def _releasing(decision: Decision, cycle: Cycle) -> Decision:
    """Until the hold is lifted, the old pods can still be kept: after a scale, or if the record is lost."""
    landing = Landing(decision, cycle)
    held = {name: landing.running[name] for name in decision.info.held}
    safest = landing.safest(held, decision.split, onward=True)
    if landing.ready_under(safest) <= landing.ready_under(decision.split):
        return decision
    return _completed(replace(decision, split=safest), cycle)


def _completed(decision: Decision, cycle: Cycle) -> Decision:
    """What a landing falls short by goes by the ratio, until it is placed."""
    split, workload = decision.split, decision.workload
    unpinned = {name: count for name, count in split.items() if name not in decision.record.pinned}
    added = Counter(divide(workload.replicas - split.total(), unpinned or split, workload.uid))
    waiting = decision.waiting - (Counter(decision.info.counts) - split)
    return replace(decision, split=split + added, added=added, waiting=waiting)


def _stop_outcome(decision: Decision, step: Step, cycle: Cycle) -> MoveEvent | None:
    split = decision.split
    changed = [name for name in {*step.before, *step.awaits} if step.before.get(name) != split.get(name)]
    same = sum(step.before.values()) == decision.workload.replicas and all(map(cycle.is_ready, changed))
    if not (same and decision.permission.enforced):
        return Overtaken(_returned(decision, step, cycle))
    if step.vacating:
        return _vacating_outcome(decision, step, cycle)
    if decision.in_force and are_ready(decision.info, step.awaits):
        return Arrived()
    cause = _failure(decision, step, cycle)
    return Failed(_returned(decision, step, cycle), cause) if cause else None


def _vacating_outcome(decision: Decision, step: Step, cycle: Cycle) -> MoveEvent | None:
    """A pod on a dead node never ends, so at the timeout it is enough that it was told to."""
    info, timeout = decision.info, decision.policy.spec.moves.ready_timeout_seconds
    overdue = cycle.now - decision.record.written_at > timeout

    def has_stopped(cluster: str) -> bool:
        report, count = info.report(cluster), step.after.get(cluster, 0)
        most = info.workload.with_surge(count) if report.rolling else count
        if report.rejected and count:  # It refuses the lower count too, so waiting would not help.
            return True
        if not cycle.sees(cluster):
            return report.replicas <= most
        gone = overdue or (cycle.has_evidence(info, cluster) and not info.terminating(cluster))
        return gone and info.floor(cluster) <= most

    running = sorted(filterfalse(has_stopped, Counter(step.before) - Counter(step.after)))
    if running and overdue:
        cause = f"the old replicas did not stop in {running[0]} within {timeout} s"
        return Failed(_returned(decision, step, cycle), cause)
    return Vacated() if not running and (decision.in_force or overdue) else None


def _returned(decision: Decision, step: Step, cycle: Cycle) -> Counter[str]:
    """The split with unready replicas back at their source. Ready ones stay where they went."""
    split = decision.split.copy()
    sources = [name for name in Counter(step.before) - split if cycle.is_ready(name)]
    if not sources:
        return split
    for name in step.awaits:
        count = split[name]
        kept = max(step.before.get(name, 0), ready_in(decision, name, count, cycle))
        returned = min(count - kept, step.before[sources[0]] - split[sources[0]])
        if returned > 0 and not ready_loss(decision, name, count, count - returned, cycle):
            split.update({name: -returned, sources[0]: returned})
    return +split
