"""Plans workloads that wait together: priority first, hardest first, then local search."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from hashlib import sha256

import numpy as np

from smartprop.cluster.arrays import Bools, Floats, Ints, narrowed
from smartprop.cluster.load import totals
from smartprop.cluster.nodes import PODS, Nodes
from smartprop.scheduling.choice import choose_and_bind, placeable
from smartprop.scheduling.followers import Leaders, behind_leaders, leaders_of
from smartprop.scheduling.mask import limits
from smartprop.scheduling.model.kube_scheduler import bind
from smartprop.scheduling.request import PlacementRequest
from smartprop.scheduling.scoring.crowding import crowding_points
from smartprop.scheduling.scoring.objectives import Objective, objective_of
from smartprop.scheduling.scoring.table import Table

# The search's budget. A decision counts once more for each thousand nodes.
_MOST_DRAFTS, _MOST_DECISIONS, _NODES_PER_DECISION = 20, 1500, 1000
# Hardness is a logarithm: capacity counts in full, and the number of replicas this much.
_COUNT_HARDNESS = 0.3
_HARDNESS_NOISE = 0.3
# Members do not bind in our order, so a draft is tried with workloads this many places out of turn.
_DISORDERS = (2, 4)
# Points of the objective that are worth one percent of pods lost to that disorder.
_POINTS_PER_PERCENT_LOST = 4

# Is told how many are done, and of how many.
type Progress = Callable[[int, int], None]


def unreported(done: int, total: int) -> None:
    """The progress that nobody watches."""


@dataclass(frozen=True, eq=False)
class Planned:
    index: int  # of the request
    counts: Ints  # [clusters]
    per_node: Ints  # [nodes]


def plan_burst(nodes: Nodes, requests: Sequence[PlacementRequest], table: Table) -> list[Planned]:
    """One placement for each request, in the order to release them."""
    masks = {index: limits(nodes, request) for index, request in enumerate(requests)}
    return _plan(nodes, requests, masks, table, unreported, _MOST_DRAFTS)


def plan_hopeful(
    nodes: Nodes,
    requests: Sequence[PlacementRequest],
    table: Table,
    progress: Progress,
    hurried: bool = False,
) -> list[Planned]:
    """Leaves out those that fit nowhere, which would be searched for in every cycle.

    In a hurry, the first draft stands.
    """
    leaders = leaders_of(requests)
    masks = {index: limits(nodes, request) for index, request in enumerate(requests) if request.count}
    hopeful = {index: mask for index, mask in masks.items() if leaders.get(index) or mask.any()}
    return _plan(nodes, requests, hopeful, table, progress, 0 if hurried else _MOST_DRAFTS) if hopeful else []


def _plan(
    nodes: Nodes,
    requests: Sequence[PlacementRequest],
    masks: dict[int, Ints],
    table: Table,
    progress: Progress,
    drafts: int,
) -> list[Planned]:
    # The search draws numbers by position, so positions must not depend on the caller's order.
    original = sorted(masks, key=lambda index: _fingerprint(requests[index]))
    ordered, table = [requests[index] for index in original], table.for_resources(nodes.resources)
    best = _search(_Burst(nodes, ordered, [masks[index] for index in original], table), progress, drafts)
    return [replace(placement, index=original[placement.index]) for placement in best.plan]


@dataclass(frozen=True, eq=False)
class _Burst:
    nodes: Nodes
    requests: list[PlacementRequest]
    limits: list[Ints]
    table: Table

    @cached_property
    def usable(self) -> Bools:
        return np.asarray(np.any(self.limits, axis=0))

    @cached_property
    def possible(self) -> Ints:
        """[asks]: the replicas that each could place if it went first."""
        pairs = zip(self.requests, self.limits, strict=True)
        return np.array([placeable(request, limit) for request, limit in pairs])

    @cached_property
    def objectives(self) -> Counter[Objective]:
        return Counter(objective_of(request.costs) for request in self.requests)

    @cached_property
    def leaders(self) -> Leaders:
        return leaders_of(self.requests)

    @cached_property
    def priorities(self) -> Ints:
        return np.array([request.priority for request in self.requests], dtype=np.int64)


@dataclass(frozen=True, eq=False)
class _BurstDraft:
    burst: _Burst
    hardness: Floats  # [asks]
    plan: list[Planned]
    after: Nodes

    @cached_property
    def placed(self) -> Ints:
        """[asks]"""
        return np.array([each.counts.sum() for each in sorted(self.plan, key=lambda each: each.index)])

    @cached_property
    def placed_by_priority(self) -> list[float]:
        rank = np.unique(-self.burst.priorities, return_inverse=True)[1]
        return list(np.bincount(rank, self.placed))

    @cached_property
    def points(self) -> float:
        """The mean over the asks of their own objectives' measures."""
        objectives, usable = self.burst.objectives, self.burst.usable
        total = sum(
            requests * objective.points(self.after, usable) for objective, requests in objectives.items()
        )
        return total / objectives.total() + crowding_points(
            self.after, (request.costs for request in self.burst.requests)
        )

    @cached_property
    def flaws(self) -> float:
        lost = np.mean([_lost_out_of_turn(self, disorder) for disorder in _DISORDERS])
        return self.points + _POINTS_PER_PERCENT_LOST * 100 * float(lost) / max(int(self.placed.sum()), 1)

    def beats(self, other: _BurstDraft) -> bool:
        if self.placed_by_priority != other.placed_by_priority:
            return self.placed_by_priority > other.placed_by_priority
        # The first test is implied by the second, and spares most drafts its cost.
        return self.points < other.flaws and self.flaws < other.flaws


