"""The operator's planner, run once, with output that nobody writes."""

from smartprop.api.names import is_placeholder_name
from smartprop.api.propagation import Division
from smartprop.api.record import Split
from smartprop.api.schema import MAX_INT32
from smartprop.cluster.snapshot import Snapshot
from smartprop.planner.constrain.decision import Decision
from smartprop.planner.experience import experience_of
from smartprop.planner.observe.cycle import Cycle, Settings
from smartprop.planner.output import render
from smartprop.planner.output.job_writes import first_policy
from smartprop.planner.output.writes import Write
from smartprop.planner.plan import Plan, plan
from smartprop.scheduling.burst import Progress, unreported
from smartprop.scheduling.learning.training import train
from smartprop.scheduling.scoring.table import Table


def dry_run(
    snapshot: Snapshot, max_data_age: float, *, foresight: bool, progress: Progress = unreported
) -> Plan:
    """It is trained on the spot, and releases everything at once: no later cycle would finish the job."""
    settings = Settings(
        max_data_age,
        max_new_workloads=MAX_INT32,
        release_in_turns=False,
        foresight=foresight,
        progress=progress,
    )
    return plan(snapshot, trained(snapshot, settings), settings)


def trained(snapshot: Snapshot, settings: Settings) -> Table:
    experience = experience_of(snapshot, settings)
    return train(experience.nodes, experience.mix)


def complete_writes(result: Plan) -> list[Write]:
    """With a policy for each workload that the operator would leave as it is, or for later."""
    planned = {write.ref: write for write in result.writes if write.owner}
    own = (_standing_in(each, result.cycle) or planned.get(each.ref) for each in result.decisions)
    return [
        *(write for write in result.writes if not (write.ref or is_placeholder_name(write.key[1]))),
        *filter(None, own),
    ]


def _standing_in(decision: Decision, cycle: Cycle) -> Write | None:
    info, policy = decision.info, decision.policy
    if info.workload.runs_to_completion:
        return first_policy(decision, cycle)
    if decision.permission.untouchable or policy.spec.hands_off or info.indivisible:
        return None
    if (step := decision.record.step) and step.kind == "surge":
        # Without its hold, the next split would stop pods.
        return plainly(decision, step.before)
    if step and step.vacating:
        # No operator will lift its hold.
        return plainly(decision, step.after)
    if info.weights or info.workload.replicas:
        return None
    # No operator will choose a split when it is first scaled up.
    return plainly(decision, dict.fromkeys(decision.eligibility.open[: 1 if decision.whole else None], 1))


def plainly(decision: Decision, weights: Split) -> Write:
    """With no move under way."""
    workload = decision.workload
    record = decision.record.with_values(uid=workload.uid, replicas=workload.replicas, step=None)
    body = render.divided(decision.policy, workload, Division(weights), record)
    return Write(workload.generated_key, decision.policy.key, body, decision.info.generated, decision.ref)
