"""The operator's planner, run once, with output that nobody writes."""

from smartprop.api.schema import MAX_INT32
from smartprop.cluster.snapshot import Snapshot
from smartprop.planner.constrain.decision import Decision
from smartprop.planner.experience import experience_of
from smartprop.planner.observe.cycle import Cycle, Settings
from smartprop.planner.output import render
from smartprop.planner.output.job_writes import first_policy
from smartprop.planner.output.writes import Write
from smartprop.planner.plan import Plan, plan
from smartprop.scheduling.learning.training import train


def dry_run(snapshot: Snapshot, max_data_age: float, *, foresight: bool) -> Plan:
    """It is trained on the spot, and releases everything at once: no later cycle would finish the job."""
    settings = Settings(
        max_data_age, max_new_workloads=MAX_INT32, release_in_turns=False, foresight=foresight
    )
    experience = experience_of(snapshot, settings)
    return plan(snapshot, train(experience.nodes, experience.mix), settings)


def complete_writes(result: Plan) -> list[Write]:
    """With a policy for each workload that the operator would leave as it is, or for later."""
    planned = {write.ref: write for write in result.writes if write.owner}
    own = (_standing_in(each, result.cycle) or planned.get(each.ref) for each in result.decisions)
    return [*(write for write in result.writes if not write.ref), *filter(None, own)]


def _standing_in(decision: Decision, cycle: Cycle) -> Write | None:
    info, policy = decision.info, decision.policy
    if info.workload.runs_to_completion:
        return first_policy(decision, cycle)
    if info.weights or info.workload.replicas or decision.permission.untouchable or policy.spec.hands_off:
        return None
    # No operator will choose a split when it is first scaled up.
    weights = dict.fromkeys(decision.eligibility.open[: 1 if decision.whole else None], 1)
    record = info.record.with_values(uid=info.workload.uid)
    body = render.weighted(policy, info.ref, weights, record, suspended=False)
    return Write(info.workload.generated_key, policy.key, body, info.generated, info.ref)
