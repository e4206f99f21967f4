"""Masked tabular Q-learning over after-states, with experience replay.

State    for each class of pod, how many more the nodes that its rules admit could hold
Action   a split of the arriving workload
Mask     no cluster gets more than its nodes hold or the policy allows
Reward   minus the pods left without a node; the penalties in costs.py join it when splits are compared
Update   an after-state moves to the next arrival's shortfall, plus the discounted value of the
         best split that the mask allows, whichever split exploration then takes
"""

from dataclasses import replace

import numpy as np

from smartprop.cluster.arrays import Floats, Ints
from smartprop.cluster.nodes import CPU, Nodes
from smartprop.scheduling.choice import choose_and_bind
from smartprop.scheduling.learning.classes import ruled_classes
from smartprop.scheduling.learning.mix import RuleSets
from smartprop.scheduling.mask import limits
from smartprop.scheduling.model.kube_scheduler import bind
from smartprop.scheduling.request import PlacementRequest
from smartprop.scheduling.scoring.costs import COSTS, Costs
from smartprop.scheduling.scoring.table import BUCKETS, Table, locate

DISCOUNT = 0.93
EXPLORATION = 0.02
# Leaving a workload short at all costs this many pods more.
SHORT_WORKLOAD = 2
# A rare class weighs more than its share: its slots are slow to come back, and a mix undercounts it.
_RARITY = 0.3
# Older rounds were played by a worse policy.
_KEPT_PER_ROUND = 0.8
_USUAL_PRICE_WEIGHT = 0.5
_SWEEPS = 120


class Learner:
    """Call `act` for each arrival, and `replay` now and then to update `table`."""

    def __init__(
        self,
        nodes: Nodes,
        requests: Floats,
        counts: Ints,
        costs: Costs = COSTS,
        rule_sets: RuleSets | None = None,
    ) -> None:
        """`requests`, [resources, workloads], `counts` and `rule_sets` are the mix."""
        rules_of = rule_sets.of_workload if rule_sets else np.zeros_like(counts)
        classes, self._shares, sets = ruled_classes(requests, rules_of)
        values = np.zeros((len(self._shares), len(BUCKETS)))
        cpu = max(float(nodes.allocatable[CPU].sum()), 1)
        self.table = Table(nodes.resources, classes, values, values[:, 0], cpu, float(counts.mean()))
        if rule_sets and sets.any():
            rules = tuple(rule_sets.rules[index] for index in sets)
            self.table = replace(self.table, rules=rules, admitted=rule_sets.admitted[sets])
        self._costs = costs
        self._shortfall = _expected_shortfall(self._shares, counts)
        self.start_from(nodes)
        self._recent: list[tuple[Floats, Floats, Floats]] = []
        # [classes, bucket of an after-state, bucket]: where the next arrival found it, and best left it.
        self._found = np.zeros((*values.shape, len(BUCKETS)))
        self._left = np.zeros_like(self._found)

    def start_from(self, nodes: Nodes) -> None:
        """Begins an episode: the next arrival follows this state."""
        self._after = self.table.capacity(nodes)

    def act(self, nodes: Nodes, request: PlacementRequest, rng: np.random.Generator) -> Ints:
        """Places one arrival, and remembers the step. Returns replicas per node."""
        greedy, per_node = choose_and_bind(nodes, request, self.table, self._costs)
        best = self.table.capacity(nodes.with_pods(request.replica, per_node))
        self._recent.append((self._after, self.table.capacity(nodes), best))
        self._after = best
        if rng.random() < EXPLORATION:
            limit = limits(nodes, request)
            split = rng.multivariate_hypergeometric(np.minimum(limit, request.count), int(greedy.sum()))
            per_node = bind(nodes, request.replica, split)
            self._after = self.table.capacity(nodes.with_pods(request.replica, per_node))
        return per_node

    def replay(self) -> None:
        """Applies the update to every remembered step at once, again and again until the table settles."""
        self._remember()
        # One imagined visit that stays put gives a value to buckets that were never reached.
        stay = np.eye(len(BUCKETS))
        visits = self._left.sum(axis=2)
        found, left = ((steps + stay) / (visits[..., None] + 1) for steps in (self._found, self._left))
        shortfall = np.einsum("cab,cb->ca", found, self._shortfall)
        values = self.table.values
        for _ in range(_SWEEPS):
            values = shortfall + DISCOUNT * np.einsum("cab,cb->ca", left, values)
        # More capacity is never worse, whatever the noise says.
        table = replace(self.table, values=np.maximum.accumulate(values[:, ::-1], axis=1)[:, ::-1])
        self.table = replace(table, usual_prices=self._usual_prices(table, visits))

    def _remember(self) -> None:
        after, found, left = (
            _memberships(np.array(capacities)) for capacities in zip(*self._recent, strict=True)
        )
        self._found = _KEPT_PER_ROUND * self._found + np.einsum("tca,tcb->cab", after, found)
        self._left = _KEPT_PER_ROUND * self._left + np.einsum("tca,tcb->cab", after, left)
        self._recent.clear()

    def _usual_prices(self, table: Table, visits: Floats) -> Floats:
        slopes = table.slopes(BUCKETS[:, None]).T
        mean = np.average(np.maximum(slopes, 0), axis=1, weights=visits)
        # The root lifts classes that were short only now and then, which a brief training underrates.
        return np.asarray(_USUAL_PRICE_WEIGHT * np.sqrt(self._shares * mean))


def _expected_shortfall(shares: Floats, counts: Ints) -> Floats:
    """[classes, buckets]: minus the reward, averaged over the mix so that each step teaches every class."""
    missing = np.maximum(counts[:, None] - BUCKETS, 0)
    weights = shares * (shares * len(shares)) ** -_RARITY
    return np.outer(weights, (missing + SHORT_WORKLOAD * (missing > 0)).mean(axis=0))


def _memberships(capacity: Floats) -> Floats:
    """Adds an axis of buckets, over which each capacity is shared."""
    column, beyond = locate(capacity)
    return np.asarray(np.maximum(1 - np.abs((column + beyond)[..., None] - np.arange(len(BUCKETS))), 0))
