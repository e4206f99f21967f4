"""A limit on the replicas in each domain of a topology key."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from smartprop.cluster.arrays import (
    ENDLESS,
    Bools,
    Ints,
    before_in_group,
    reduce_sorted,
    stable_order,
    sum_by,
    sum_sorted,
)


@dataclass(frozen=True, eq=False)
class Ceiling:
    """A domain may hold `skew` more pods than the emptiest of its cluster, or just `skew` where `flat`.

    Anti-affinity to the pod's own kind is a flat ceiling of one.
    """

    rule: str
    domain: Ints  # [nodes]
    cluster: Ints  # [domains], ascending
    counted: Bools  # [domains]: the others have no limit, and no say in which is emptiest
    pods: Ints  # [domains]
    skew: int
    flat: Bools  # [clusters]
    single_nodes: bool

    def least(self, pods: Ints) -> Ints:
        """The emptiest domain's count. The last axis is of domains, and then of clusters."""
        none: Ints = np.full((*pods.shape[:-1], len(self.flat)), ENDLESS)
        least: Ints = reduce_sorted(np.minimum, self.cluster, np.where(self.counted, pods, ENDLESS), none)
        return np.where(self.flat, 0, least)

    def allowance(self, least: Ints) -> Ints:
        return np.where(self.counted, np.maximum(least[self.cluster] + self.skew - self.pods, 0), ENDLESS)

    @cached_property
    def allowance_now(self) -> Ints:
        return self.allowance(self.least(self.pods))

    @cached_property
    def binds(self) -> Bools:
        """[clusters]. A spread over one domain limits nothing."""
        return np.asarray(self.per_cluster(self.counted) > np.where(self.flat, 0, 1))

    @cached_property
    def open_now(self) -> Bools:
        """[nodes]: those that may take the next replica."""
        return np.asarray(self.allowance_now[self.domain] > 0)

    def per_domain(self, slots: Ints) -> Ints:
        return sum_by(self.domain, slots, len(self.cluster))

    def per_cluster(self, per_domain: Ints | Bools) -> Ints:
        return sum_sorted(self.cluster, per_domain, len(self.flat))

    def capacity(self, slots: Ints) -> Ints:
        """[domains]"""
        return self.taking(self.per_domain(slots))

    def taking(self, held: Ints) -> Ints:
        """The emptiest domain rises until one is full, and holds the rest back from then on."""
        return np.asarray(np.minimum(held, self.allowance(self.least(self.pods + held))))

    def trimmed(self, slots: Ints) -> Ints:
        """Slots that could all be used even if the emptiest domain stayed as it is."""
        live = np.flatnonzero(slots > 0)
        domain, held, trimmed = self.domain[live], slots[live], np.zeros_like(slots)
        trimmed[live] = np.clip(self.allowance_now[domain] - before_in_group(domain, held), 0, held)
        return trimmed


def cells_of(domains: list[Ints]) -> Ints:
    """Numbers the groups of nodes that share all these domains, in order of the first."""
    cell = domains[0]
    for domain in domains[1:]:
        order = stable_order(domain)
        order = order[stable_order(cell[order])]
        differs = (np.diff(cell[order], prepend=-1) != 0) | (np.diff(domain[order], prepend=-1) != 0)
        cell = np.empty_like(cell)
        cell[order] = differs.cumsum() - 1
    return cell
