"""The planner with one safeguard taken out, to show that the judge notices."""

from unittest.mock import patch

from smartprop.api.policy import KIND
from smartprop.planner.observe import workloads as info
from smartprop.planner.output import companions, job_writes, render, writes


def _owner_reference(owner, annotations=None, real=render._owned_by):
    return real(owner, annotations or {}) | {"ownerReferences": [{"kind": KIND, "name": owner, "uid": owner}]}


def _owner_references():
    return patch.multiple(render, _owned_by=_owner_reference, is_current=_is_current)


def _is_current(current, body, real=render.is_current):
    return real(current.changed(owners=[]), body)


def _hold_of_the_step_alone(decision, weights):
    step = decision.record.step
    return {step.held} if step and step.held else set()


WITHOUT = {
    "handover": _owner_references,
    "unknown-status": lambda: patch.object(
        info.WorkloadInfo, "most_ready", lambda self, name, seen: self.report(name).ready
    ),
    "two-writes": lambda: patch.object(writes, "_held", _hold_of_the_step_alone),
    "shared-objects": lambda: patch.object(companions.Companions, "_clusters_in_use", lambda *_: frozenset()),
    "ended-jobs": lambda: patch.object(job_writes, "_must_not_start_again", lambda *_: False),
}