def _search(burst: _Burst, progress: Progress, drafts: int) -> _BurstDraft:
    capacity = np.array([limit.sum() for limit in burst.limits])
    hardness = _COUNT_HARDNESS * np.log1p([request.count for request in burst.requests]) - np.log1p(capacity)
    best = _draft(burst, hardness, progress=progress)
    if len(burst.requests) < 2:
        return best
    decisions = len(burst.requests) * (1 + len(burst.nodes.cluster_of) // _NODES_PER_DECISION)
    rng = np.random.default_rng(0)
    for attempt in range(min(drafts, _MOST_DECISIONS // decisions)):
        neighbour = _neighbour(best, attempt, rng)
        if neighbour.beats(best):
            best = neighbour
    return best


def _neighbour(draft: _BurstDraft, attempt: int, rng: np.random.Generator) -> _BurstDraft:
    """Plans again in a slightly different order: to place more if some are missing, else to gain points."""
    burst = draft.burst
    hardness = draft.hardness + rng.normal(0, _HARDNESS_NOISE, len(burst.requests))
    crowded_out = draft.placed < burst.possible
    if crowded_out.any() and attempt % 4 != 3:
        hardness += crowded_out * rng.exponential(1, len(hardness))
        return _draft(burst, hardness, 10 ** rng.uniform(-2, 0), draft.plan if attempt % 2 else ())
    variants = {objective: objective.varied(rng) for objective in burst.objectives}
    return _draft(burst, hardness, 10 ** rng.uniform(-0.5, 0.5), draft.plan, variants)


def _draft(
    burst: _Burst,
    hardness: Floats,
    emphasis: float = 1,
    guess: Sequence[Planned] = (),
    variants: Mapping[Objective, Objective] | None = None,
    progress: Progress = unreported,
) -> _BurstDraft:
    """Chooses in turn. For balance, the asks still to come count as load where `guess` put them."""
    nodes, plan = burst.nodes, []
    to_come = {
        placement.index: _load(nodes, burst.requests[placement.index], placement) for placement in guess
    }
    expected = sum(to_come.values(), nodes.excess * 0)
    for index in behind_leaders(np.lexsort((-hardness, -burst.priorities)).tolist(), burst.leaders):
        request, expected = burst.requests[index], expected - to_come.get(index, 0)
        objective = objective_of(request.costs)
        costs = objective.steered(
            request.costs, emphasis, (variants[objective] if variants else objective).term
        )
        counts, per_node = choose_and_bind(
            nodes.with_excess(nodes.excess + expected), request, burst.table, costs
        )
        plan.append(Planned(index, counts, narrowed(per_node)))
        nodes = nodes.with_pods(request.replica, per_node)
        progress(len(plan), len(burst.requests))
    return _BurstDraft(burst, hardness, plan, nodes)


def _load(nodes: Nodes, request: PlacementRequest, placement: Planned) -> Floats:
    return totals(nodes, request.replica.size[:PODS] * placement.per_node)


def _lost_out_of_turn(draft: _BurstDraft, disorder: int) -> int:
    nodes, lost = draft.burst.nodes, 0
    turns = np.arange(len(draft.plan)) + np.random.default_rng(disorder).normal(0, disorder, len(draft.plan))
    for placement in (draft.plan[turn] for turn in np.argsort(turns)):
        replica = draft.burst.requests[placement.index].replica
        per_node = bind(nodes, replica, placement.counts)
        lost += int(placement.counts.sum() - per_node.sum())
        nodes = nodes.with_pods(replica, per_node)
    return lost


def _fingerprint(request: PlacementRequest) -> bytes:
    digest = sha256(f"{request.count} {request.whole} {request.priority}".encode())
    replica = request.replica
    use = () if replica.profile is None else (replica.profile.hourly,)
    for array in (replica.size, replica.node_limit, replica.resident, request.cap, *use):
        digest.update(b"none" if array is None else array.tobytes())
    return digest.digest()
