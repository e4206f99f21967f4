"""Overloaded node-time when workloads use what jobs of Google's 2011 trace used.

    python -m benchmarks.profiles_google

Days 6 to 10 are judged, each with profiles learned from the days before it. `--tuning` judges days 3 to 5
on other fleets, and is all that the weights were tuned on. docs/benchmarks.md has the method and the credit.
"""

import argparse
import json
import tarfile
import tempfile
from collections import defaultdict
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np

from benchmarks.scenarios_generate import DATA, scenario
from smartprop.cluster.load import totals
from smartprop.cluster.usage.forecast import forecast
from smartprop.cluster.usage.hourly import Profile, Summed, Usage
from smartprop.scheduling.choice import choose
from smartprop.scheduling.model.kube_scheduler import bind
from smartprop.scheduling.request import PlacementRequest
from smartprop.scheduling.scoring.costs import COSTS
from smartprop.scheduling.scoring.crowding import Crowding
from smartprop.simulate.contest import Contest
from smartprop.simulate.karmada import estimator
from smartprop.simulate.replay import Removal, replay
from smartprop.simulate.scenarios import read_scenario

DAYS, SAMPLES, KEPT_DAYS = 10, 288, 7
FAMILIES = ("edge", "azure", "web")
PROFILED = ("profiles", "profiles, same workloads", "neighbours' profiles only")
BASELINES = ("karmada-estimator", "no profiles", "ceiling on requests")


@cache
def traces():
    """[jobs that have all ten days, CPU and memory, days, five-minute samples]"""
    jobs = defaultdict(dict)
    with tarfile.open(DATA / "google-2011-usage/GCD_VMs.tar.gz") as archive:
        for entry in filter(tarfile.TarInfo.isfile, archive):
            job, day = entry.name.split("_")[-2:]
            jobs[job][int(day)] = np.loadtxt(archive.extractfile(entry))
    whole = [[days[day] for day in sorted(days)] for _, days in sorted(jobs.items()) if len(days) == DAYS]
    return np.array(whole).transpose(0, 3, 1, 2)


def guessed(rng):
    """Requests are right on average over all jobs, and say nothing about any one."""
    return traces() / traces()[:, :, :2].mean(axis=(0, 2, 3), keepdims=True)


def right_sized(rng):
    """Each job's request is its own mean over the first two days."""
    return traces() / traces()[:, :, :2].mean(axis=(2, 3), keepdims=True)


def erratic(rng):
    """Right-sized, and only the half of the jobs whose first five days resemble each other least."""
    cpu = traces()[:, 0, :5]
    likeness = np.array([np.diagonal(np.corrcoef(days), 1).mean() for days in cpu])
    return right_sized(rng)[likeness < np.median(likeness)]


def unrelated(rng):
    """Each day is another job's, from another time of day, so history predicts nothing at all."""
    use = guessed(rng)
    days = [np.roll(rng.permutation(use[:, :, day]), rng.integers(SAMPLES), axis=-1) for day in range(DAYS)]
    return np.stack(days, axis=2)


# How use relates to requests, and mean use as a share of them.
CASES = {
    "guessed, 80%": (guessed, 0.8),
    "unrelated, 80%": (unrelated, 0.8),
    "erratic, 100%": (erratic, 1.0),
    "right-sized, 100%": (right_sized, 1.0),
    "guessed, 60%": (guessed, 0.6),
    "guessed, 100%": (guessed, 1.0),
}
DETAILED = ("guessed, 80%", "right-sized, 100%")


@cache
def contest(family, seed):
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder) / "scenario.json"
        file.write_text(json.dumps(scenario(family, seed)))
        return Contest(read_scenario(file), seed)


@cache
def refused(contest):
    """The workloads that karmada-estimator turns away whole, and so never has to carry."""
    nodes, events = contest.scenario.nodes, contest.scenario.events
    adds = [event.name for event in events if not isinstance(event, Removal)]
    return {name for name, left in zip(adds, replay(nodes, events, estimator), strict=True) if left.unplaced}


@dataclass
class Running:
    replica: object
    use: np.ndarray  # [CPU and memory, samples of all days], of one replica
    per_node: np.ndarray


