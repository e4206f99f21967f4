"""Writes scenarios of Jobs for `smartprop simulate`, from the Azure 2017 and Alibaba 2023 traces.

    python -m benchmarks.jobs_generate OUT

A scenario's history is the first half of a trace, and its Jobs are the second half. With --tuning both come
from the first half. The traces are read in place; docs/benchmarks.md credits them.
"""

import argparse
import json
from collections import defaultdict
from functools import cache
from itertools import product
from pathlib import Path

import numpy as np

from benchmarks.scenarios_generate import (
    DATA,
    MOST_REPLICAS,
    SIZE_FIELDS,
    alibaba_shapes,
    azure_flavours,
    capacity,
    pick,
    rows,
    size_of,
    vm_shapes,
)

CLUSTERS, SPEEDS = 4, (0.75, 1.0, 1.0, 1.25)
AZURE_SHARE = 0.15
AZURE_PRIORITIES = {1: 0.6, 2: 0.3, 4: 0.1}
ALIBABA_PRIORITIES = {"BE": 1, "Burstable": 2, "LS": 4, "Guaranteed": 4}
ALIBABA_BUSY_FROM = 10_000_000  # the four months before hold 1% of the pods
ALIBABA_DENSITY = 10  # brings the judged half to about the length of Azure's


def job(size, replicas, release, duration, family):
    sizes = dict(zip(SIZE_FIELDS, size, strict=True))
    return {**sizes, "replicas": replicas, "release": release, "duration": duration, "family": family}


@cache
def azure_lifetimes():
    """The mean of the lifetimes in each bin. The trace counts in steps of five minutes."""
    bins = defaultdict(list)
    for line in (DATA / "azure-2017/v1.interval_map.txt").read_text().splitlines():
        seconds, name = line.split()
        bins[f"U{name}"].append(max(int(seconds), 150))
    return {name: float(np.mean(seconds)) for name, seconds in bins.items()}


@cache
def azure_batches():
    """Each tenant's batch of equal VMs that all ended within the trace, with their mean lifetime."""
    files = ((DATA / "azure-2017" / name).read_text() for name in ("v1.dev.txt", "v1.dev.c2100000.txt"))
    jobs = []
    for flavours, lifetimes in zip(*(text.splitlines() for text in files), strict=True):
        (time, flavours), (_, lifetimes) = flavours.split(), lifetimes.split()
        for batch in zip(flavours.split("|"), lifetimes.split("|"), strict=True):
            groups = defaultdict(list)
            for flavour, lifetime in zip(*(part.split(",") for part in batch), strict=True):
                groups[flavour].append(azure_lifetimes().get(lifetime))
            for flavour, seconds in groups.items():
                if flavour and None not in seconds:
                    pods, size = min(len(seconds), MOST_REPLICAS), azure_flavours()[flavour]
                    jobs.append(job(size, pods, int(time), round(np.mean(seconds)), f"{flavour}x{pods}"))
    return jobs


def azure_jobs(rng):
    """A random share of the batches, each released at a random moment of its five minutes."""
    kept = [each for each in azure_batches() if rng.random() < AZURE_SHARE]
    priorities = rng.choice(list(AZURE_PRIORITIES), len(kept), p=list(AZURE_PRIORITIES.values()))
    return [
        each | {"release": each["release"] + int(rng.integers(300)), "priority": int(priority)}
        for each, priority in zip(kept, priorities, strict=True)
    ]


def alibaba_jobs(rng):
    """Each pod that ran and ended within the trace. A share of a GPU counts as a whole one."""
    pods = rows("alibaba-2023/openb_pod_list_default.csv")
    end, jobs = max(int(pod["deletion_time"]) for pod in pods), []
    for pod in pods:
        created, deleted = int(pod["creation_time"]), int(pod["deletion_time"])
        if pod["scheduled_time"] and created >= ALIBABA_BUSY_FROM and deleted < end:
            size = [int(pod[name]) for name in ("cpu_milli", "memory_mib", "num_gpu")]
            family = "-".join(map(str, [*size, pod["gpu_milli"], pod["qos"]]))
            ran = job(size, 1, created, deleted - int(pod["scheduled_time"]), family)
            jobs.append(ran | {"priority": ALIBABA_PRIORITIES[pod["qos"]]})
    return jobs


