"""Order: one policy takes on only so many workloads in a cycle, so that the others never wait long."""

from collections import defaultdict

from smartprop.cluster.snapshot import Key
from smartprop.planner.constrain.decision import Decision
from smartprop.planner.findings import Reason
from smartprop.planner.observe.cycle import Cycle

MOST_AT_ONCE = 200


def ration(decisions: list[Decision], cycle: Cycle) -> None:
    """Those that were passed over longest go first, and then the largest pods."""
    newcomers: dict[Key, list[Decision]] = defaultdict(list)
    for decision in decisions:
        if _is_new(decision) and not cycle.settings.printed:
            newcomers[decision.policy.key].append(decision)
    for crowd in newcomers.values():
        crowd.sort(
            key=lambda decision: (
                -cycle.timers.peek("rationed", decision.info.ref),
                -decision.workload.pod.size.get("cpu", 0),
            )
        )
        for decision in crowd[MOST_AT_ONCE:]:
            cycle.timers.age("rationed", decision.info.ref)
            decision.frozen = decision.untouchable = True
            decision.report(
                Reason.WaitingForTurn, f"waits, since {MOST_AT_ONCE} workloads are taken on at a time."
            )


def _is_new(decision: Decision) -> bool:
    info = decision.info
    written = info.generated and (info.generated.weights or not decision.workload.replicas)
    return not (
        written or info.job or decision.untouchable or decision.recommending or decision.policy.spec.suspend
    )
