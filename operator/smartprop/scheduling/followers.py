"""Orders workloads so that one with pod affinity is planned after those that it must be near."""

from collections.abc import Sequence

from smartprop.scheduling.request import PlacementRequest

Leaders = dict[int, list[int]]


def leaders_of(requests: Sequence[PlacementRequest]) -> Leaders:
    """For each request with pod affinity, the others whose pods it picks."""
    ruled = [
        (index, request.replica.rules) for index, request in enumerate(requests) if request.replica.rules
    ]
    return {
        index: [other for other, theirs in ruled if other != index and rules.follows(theirs)]
        for index, rules in ruled
        if rules.pod.pod_affinity
    }


def behind_leaders(order: list[int], leaders: Leaders) -> list[int]:
    """Holds each follower back until its leaders have gone. Those that wait for each other go last."""
    done: dict[int, None] = {}
    held: list[int] = []
    for index in order:
        held.append(index)
        while ready := [each for each in held if all(leader in done for leader in leaders.get(each, ()))]:
            done |= dict.fromkeys(ready)
            held = [each for each in held if each not in done]
    return [*done, *held]
