"""The cost of sharing a node with workloads that use the same resource at the same time."""

from dataclasses import dataclass

import numpy as np

from smartprop.agent.costs import Costs, pods_per_share
from smartprop.agent.options import Options
from smartprop.agent.table import Table
from smartprop.api.profile import DEFAULT_CEILING_PERCENT, HOURS
from smartprop.fleet.nodes import CPU, Floats
from smartprop.fleet.usage import REQUESTED, USES, Hourly, Profile, Usage

_AS_REQUESTED = Profile(np.full((len(USES), HOURS), np.nan, np.float32))


@dataclass(frozen=True)
class Crowding:
    """A cost term over each predicted node's load, as a share of each resource in each hour."""

    ceiling: float = DEFAULT_CEILING_PERCENT / 100
    # The weights of the peak above the ceiling, and of use that coincides with the neighbours'.
    overshoot: float = 30
    overlap: float = 10

    def __call__(self, options: Options, table: Table) -> Floats:
        if options.nodes.usage is None:
            return np.zeros(options.allowed.shape)
        before, own = _loads(options, options.nodes.usage)
        growth = self.overshoot * (self._above_ceiling(before + own) - self._above_ceiling(before))
        if self.overlap:
            growth += self.overlap * np.einsum("lrh,lrh->l", own, before + own / 2) / HOURS
        size = options.nodes.allocatable[CPU, options.landings.node] / options.usable_capacity[CPU]
        return options.curves(growth * size) * pods_per_share(options, table)

    def _above_ceiling(self, load: Hourly) -> Floats:
        return np.asarray(np.maximum(load.max(axis=2) - self.ceiling, 0).sum(axis=1))


def crowding_costs(ceiling: float, *, packing: bool) -> Costs:
    """An objective that packs nodes wants neighbours, so only the ceiling holds it back."""
    return {Crowding(ceiling, overlap=0) if packing else Crowding(ceiling): 1.0}


def _loads(options: Options, usage: Usage) -> tuple[Hourly, Hourly]:
    """[landings, uses, hours]: the load that each replica finds on its node, and its own."""
    nodes, landings = options.nodes, options.landings
    own = (options.demand.profile or _AS_REQUESTED).beyond(options.request)
    own[:, :REQUESTED] += _by_landing(options.request[:REQUESTED])
    before = usage.on(landings.node) + own * _by_landing(landings.earlier[None])
    before[:, :REQUESTED] += _by_landing(nodes.requested[:REQUESTED, landings.node])
    capacity = np.vstack([nodes.allocatable[:REQUESTED, landings.node], usage.bandwidth[:, landings.cluster]])
    per_unit = _by_landing(1 / np.maximum(capacity, 1))
    return before * per_unit, own * per_unit


def _by_landing(amounts: np.ndarray) -> Hourly:
    return amounts.T[..., None].astype(np.float32)
