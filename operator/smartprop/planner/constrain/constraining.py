"""The second phase: a first Decision for a workload, which leaves every replica where it is."""

from collections import Counter
from dataclasses import replace

from smartprop.api.policy import Policy
from smartprop.planner.constrain.activation import with_activation
from smartprop.planner.constrain.decision import Decision, Waits
from smartprop.planner.constrain.eligibility import Eligibility
from smartprop.planner.constrain.failures import with_failures
from smartprop.planner.constrain.gate import is_in_force, permit
from smartprop.planner.constrain.pins import with_pins
from smartprop.planner.constrain.reassignable import with_reassignable
from smartprop.planner.constrain.relocation import with_relocation
from smartprop.planner.constrain.scaling import with_scale
from smartprop.planner.observe.cycle import Cycle
from smartprop.planner.observe.observation import Observation
from smartprop.planner.observe.unschedulable import NOT_STUCK, stalled_rollout
from smartprop.planner.observe.workloads import WorkloadInfo
from smartprop.planner.timing import lasting


def constrain(
    policy: Policy, info: WorkloadInfo, eligibility: Eligibility, earlier: Waits, seen: Observation
) -> Decision:
    cycle, permission = seen.cycle, permit(policy, info, seen.cycle)
    objections, stuck = permission.objections, seen.stuck.get(info.ref, NOT_STUCK)
    unmet = seen.assumed.unmet.get(info.ref, {})
    decision = Decision(
        policy=policy,
        info=info,
        eligibility=eligibility,
        permission=permission,
        in_force=is_in_force(info, permission),
        unschedulable=stuck.unschedulable,
        refused=stuck.refused,
        unmet=unmet,
        waiting=_waiting(info, Counter(unmet) + Counter(stuck.refused), cycle),
        earlier=earlier,
        split=Counter(next((each.split for each in objections if each.split is not None), info.counts)),
        record=info.record,
        unplaced=sum(each.unplaced for each in objections),
        growing=Counter(seen.assumed.growing.get(info.ref, {})),
        findings=tuple(each.finding for each in objections if each.finding),
    )
    if info.workload.runs_to_completion:
        return decision
    decision = with_activation(decision)
    if info.indivisible:
        return with_relocation(with_failures(decision, cycle), cycle)
    decision = with_pins(with_scale(decision, cycle), cycle)
    return with_failures(_with_stuck_rollouts(with_reassignable(decision, cycle), cycle), cycle)


def _waiting(info: WorkloadInfo, short: Counter[str], cycle: Cycle) -> Counter[str]:
    """The extra pods of a move need no capacity."""
    return +Counter(
        {
            name: min(short[name] - max(info.expected.get(name, 0) - count, 0), count - info.floor(name))
            for name, count in info.counts.items()
            if short[name] and cycle.sees(name) and not info.report(name).rolling
        }
    )


def _with_stuck_rollouts(decision: Decision, cycle: Cycle) -> Decision:
    info = decision.info
    patience = {**stalled_rollout(info, name, cycle) for name in info.assigned}
    if not patience or decision.frozen:
        return decision
    since = lasting(decision.earlier.rollouts, patience, cycle.now)
    stuck = frozenset(stall.cluster for stall in since if cycle.now - since[stall] >= patience[stall])
    return replace(decision, stuck_rollouts=stuck, waits=Waits(rollouts=since))
