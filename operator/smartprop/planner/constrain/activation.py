"""Under Lazy activation, a new placement moves a workload only once that has changed too."""

from dataclasses import replace
from zlib import crc32

from smartprop.planner.constrain.decision import Decision


def with_activation(decision: Decision) -> Decision:
    spec, record, workload = decision.policy.spec, decision.record, decision.workload
    if spec.activation_preference != "Lazy":
        return decision if record.seen is None else decision.recording(seen=None, activated=None)
    placement, seen = crc32(spec.placement.key.encode()), workload.template_digest ^ workload.replicas
    # One that is taken over has not changed since its new policy came.
    changed = record.seen != seen if record.seen is not None else not decision.info.weights
    activated = placement if changed else record.activated
    return replace(decision.recording(seen=seen, activated=activated), dormant=activated != placement)
