"""The first phase: the fleet, with the replicas that are on their way and those that cannot start."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from smartprop.planner.observe.assumed import Assumed, assume
from smartprop.planner.observe.cycle import Cycle
from smartprop.planner.observe.suitability import learn_suitability
from smartprop.planner.observe.unschedulable import Stuck, find_stuck
from smartprop.workloads.workload import Ref


@dataclass(frozen=True)
class Observation:
    cycle: Cycle
    stuck: Mapping[Ref, Stuck]
    assumed: Assumed


def observe(cycle: Cycle) -> Observation:
    found = {info.ref: find_stuck(info, cycle) for info in cycle.unsteady}
    stuck = {ref: replicas for ref, (replicas, _) in found.items()}
    stalls = {stall: since for _, own in found.values() for stall, since in own.items()}
    history = replace(cycle.history, stalls=stalls, evidence=learn_suitability(stuck, cycle))
    return Observation(cycle.having(history=history), stuck, assume(stuck, cycle))
