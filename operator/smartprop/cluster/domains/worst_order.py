"""Tries every order of picks, for a cluster with few kinds of node whose ceilings cut across each other."""

from functools import lru_cache
from typing import NamedTuple

# Beyond these the search would cost more than the few replicas that it could add.
MOST_CELLS, MOST_REPLICAS, _MOST_STATES = 8, 24, 1000

Counts = tuple[int, ...]


class SmallCeiling(NamedTuple):
    domain: Counts  # of each cell; -1 where the ceiling does not apply
    pods: Counts  # in each domain
    skew: int
    flat: bool

    def welcoming(self, placed: Counts) -> set[int]:
        pods = [*self.pods, 0]
        for domain, count in zip(self.domain, placed, strict=True):
            pods[domain] += count
        most = self.skew + (0 if self.flat else min(pods[:-1]))
        return {cell for cell, domain in enumerate(self.domain) if domain < 0 or pods[domain] < most}


@lru_cache(maxsize=1024)
def shortest_run(ceilings: tuple[SmallCeiling, ...], slots: Counts) -> int:
    """The fewest replicas after which the next can be refused, or as far as the search got without that."""
    states, seen, replicas = {(0,) * len(slots)}, 0, 0
    while (seen := seen + len(states)) <= _MOST_STATES and replicas < MOST_REPLICAS:
        onward = [_next_states(ceilings, slots, placed) for placed in states]
        if not all(onward):
            break
        states, replicas = set().union(*onward), replicas + 1
    return replicas


def _next_states(ceilings: tuple[SmallCeiling, ...], slots: Counts, placed: Counts) -> set[Counts]:
    cells = set.intersection(*(ceiling.welcoming(placed) for ceiling in ceilings))
    return {
        (*placed[:cell], placed[cell] + 1, *placed[cell + 1 :])
        for cell in cells
        if placed[cell] < slots[cell]
    }
