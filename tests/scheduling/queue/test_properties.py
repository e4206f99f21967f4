"""Random fleets under a stream of small Jobs that never ends, with a scheduler that picks any node."""

from dataclasses import replace

import numpy as np
import pytest

from smartprop.scheduling.model.kube_scheduler import node_slots
from smartprop.scheduling.queue.capacity import nodes_of, per_node_of
from smartprop.scheduling.queue.dispatch import dispatch
from smartprop.scheduling.queue.jobs import Running, Start, Waiting
from smartprop.scheduling.queue.order import Discipline
from smartprop.scheduling.request import PlacementRequest
from smartprop.scheduling.scoring.table import Table
from tests.scheduling.builders import fleet, pod

PATIENCE, LONGEST, LARGE_JOBS = 10, 6, 2
SMALL = [pod(1000, 256), pod(500, 1024), pod(1500, 512)]
ESTIMATES = {
    "absent": lambda rng, seconds: None,
    "right": lambda rng, seconds: seconds,
    "too short": lambda rng, seconds: 1,
    "too long": lambda rng, seconds: 1000 * seconds,
    "erratic": lambda rng, seconds: rng.choice([None, 0, 3, 1e4, 1e9]),
}


class Stream:
    """Keeps more small Jobs waiting than the fleet can start."""

    def __init__(self, rng, estimate):
        self.rng, self.estimate = rng, estimate
        self.nodes = fleet({name: [(4000, 4096)] * rng.integers(1, 4) for name in "ab"[: rng.integers(1, 3)]})
        self.speeds = rng.choice([1.0, 2.0], len(self.nodes.clusters))
        self.waiting, self.running = {}, {}

    def submit(self, name, request, now):
        seconds = self.rng.integers(2, LONGEST + 1)
        self.waiting[Waiting(name, request, now, self.estimate(self.rng, seconds))] = seconds

    def step(self, now, priority):
        for job in [job for job, end in self.running.items() if end <= now]:
            del self.running[job]
            self.add(job.replica, -np.bincount(job.pods, minlength=len(self.nodes.cluster_of)))
        for number in range(len(self.waiting), 8):
            request = PlacementRequest(
                self.rng.choice(SMALL), int(self.rng.integers(1, 3)), priority=priority
            )
            self.submit(f"{now}-{number}", request, now)
        state = self.nodes, list(self.waiting), list(self.running), now, Table.empty(), self.speeds
        verdicts = dispatch(
            *state, Discipline(patience=PATIENCE, deadline=PATIENCE), lambda nodes, job, allowed: allowed[-1]
        )
        assert sorted(each.job.name for each in verdicts) == sorted(job.name for job in self.waiting)
        self.start([each for each in verdicts if isinstance(each, Start)], now)

    def start(self, starts, now):
        for each in starts:
            assert self.nodes.cluster_of[each.pods].tolist() == [each.cluster] * each.job.request.count
            self.add(each.job.request.replica, per_node_of(each.pods, self.nodes))
        for each in starts:
            replica, job = each.job.request.replica, each.job
            self.add(replica, -per_node_of(each.pods, self.nodes))
            free = nodes_of(node_slots(self.nodes, replica) * (self.nodes.cluster_of == each.cluster))
            pods = self.rng.choice(free, job.request.count, replace=False)
            self.add(replica, per_node_of(pods, self.nodes))
            self.running[Running(replica, pods, now, job.expected)] = now + self.waiting.pop(job)

    def add(self, replica, per_node):
        self.nodes = self.nodes.with_pods(replica, per_node)
        assert (self.nodes.requested <= self.nodes.allocatable).all(), "room was spent twice"


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("estimates", ESTIMATES)
def test_no_job_starves_and_no_room_is_spent_twice(estimates, seed):
    stream = Stream(np.random.default_rng([seed, len(estimates)]), ESTIMATES[estimates])
    whole_cluster = PlacementRequest(pod(4000, 256), int(np.bincount(stream.nodes.cluster_of).max()))
    stream.submit("impossible", replace(whole_cluster, count=99, priority=9), -PATIENCE)
    stream.step(0, priority=0)
    for number in range(LARGE_JOBS):
        stream.submit(f"large-{number}", whole_cluster, 0.5)
    ahead = [job for job in stream.waiting if job.name != "impossible"]
    # Once overdue, each waits at worst for the cluster to drain of the Jobs before it.
    for now in range(1, PATIENCE + (len(ahead) + 1) * LONGEST):
        stream.step(now, priority=seed % 2)
        if not stream.waiting.keys() & ahead:
            return
    pytest.fail(f"starved: {[job.name for job in ahead if job in stream.waiting]}")
