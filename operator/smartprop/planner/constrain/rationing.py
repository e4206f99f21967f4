"""Order: one policy takes on only so many workloads in a cycle, so that the others never wait long."""

from collections import defaultdict

from smartprop.cluster.snapshot import Key
from smartprop.planner.constrain.decision import Case
from smartprop.planner.findings import Reason
from smartprop.planner.observe.cycle import Cycle

MOST_AT_ONCE = 200


def ration(cases: list[Case], cycle: Cycle) -> None:
    """Those that were passed over longest go first, and then the largest pods."""
    newcomers: dict[Key, list[Case]] = defaultdict(list)
    for case in cases:
        if _is_new(case) and not cycle.settings.printed:
            newcomers[case.policy.key].append(case)
    for crowd in newcomers.values():
        crowd.sort(
            key=lambda case: (
                -cycle.timers.peek("rationed", case.presence.ref),
                -case.workload.pod.size.get("cpu", 0),
            )
        )
        for case in crowd[MOST_AT_ONCE:]:
            cycle.timers.age("rationed", case.presence.ref)
            case.frozen = case.untouchable = True
            case.report(
                Reason.WaitingForTurn, f"waits, since {MOST_AT_ONCE} workloads are taken on at a time."
            )


def _is_new(case: Case) -> bool:
    presence = case.presence
    written = presence.generated and (presence.generated.weights or not case.workload.replicas)
    return not (written or presence.job or case.untouchable or case.recommending or case.policy.spec.suspend)
