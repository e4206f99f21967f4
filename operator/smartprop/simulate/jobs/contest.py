"""Every strategy for Jobs by name, made ready for one scenario."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

from smartprop.scheduling.learning import training
from smartprop.scheduling.queue.choice import Picker, by_prices
from smartprop.scheduling.queue.durations import Durations, learn
from smartprop.scheduling.queue.order import Discipline
from smartprop.scheduling.request import PlacementRequest
from smartprop.simulate.jobs import network
from smartprop.simulate.jobs.baselines import BASELINES
from smartprop.simulate.jobs.player import QueuePlayer
from smartprop.simulate.jobs.replay import BatchScenario, BatchScore, Dispatcher, play, score

# The agent's table is trained on the latest Jobs of the history.
_MIX = 400


@dataclass(frozen=True, eq=False)
class BatchContest:
    scenario: BatchScenario
    seed: int

    def run(self, name: str) -> BatchScore:
        scenario, jobs = self.scenario, self.scenario.jobs
        if name == "agent-true-durations":
            jobs = {replace(job, expected=seconds): seconds for job, seconds in jobs.items()}
        dispatcher = BASELINES[name](scenario.nodes) if name in BASELINES else _OURS[name](self)
        return score(jobs, play(scenario.nodes, scenario.speeds, jobs, dispatcher))

    def queue(self, pick: Picker) -> Dispatcher:
        return QueuePlayer(self.scenario.speeds, self.durations, pick)

    @cached_property
    def durations(self) -> Durations:
        durations: Durations = {}
        for job, seconds in self.scenario.history.items():
            durations = learn(durations, job.family, seconds)
        return durations

    @cached_property
    def prices(self) -> Picker:
        mix = [
            PlacementRequest(job.replica, job.pods, whole=True) for job in list(self.scenario.history)[-_MIX:]
        ]
        return by_prices(training.train(self.scenario.nodes, mix, self.seed), self.scenario.speeds)

    @cached_property
    def network(self) -> Picker:
        return network.train_network(self.scenario, self.queue, self.seed).picker(self.scenario.speeds)


_OURS: dict[str, Callable[[BatchContest], Dispatcher]] = {
    "agent-no-durations": lambda contest: QueuePlayer(contest.scenario.speeds, None, contest.prices),
    "agent-true-durations": lambda contest: contest.queue(contest.prices),
    "agent-no-deadline": lambda contest: QueuePlayer(
        contest.scenario.speeds,
        contest.durations,
        contest.prices,
        Discipline(patience=math.inf, patience_if_wide=math.inf, deadline=math.inf),
    ),
    "network": lambda contest: contest.queue(contest.network),
    "agent": lambda contest: contest.queue(contest.prices),
}
NAMES = (*BASELINES, *_OURS)
