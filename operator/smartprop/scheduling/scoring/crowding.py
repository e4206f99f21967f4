"""The cost of sharing a node with workloads that use the same resource at the same time."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from smartprop.api.spec.profile import DEFAULT_CEILING_PERCENT, HOURS
from smartprop.cluster.arrays import Floats, Ints
from smartprop.cluster.nodes import CPU, Nodes
from smartprop.cluster.usage.hourly import REQUESTED, USES, Hourly, Profile, Usage
from smartprop.scheduling.scoring.costs import Costs
from smartprop.scheduling.scoring.options import Options
from smartprop.scheduling.scoring.table import Table
from smartprop.scheduling.scoring.units import pods_per_share

_AS_REQUESTED = Profile(np.full((len(USES), HOURS), np.nan, np.float32))
# Forecasts err, so an hour counts in full only this far above the ceiling.
_DOUBT = 0.2
# Ten times the weight of the objectives that pack nodes, or they would buy their way past the ceiling.
_OVERSHOOT_WHEN_PACKING = 3000
# Points of an objective that are worth the average node's peak standing one point above the ceiling.
_POINTS_PER_POINT_ABOVE = 5


@dataclass(frozen=True)
class Crowding:
    """A cost term over each predicted node's load, as a share of each resource in each hour."""

    ceiling: float = DEFAULT_CEILING_PERCENT / 100
    # The weights of load above the ceiling, and of use that coincides with the neighbours'.
    overshoot: float = 100
    overlap: float = 30

    def __call__(self, options: Options, table: Table) -> Floats:
        if options.nodes.usage is None:
            return np.zeros(options.allowed.shape)
        nodes, (before, own) = options.nodes, _before_and_own(options, options.nodes.usage)
        size = nodes.allocatable[CPU, options.landings.node] / options.usable_allocatable[CPU]
        after, count = before + own, options.usable[nodes.cluster_of].sum()
        higher = (_above(after, self.ceiling) - _above(before, self.ceiling)) * size
        longer = (_time_above(after, self.ceiling) - _time_above(before, self.ceiling)) / count
        coinciding = np.einsum("lrh,lrh->l", own, before + own / 2) / HOURS * size
        growth = self.overshoot * (higher + longer) + self.overlap * coinciding
        return options.curves(growth) * pods_per_share(options, table)


def crowding_costs(ceiling: float, *, packing: bool) -> Costs:
    """An objective that packs nodes wants neighbours, so only the ceiling holds it back."""
    return {Crowding(ceiling, _OVERSHOOT_WHEN_PACKING, overlap=0) if packing else Crowding(ceiling): 1.0}


def crowding_points(nodes: Nodes, costs: Iterable[Costs]) -> float:
    """For searches that compare whole fleets: the mean over some workloads, each by its own ceiling."""
    ceilings = Counter(term.ceiling for terms in costs for term in terms if isinstance(term, Crowding))
    above = sum(count * above_ceiling(nodes, ceiling) for ceiling, count in ceilings.items())
    return _POINTS_PER_POINT_ABOVE * 100 * above / max(ceilings.total() * len(nodes.cluster_of), 1)


def above_ceiling(nodes: Nodes, ceiling: float) -> float:
    """The whole fleet's predicted peaks above the ceiling, in nodes' worth."""
    if nodes.usage is None:
        return 0
    node = np.arange(len(nodes.cluster_of))
    load = _use(nodes, nodes.usage, node) * _per_unit(nodes, nodes.usage, node)
    return float(_above(load, ceiling).sum())


def _above(load: Hourly, ceiling: float) -> Floats:
    return np.asarray(np.maximum(load.max(axis=2) - ceiling, 0).sum(axis=1))


def _time_above(load: Hourly, ceiling: float) -> Floats:
    """The share of the day. By height alone, it would be cheapest to overload many nodes a little."""
    return np.asarray(np.clip((load.max(axis=1) - ceiling) / _DOUBT, 0, 1).mean(axis=1))


def _before_and_own(options: Options, usage: Usage) -> tuple[Hourly, Hourly]:
    """[landings, uses, hours]: the load that each replica finds on its node, and its own."""
    nodes, landings = options.nodes, options.landings
    own = (options.replica.profile or _AS_REQUESTED).beyond(options.request)
    own[:, :REQUESTED] += _all_day(options.request[:REQUESTED])
    per_unit = _per_unit(nodes, usage, landings.node)
    own = own * per_unit
    return _use(nodes, usage, landings.node) * per_unit + own * _all_day(landings.earlier[None]), own


def _use(nodes: Nodes, usage: Usage, node: Ints) -> Hourly:
    use = usage.on(node)
    use[:, :REQUESTED] += _all_day(nodes.requested[:REQUESTED, node])
    return use


def _per_unit(nodes: Nodes, usage: Usage, node: Ints) -> Hourly:
    allocatable = np.vstack([nodes.allocatable[:REQUESTED, node], usage.bandwidth[:, nodes.cluster_of[node]]])
    return _all_day(1 / np.maximum(allocatable, 1))


def _all_day(amounts: Floats | Ints) -> Hourly:
    """From [uses, nodes] to [nodes, uses, 1]."""
    return amounts.T[..., None].astype(np.float32)
