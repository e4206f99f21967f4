"""How Karmada divides replicas by weights."""

import heapq
from collections.abc import Mapping

from smartprop.api.propagation import Division


def divide(replicas: int, weights: Mapping[str, int], uid: str = "") -> dict[str, int]:
    """Webster's method with Karmada's tie-break. Clusters that get nothing are left out."""
    names = sorted((name for name, weight in weights.items() if weight > 0), reverse=_hash_is_odd(uid))
    total = sum(weights[name] for name in names)
    if not total:
        return {}
    # Seats won at a divisor that cannot overshoot need no contest, so the cost is the same for any count.
    certain = max(replicas - len(names), 0)
    seats = [weights[name] * certain // total for name in names]
    queue = [(-weights[name] / (2 * seats[rank] + 1), seats[rank], rank) for rank, name in enumerate(names)]
    heapq.heapify(queue)
    for _ in range(replicas - sum(seats)):
        rank = queue[0][2]
        seats[rank] += 1
        heapq.heapreplace(queue, (-weights[names[rank]] / (2 * seats[rank] + 1), seats[rank], rank))
    return {name: count for name, count in sorted(zip(names, seats, strict=True)) if count}


def _hash_is_odd(uid: str) -> bool:
    """The low bit of FNV-1a: its offset and prime are odd, so each odd byte flips it."""
    return bool(uid) and sum(uid.encode()) % 2 == 0


def counts_under(division: Division, replicas: int, uid: str) -> dict[str, int]:
    if division.copied:
        return dict.fromkeys(division.weights, replicas) if replicas else {}
    return divide(replicas, division.weights, uid)
