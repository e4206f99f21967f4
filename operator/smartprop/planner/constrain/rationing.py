"""One policy takes on only so many new workloads in a cycle."""

from collections import defaultdict
from dataclasses import replace

from smartprop.cluster.snapshot import Key
from smartprop.planner.constrain.decision import Decision
from smartprop.planner.constrain.gate import Objection
from smartprop.planner.findings import Reason
from smartprop.planner.observe.cycle import Cycle


def ration(decisions: list[Decision], cycle: Cycle) -> list[Decision]:
    """Those that were passed over longest go first, and then the largest pods."""
    most, newcomers = cycle.settings.max_new_workloads, defaultdict[Key, list[Decision]](list)
    for decision in filter(_is_new, decisions):
        newcomers[decision.policy.key].append(decision)

    def rank(decision: Decision) -> tuple[float, float]:
        return decision.earlier.passed_over_at or cycle.now, -decision.workload.pod.size.get("cpu", 0)

    later = {each.ref for crowd in newcomers.values() for each in sorted(crowd, key=rank)[most:]}
    message = f"waits, since {most} workloads are taken on at a time."
    return [passed_over(each, message, cycle) if each.ref in later else each for each in decisions]


def _is_new(decision: Decision) -> bool:
    generated, permission = decision.info.generated, decision.permission
    written = generated and (generated.weights or not decision.workload.replicas)
    hands_off = permission.untouchable or decision.policy.spec.hands_off
    return not (written or hands_off or decision.workload.indivisible)


def passed_over(decision: Decision, message: str, cycle: Cycle) -> Decision:
    objections = (*decision.permission.objections, Objection(untouchable=True))
    return replace(
        decision.reporting(Reason.WaitingForTurn, message),
        permission=decision.permission._replace(objections=objections),
        waits=decision.waits._replace(passed_over_at=decision.earlier.passed_over_at or cycle.now),
    )
