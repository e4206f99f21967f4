"""How soon a mixed CPU-, memory- and I/O-bound batch finishes in the contention model.

    python -m benchmarks.profiles_batch

Seeds below 1000 were used for tuning. docs/benchmarks.md has the method.
"""

import argparse
from dataclasses import replace

import numpy as np

from benchmarks.contention import finish_times
from benchmarks.profiles_google import with_usage
from smartprop.cluster.nodes import BASE_RESOURCES, Nodes, ReplicaRequirements
from smartprop.cluster.usage.hourly import Profile
from smartprop.planner.observe.assumed import Arrival
from smartprop.planner.observe.fleet.profiles import BANDWIDTHS
from smartprop.planner.place.release import turns_to_release
from smartprop.scheduling.burst import plan_burst
from smartprop.scheduling.learning.training import train
from smartprop.scheduling.model.kube_scheduler import bind
from smartprop.scheduling.request import PlacementRequest
from smartprop.scheduling.scoring.costs import COSTS
from smartprop.scheduling.scoring.crowding import Crowding
from smartprop.simulate.karmada import estimator

CLUSTERS, LOAD = 6, 0.7
NODE, REQUEST = np.array([8000, 32 * 2**30, 110.0]), np.array([1000, 4 * 2**30, 1.0])
CAPACITY = np.array([*NODE[:2], *BANDWIDTHS.values()])
# A pod requests an eighth of a node. These are its uses as shares of a node, before 20% of noise.
BOUND_BY, OTHERWISE = 0.35, 0.04
# The error of a declared profile, as the standard deviation of its logarithm.
ERROR = 0.2


def draw_fleet(rng):
    cluster_of = np.repeat(np.arange(CLUSTERS), rng.integers(3, 9, CLUSTERS))
    allocatable = np.outer(NODE, np.ones(len(cluster_of)))
    names = tuple(f"member{number + 1}" for number in range(CLUSTERS))
    return Nodes(names, BASE_RESOURCES, cluster_of, allocatable, 0 * allocatable, np.zeros((2, CLUSTERS)))


def draw_batch(rng, nodes, whole):
    """Asks with profiles, each one's true use, and each one's minutes of work."""
    requests, uses = [], []
    while sum(request.count for request in requests) < LOAD * len(nodes.cluster_of) * NODE[0] / REQUEST[0]:
        shares = np.where(np.arange(4) == len(requests) % 4, BOUND_BY, OTHERWISE)
        uses.append(CAPACITY * shares * rng.lognormal(0, 0.2, 4))
        declared = np.outer(uses[-1] * rng.lognormal(0, ERROR, 4), np.ones(24)).astype(np.float32)
        requests.append(
            PlacementRequest(
                ReplicaRequirements(REQUEST[:, None], profile=Profile(declared)),
                int(rng.integers(2, 9)),
                whole=whole,
            )
        )
    order = rng.permutation(len(requests))
    return [requests[index] for index in order], np.array(uses)[order], rng.uniform(50, 70, len(requests))


def plain(request):
    return replace(request, replica=replace(request.replica, profile=None))


def by_estimator(nodes, requests):
    for index, request in enumerate(requests):
        counts = estimator(nodes, request.replica, request.count, str(index))
        nodes = nodes.with_pods(request.replica, bind(nodes, request.replica, counts))
        yield index, counts


def by_agent(nodes, requests, table):
    return [(placement.index, placement.counts) for placement in plan_burst(nodes, requests, table)]


def as_released(nodes, requests, table, rng):
    """The operator's turns. Within a turn, members bind the workloads in a random order."""
    left = list(range(len(requests)))
    while left:
        plan = plan_burst(nodes, [requests[index] for index in left], table)
        arrivals = [Arrival(requests[left[each.index]].replica, each.counts, each.per_node) for each in plan]
        released = turns_to_release([], arrivals, [requests[left[each.index]] for each in plan], nodes)
        turn = [(left[plan[place].index], plan[place].counts) for place in sorted(released)]
        for index, counts in out_of_turn(turn, 1e6, rng):
            nodes = nodes.with_pods(requests[index].replica, bind(nodes, requests[index].replica, counts))
            left.remove(index)
            yield index, counts


def out_of_turn(plan, disorder, rng):
    """The same splits, when members do not bind the workloads in the planned order."""
    return [plan[turn] for turn in np.argsort(np.arange(len(plan)) + rng.normal(0, disorder, len(plan)))]


def minutes(nodes, requests, uses, work, plan):
    """When the last job ends, and when the average one does."""
    job, node = [], []
    for index, counts in plan:
        per_node = bind(nodes, requests[index].replica, counts)
        assert per_node.sum() == requests[index].count, "every pod must start for times to be comparable"
        nodes = nodes.with_pods(requests[index].replica, per_node)
        job += [index] * requests[index].count
        node += np.repeat(np.arange(len(per_node)), per_node).tolist()
    job, capacity = np.array(job), np.outer(CAPACITY, np.ones(len(nodes.cluster_of)))
    ends = finish_times(work[job], uses[job].T, np.array(node), capacity)
    return ends.max(), np.mean([ends[job == index].max() for index in range(len(requests))])


def compare(seed, whole, term=None):
    rng = np.random.default_rng(seed)
    nodes = draw_fleet(rng)
    requests, uses, work = draw_batch(rng, nodes, whole)
    unprofiled = [plain(request) for request in requests]
    table = train(nodes, unprofiled, seed)
    priced = [replace(request, costs={**COSTS, term or Crowding(): 1}) for request in requests]
    profiled = by_agent(with_usage(nodes, CAPACITY[2:]), priced, table)
    plans = {
        "no profiles": by_agent(nodes, unprofiled, table),
        "profiles, bound in the planned order": profiled,
        "profiles, all at once in random order": out_of_turn(profiled, 1e6, rng),
    }
    if not whole:
        plans["profiles, released in turns"] = list(
            as_released(with_usage(nodes, CAPACITY[2:]), priced, table, rng)
        )
        plans["karmada-estimator"] = list(by_estimator(nodes, requests))
    return {name: minutes(nodes, requests, uses, work, plan) for name, plan in plans.items()}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--seeds", type=int, nargs=2, default=(1000, 1012), metavar=("FIRST", "END"))
    seeds = range(*parser.parse_args().seeds)
    print("| Workloads | Strategy | Batch, minutes | Sooner by | Worst seed | Mean job, minutes |")
    print("|---" * 6 + "|")
    for whole, label in ((False, "divided"), (True, "whole")):
        runs = [compare(seed, whole) for seed in seeds]
        baseline = np.array([run["no profiles"][0] for run in runs])
        for name in runs[0]:
            last, mean = np.array([run[name] for run in runs]).T
            gains = f"{1 - last.mean() / baseline.mean():.0%} | {(1 - last / baseline).min():.0%}"
            print(f"| {label} | {name} | {last.mean():.0f} | {gains} | {mean.mean():.0f} |", flush=True)


if __name__ == "__main__":
    main()
