"""The planner with one safeguard taken out, to show that the judge notices."""

from unittest.mock import patch

from smartprop.api.policy import KIND
from smartprop.planner.observe import workloads
from smartprop.planner.output import job_writes, render, writes
from smartprop.planner.output.in_use import ClustersInUse


def _owner_reference(owner, annotations=None, real=render._owned_by):
    return real(owner, annotations or {}) | {"ownerReferences": [{"kind": KIND, "name": owner, "uid": owner}]}


def _owner_references():
    return patch.multiple(render, _owned_by=_owner_reference, is_current=_is_current)


def _is_current(current, body, real=render.is_current):
    return real(current.changed(owners=[]), body)


WITHOUT = {
    "handover": _owner_references,
    "unknown-status": lambda: patch.object(
        workloads.WorkloadInfo, "most_ready", lambda self, name, seen: self.report(name).ready
    ),
    "two-writes": lambda: patch.object(writes, "is_confirmed", lambda *_: True),
    "shared-objects": lambda: patch.object(ClustersInUse, "by_namespace", lambda *_: frozenset()),
    "ended-jobs": lambda: patch.object(job_writes, "_must_not_start_again", lambda *_: False),
}