class Run:
    """One strategy on one fleet. The burst fills it at the start, and the other adds are evenly spaced."""

    def __init__(self, contest, strategy, days, term):
        self.contest, self.strategy, self.days, self.term = contest, strategy, days, term
        self.nodes, self.running = contest.scenario.nodes, {}
        self.now, self.overloaded, self.placed = days.start * SAMPLES, 0, 0
        if strategy in ("ceiling on requests", *PROFILED):
            self.nodes = with_usage(self.nodes)

    def play(self, shares, rng):
        """The percentages of node-time overloaded, and of pods placed."""
        events = self.contest.scenario.events
        adds = [event for event in events if not isinstance(event, Removal)]
        later = len(adds) - len(self.contest.scenario.burst)
        ends = np.linspace(self.now, self.days.stop * SAMPLES, later + 2).astype(int)[1:]
        ends = iter([self.now] * (len(adds) - later - 1) + ends.tolist())
        for event in events:
            if isinstance(event, Removal):
                gone = self.running.pop(event.name)
                self.nodes = self.nodes.with_pods(gone.replica, -gone.per_node)
            else:
                self.add(event, event.replica.size[:2] * rng.choice(shares).reshape(2, -1))
                self.run_until(next(ends))
        node_time = len(self.days) * SAMPLES * len(self.nodes.cluster_of)
        return 100 * self.overloaded / node_time, 100 * self.placed / sum(add.replicas for add in adds)

    def add(self, workload, use):
        replica = self.profiled(workload.replica, use)
        per_node = bind(self.nodes, replica, self.split(workload, replica))
        self.running[workload.name] = Running(replica, use, per_node)
        self.nodes = self.nodes.with_pods(replica, per_node)
        self.placed += per_node.sum()

    def split(self, workload, replica):
        if self.strategy == "karmada-estimator":
            return estimator(self.nodes, replica, workload.replicas, workload.name)
        if self.strategy == "profiles, same workloads" and workload.name in refused(self.contest):
            return np.zeros(len(self.nodes.clusters), int)
        # Like the operator, every agent sees each cluster's latest measured use.
        measured = totals(self.nodes, self.use(self.now - 1, self.now)[..., 0] - self.nodes.requested[:2])
        known = workload.replica if self.strategy == "neighbours' profiles only" else replica
        request = PlacementRequest(known, workload.replicas, costs={**COSTS, self.term: 1})
        return choose(replace(self.nodes, excess=np.maximum(measured, 0)), request, self.contest.tables[-1])

    def run_until(self, end):
        if end == self.now:
            return
        self.overloaded += (self.use(self.now, end) > self.nodes.allocatable[:2, :, None]).any(axis=0).sum()
        new_day, self.now = end // SAMPLES > self.now // SAMPLES, end
        if new_day:
            self.learn()

    def use(self, start, end):
        """[CPU and memory, nodes, samples]"""
        if not self.running:
            return np.zeros((2, len(self.nodes.cluster_of), end - start))
        pods = np.array([item.per_node for item in self.running.values()], float)
        return pods.T @ np.array([item.use[:, start:end] for item in self.running.values()]).swapaxes(0, 1)

    def learn(self):
        if self.strategy not in PROFILED:
            return
        self.nodes = with_usage(self.contest.scenario.nodes)
        for item in self.running.values():
            item.replica = self.profiled(item.replica, item.use)
            self.nodes = self.nodes.with_pods(item.replica, item.per_node)

    def profiled(self, replica, use):
        """From the hourly means of whole days that are over."""
        if self.strategy not in PROFILED:
            return replica
        today = self.now // SAMPLES
        past = use[:, max(today - KEPT_DAYS, 0) * SAMPLES : today * SAMPLES].reshape(2, -1, 12).mean(axis=2)
        return replace(replica, profile=Profile(forecast(np.vstack([past, past * np.nan]), 0)))


def with_usage(nodes, bandwidth=(1, 1)):
    count, per_cluster = len(nodes.cluster_of), np.outer(bandwidth, np.ones(len(nodes.clusters)))
    return replace(nodes, usage=Usage.of(per_cluster, Summed(np.zeros((count, 4, 24), np.float32)), count))


def measure(case, strategy, seeds, days, term=None):
    """[fleets, overloaded and placed]"""
    relate, share = CASES[case]
    results = []
    for family in FAMILIES:
        for seed in seeds:
            rng = np.random.default_rng(seed)
            run = Run(contest(family, seed), strategy, days, term or Crowding())
            results.append(run.play(share * relate(rng), rng))
    return np.array(results)


def ratio(ours, theirs):
    """Of overloaded node-time, with a 90% interval from resampling the fleets."""
    drawn = np.random.default_rng(0).integers(len(ours), size=(2000, len(ours)))
    low, high = np.percentile(ours[drawn, 0].sum(axis=1) / theirs[drawn, 0].sum(axis=1), [5, 95])
    return f"{ours[:, 0].sum() / theirs[:, 0].sum():.2f} ({low:.2f} to {high:.2f})"


def print_rows(case, seeds, days):
    names = (*BASELINES, *(PROFILED if case in DETAILED else PROFILED[:1]))
    runs = {name: measure(case, name, seeds, days) for name in names}
    for name, run in runs.items():
        ratios = [ratio(run, runs[baseline]) if name in PROFILED else "" for baseline in BASELINES]
        overloaded, placed = run.mean(axis=0)
        print(f"| {case} | {name} | {overloaded:.2f} | {placed:.1f} |", " | ".join(ratios), "|", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--tuning", action="store_true")
    parser.add_argument("--fleets", type=int, default=4, help="of each family")
    parser.add_argument("--cases", nargs="+", choices=CASES, default=list(CASES), metavar="CASE")
    args = parser.parse_args()
    first, days = (0, range(2, 5)) if args.tuning else (2000, range(5, DAYS))
    print("| Case | Strategy | Overloaded % | Placed % | To", " | To ".join(BASELINES), "|")
    print("|---" * (4 + len(BASELINES)) + "|")
    for case in args.cases:
        print_rows(case, range(first, first + args.fleets), days)


if __name__ == "__main__":
    main()