def dense_alibaba_jobs(rng):
    """The same pods with the same durations, arriving faster, so that 90% load is more than a few nodes."""
    return [each | {"release": each["release"] / ALIBABA_DENSITY} for each in alibaba_jobs(rng)]


TRACES = {
    "azure": (azure_jobs, vm_shapes),
    "alibaba": (alibaba_jobs, alibaba_shapes),
    "alibaba-dense": (dense_alibaba_jobs, alibaba_shapes),
}


def halves(jobs):
    """Split at the middle of the time. The earlier half keeps only the Jobs that had ended by then."""
    middle = (jobs[0]["release"] + jobs[-1]["release"]) / 2
    earlier = [each for each in jobs if each["release"] < middle]
    return (
        earlier,
        [each for each in earlier if each["release"] + each["duration"] <= middle],
        jobs[len(earlier) :],
    )


def mean_demand(jobs):
    """Of each resource, from the first release to the last, if no Job waited."""
    first, last = jobs[0]["release"], jobs[-1]["release"]
    work = (size_of(each) * each["replicas"] * min(each["duration"], last - each["release"]) for each in jobs)
    return sum(work) / (last - first)


def draw_fleet(rng, shapes, speeds, replica, load):
    """Clusters of one node shape each, grown a node at a time, until one stops within a point of the load."""
    while True:
        pools = [{"nodes": 1, **dict(zip(SIZE_FIELDS, pick(rng, shapes), strict=True))} for _ in speeds]
        node = np.array([size_of(pool) * speed for pool, speed in zip(pools, speeds, strict=True)])
        sizes = 1 + np.eye(len(pools), dtype=int)[rng.integers(len(pools), size=2000)].cumsum(axis=0)
        sizes = np.vstack([np.ones(len(pools), dtype=int), sizes])
        miss = np.abs((replica / np.maximum(sizes @ node, 1e-9)).max(axis=1) - load)
        if miss.min() <= 0.01:
            return [pool | {"nodes": int(n)} for pool, n in zip(pools, sizes[miss.argmin()], strict=True)]


def runs(job, pools):
    return any(capacity([pool], job) >= job["replicas"] for pool in pools)


def identity(pools, speeds):
    """Equal for fleets that differ only in their clusters' names."""
    return sorted((speed, *pool.values()) for pool, speed in zip(pools, speeds, strict=False))


def scenario(name, seed, options, used):
    """`used` gathers the fleets so far: a small one is easily drawn twice."""
    (draw_jobs, shapes), rng = TRACES[name], np.random.default_rng([seed, *name.encode()])
    earlier, history, jobs = halves(sorted(draw_jobs(rng), key=lambda each: each["release"]))
    if options.tuning:
        _, history, jobs = halves(earlier)
    speeds = [1.0] * CLUSTERS if options.equal_speeds else rng.permutation(SPEEDS).tolist()
    pools, replica = [], mean_demand(jobs)
    while not all(runs(each, pools) for each in jobs) or identity(pools, speeds) in used:
        pools = draw_fleet(rng, shapes(), speeds, replica, options.load)
    used.append(identity(pools, speeds))
    names = [f"member{number + 1}" for number in range(CLUSTERS)]
    return {
        "name": f"{name}-{seed}",
        "clusters": {cluster: [pool] for cluster, pool in zip(names, pools, strict=True)},
        "speeds": dict(zip(names, speeds, strict=True)),
        "history": [each for each in history if runs(each, pools)],
        "jobs": jobs,
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("out", type=Path, help="the folder to write to")
    parser.add_argument("--seeds", type=int, nargs=2, default=(300, 310), metavar=("FIRST", "END"))
    parser.add_argument("--load", type=float, default=0.9, help="of the scarcest resource")
    parser.add_argument("--equal-speeds", action="store_true")
    parser.add_argument("--tuning", action="store_true")
    options = parser.parse_args()
    options.out.mkdir(parents=True, exist_ok=True)
    used = []
    for name, seed in product(TRACES, range(*options.seeds)):
        (options.out / f"{name}-{seed}.json").write_text(json.dumps(scenario(name, seed, options, used)))


if __name__ == "__main__":
    main()
