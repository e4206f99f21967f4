"""A small neural network that scores clusters for a Job, and its training by policy gradient."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

from smartprop.cluster.arrays import Floats
from smartprop.cluster.nodes import PODS, Nodes
from smartprop.scheduling.model.kube_scheduler import node_slots
from smartprop.scheduling.queue.choice import Picker
from smartprop.scheduling.queue.jobs import ASSUMED_SECONDS, Waiting
from smartprop.simulate.jobs.replay import BatchScenario, Dispatcher, JobRun, ScenarioJob, Trace, play

FEATURES, HIDDEN = 12, 16
ROUNDS, PLAYS_PER_ROUND, JOBS_PER_PLAY = 16, 3, 120
_STEP = 0.05


def features(nodes: Nodes, job: Waiting, allowed: list[int], speeds: Floats) -> Floats:
    """[allowed clusters, features]. None depends on the number of clusters or their order."""
    replica, pods = job.request.replica, max(job.request.count, 1)
    allocatable, free, asked = (
        nodes.per_cluster(np.delete(amounts, PODS, axis=0))[:, allowed]
        for amounts in (nodes.allocatable, nodes.free, replica.size + np.zeros_like(nodes.free))
    )
    size = nodes.per_cluster(np.ones(len(nodes.cluster_of)))[allowed]
    taken = asked / size * pods / np.maximum(allocatable, 1)
    left = free / np.maximum(allocatable, 1) - taken
    columns = (
        np.log2(speeds[allowed] / speeds[allowed].max()),
        left[0],
        left[1],
        left[2:].sum(axis=0),  # extended resources, such as GPUs
        (left[2:] * (taken[2:] == 0)).sum(axis=0),  # those that the Job does not use
        taken.max(axis=0),
        np.abs(taken[0] - taken[1]),
        pods / nodes.per_cluster(node_slots(nodes, replica))[allowed],
        nodes.per_cluster(nodes.requested[PODS] == 0)[allowed] / size,
        np.log10(allocatable[0].clip(1) / size / nodes.allocatable[0].mean().clip(1)),
        np.full(len(allowed), np.log10(max(job.expected or ASSUMED_SECONDS, 1) / ASSUMED_SECONDS)),
        np.ones(len(allowed)),
    )
    return np.stack(columns, axis=1)


@dataclass(frozen=True, eq=False)
class Network:
    """One hidden layer, applied to each cluster alone."""

    weights: Floats  # [features + 1, hidden]: the last row is the output layer

    @classmethod
    def untrained(cls, rng: np.random.Generator) -> Self:
        return cls(np.vstack([rng.normal(0, FEATURES**-0.5, (FEATURES, HIDDEN)), np.zeros(HIDDEN)]))

    def scores(self, rows: Floats) -> Floats:
        return np.asarray(np.tanh(rows @ self.weights[:-1]) @ self.weights[-1])

    def chances(self, rows: Floats) -> Floats:
        scores = self.scores(rows)
        odds = np.exp(scores - scores.max())
        return np.asarray(odds / odds.sum())

    def gradient(self, rows: Floats, taken: int) -> Floats:
        """Of the logarithm of the chance of the cluster taken."""
        hidden = np.tanh(rows @ self.weights[:-1])
        error = (np.arange(len(rows)) == taken) - self.chances(rows)
        return np.vstack([rows.T @ (np.outer(error, self.weights[-1]) * (1 - hidden**2)), error @ hidden])

    def picker(self, speeds: Floats) -> Picker:
        return lambda nodes, job, allowed: allowed[
            self.scores(features(nodes, job, allowed, speeds)).argmax()
        ]


def train_network(scenario: BatchScenario, queue: Callable[[Picker], Dispatcher], seed: int) -> Network:
    """REINFORCE with Adam. Each round plays one stretch of the history several times, drawing clusters by
    their scores, and moves toward the choices after which Jobs spent less time than in the other plays.
    """
    rng = np.random.default_rng(seed)
    network = Network.untrained(rng)
    history = sorted(scenario.history, key=lambda job: job.release)
    mean = square = np.zeros_like(network.weights)
    for step in range(1, ROUNDS + 1 if history else 0):
        first = rng.integers(max(len(history) - JOBS_PER_PLAY, 0) + 1)
        stretch = {job: scenario.history[job] for job in history[first : first + JOBS_PER_PLAY]}
        gradient = _improvement(network, scenario, stretch, queue, rng)
        mean, square = 0.9 * mean + 0.1 * gradient, 0.99 * square + 0.01 * gradient**2
        move = mean / (1 - 0.9**step) / (np.sqrt(square / (1 - 0.99**step)) + 1e-8)
        network = Network(network.weights + _STEP * move)
    return network


def _improvement(
    network: Network,
    scenario: BatchScenario,
    stretch: Trace,
    queue: Callable[[Picker], Dispatcher],
    rng: np.random.Generator,
) -> Floats:
    position = {job.name: index for index, job in enumerate(stretch)}
    gradients = np.zeros((PLAYS_PER_ROUND, len(stretch), *network.weights.shape))
    costs = np.zeros((PLAYS_PER_ROUND, len(stretch)))
    for attempt in range(PLAYS_PER_ROUND):

        def explore(nodes: Nodes, job: Waiting, allowed: list[int], attempt: int = attempt) -> int:
            rows = features(nodes, job, allowed, scenario.speeds)
            taken = int(rng.choice(len(allowed), p=network.chances(rows)))
            gradients[attempt, position[job.name]] = network.gradient(rows, taken)
            return allowed[taken]

        served = play(scenario.nodes, scenario.speeds, stretch, queue(explore))
        costs[attempt] = _costs_to_go(list(stretch), served)
    advantage = costs.mean(axis=0) - costs
    return np.tensordot(advantage / (advantage.std() + 1e-9), gradients, axes=2)


def _costs_to_go(jobs: list[ScenarioJob], served: dict[ScenarioJob, JobRun]) -> Floats:
    """For each Job, the weighted time from release to finish of it and of all released after it."""
    spent = [job.weight * (served[job].finished - job.release) if job in served else 0 for job in jobs]
    return np.cumsum(spent[::-1], dtype=np.float64)[::-1]
