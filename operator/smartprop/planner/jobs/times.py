"""How long Jobs run: as declared, or as learned from the policy's earlier Jobs."""

import numpy as np

from smartprop.api.policy import Policy, PolicyRecord
from smartprop.api.schema import positive
from smartprop.api.status import Duration, JobHistory
from smartprop.cluster.arrays import Floats
from smartprop.cluster.snapshot import Snapshot
from smartprop.planner.constrain.decision import Decision
from smartprop.scheduling.queue import durations
from smartprop.scheduling.queue.durations import Durations
from smartprop.workloads.indivisible import Indivisible


def speeds(snapshot: Snapshot) -> Floats:
    return np.array([cluster.speed for _, cluster in sorted(snapshot.clusters.items())])


def stored_history(policy: PolicyRecord) -> JobHistory | None:
    stored = policy.status.get("jobHistory")
    return JobHistory.model_validate(stored) if stored else None


def history_of(policy: PolicyRecord, decisions: list[Decision], snapshot: Snapshot) -> JobHistory | None:
    """The status holds both the means and the last run counted, so no run counts twice across a restart."""
    history = stored_history(policy)
    runs = sorted(run for decision in decisions if (run := _run_of(decision, snapshot)))
    runs = [run for run in runs if not history or run[0] > history.until]
    if not runs:
        return history
    known = durations_in(history)
    for _, family, seconds, speed in runs:
        known = durations.learn(known, family, seconds, speed)
    families = {name: Duration(seconds=mean, runs=count) for name, (mean, count) in known.items()}
    return JobHistory(families=families, until=runs[-1][0])


def durations_in(history: JobHistory | None) -> Durations:
    return {name: (each.seconds, each.runs) for name, each in history.families.items()} if history else {}


def _run_of(decision: Decision, snapshot: Snapshot) -> tuple[int, str, float, float] | None:
    """Only a Job that completed has a completion time, so failures teach nothing."""
    job, homes = decision.info.indivisible, list(decision.info.weights)
    if not (job and job.runs_to_completion) or len(homes) != 1 or homes[0] not in snapshot.clusters:
        return None
    report = decision.info.report(homes[0])
    if not (report.started_at and report.completed_at):
        return None
    seconds = (report.completed_at - report.started_at).total_seconds()
    return int(report.completed_at.timestamp()), job.family, seconds, snapshot.clusters[homes[0]].speed


def expected_seconds(job: Indivisible, policy: Policy, learned: Durations) -> float | None:
    rules = policy.spec.jobs
    declared = positive(job.expected_seconds) or (rules and rules.expected_seconds)
    return declared or durations.expected(learned, job.family)
