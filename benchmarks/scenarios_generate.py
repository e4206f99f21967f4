"""Writes fresh scenarios for `smartprop simulate`, from public traces and from synthetic families.

    python -m benchmarks.scenarios_generate OUT --seeds 1000 1020

The agent was tuned on seeds below 1000 of edge, azure, alibaba-cpu and alibaba-gpu.
The traces are read in place; docs/benchmarks.md credits them.
"""

import argparse
import csv
import json
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from itertools import product
from pathlib import Path

import numpy as np

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
HISTORY, ADDS, MOST_REPLICAS = 400, 300, 40
SIZE_FIELDS = ("cpuMilli", "memoryMi", "gpu")


@dataclass(frozen=True)
class Family:
    shapes: Callable  # gives node shapes, (millicores, MiB, GPUs), repeated by frequency
    workload: Callable  # draws (replicas, millicores, MiB, GPUs)
    clusters: int
    cluster_size: tuple[int, int]
    load: float = 0.85


def pick(rng, options):
    return options[rng.integers(len(options))]


@cache
def rows(name):
    with (DATA / name).open(newline="") as file:
        return list(csv.DictReader(file))


def edge_shapes():
    sizes = [(2, 4), (4, 4), (4, 8), (4, 16), (8, 16), (8, 32), (8, 64), (16, 32)]
    return [(cores * 1000, gib * 1024, 0) for cores, gib in sizes]


def edge_workload(rng):
    cpu = rng.choice(
        [100, 250, 500, 1000, 1500, 2000, 3000, 4000], p=np.array([5, 10, 12, 10, 4, 4, 3, 2]) / 50
    )
    gib_per_core = rng.choice([0.5, 1, 2, 4, 8], p=[0.15, 0.25, 0.25, 0.2, 0.15])
    return rng.integers(2, 16), cpu, round(cpu * gib_per_core * 1.024), 0


def vm_shapes():
    """Common VM sizes, less what the system reserves."""
    sizes = product([4, 8, 16, 32], [2, 4, 8])
    return [(cores * 1000 - 200, (cores * ratio - 2) * 1024, 0) for cores, ratio in sizes]


@cache
def azure_flavours():
    flavours = {}
    for line in (DATA / "azure-2017/flav_map.txt").read_text().splitlines():
        cores, gib, letter = line.replace(",", " ").split()
        flavours[letter] = (int(cores) * 1000, round(float(gib) * 1024), 0)
    return flavours


@cache
def azure_batches():
    """Each tenant's batches of two or more equal VMs."""
    flavours = azure_flavours()
    lines = (DATA / "azure-2017/v1.dev.txt").read_text().splitlines()
    batches = [Counter(batch.split(",")) for line in lines for batch in line.partition(" ")[2].split("|")]
    return [(n, *flavours[kind]) for batch in batches for kind, n in batch.items() if kind and n > 1]


def alibaba_shapes():
    nodes = rows("alibaba-2023/openb_node_list_all_node.csv")
    return [(int(node["cpu_milli"]), int(node["memory_mib"]), int(node["gpu"])) for node in nodes]


@cache
def alibaba_apps():
    """The 2025 trace's replica groups: an app's instances of one role that were there at its start."""
    groups = {}
    for row in rows("alibaba-2025/disaggregated_DLRM_trace.csv"):
        if not row["creation_time"]:
            groups.setdefault((row["app_name"], row["role"]), []).append(row)
    apps = []
    for group in groups.values():
        cpu, gib, gpu = (float(group[0][f"{name}_request"]) for name in ("cpu", "memory", "gpu"))
        apps.append((len(group), round(cpu * 1000), round(gib * 1024), round(gpu)))
    return apps


def alibaba_workload(rng):
    pod = pick(rng, rows("alibaba-2023/openb_pod_list_default.csv"))
    return pick(rng, alibaba_apps())[0], int(pod["cpu_milli"]), int(pod["memory_mib"]), int(pod["num_gpu"])


def web_workload(rng):
    """Log-normal sizes, so that hardly two workloads are alike."""
    cpu = min(rng.lognormal(6.6, 1.1), 14000)
    return rng.geometric(0.12), round(cpu), round(min(cpu * rng.lognormal(1.1, 0.7), 56000)), 0


FAMILIES = {
    "edge": Family(edge_shapes, edge_workload, 5, (4, 16)),
    "azure": Family(vm_shapes, lambda rng: pick(rng, azure_batches()), 8, (6, 30)),
    "alibaba-cpu": Family(
        lambda: [shape for shape in alibaba_shapes() if not shape[2]],
        lambda rng: (*alibaba_workload(rng)[:3], 0),
        6,
        (15, 60),
    ),
    "alibaba-gpu": Family(alibaba_shapes, alibaba_workload, 6, (15, 60)),
    # Never used for tuning.
    "dlrm": Family(alibaba_shapes, lambda rng: pick(rng, alibaba_apps()), 10, (30, 90), load=0.75),
    "web": Family(vm_shapes, web_workload, 12, (3, 12), load=0.9),
}


def draw_cluster(rng, family, shapes):
    size = int(rng.integers(*family.cluster_size))
    first = round(size * rng.uniform(0.2, 0.8)) if rng.random() < 0.4 else size
    return [
        {"nodes": n, **dict(zip(SIZE_FIELDS, pick(rng, shapes), strict=True))}
        for n in (first, size - first)
        if n
    ]


def size_of(item):
    return np.array([item[field] for field in SIZE_FIELDS])


def capacity(pools, workload):
    asked = [field for field in SIZE_FIELDS if workload[field]]
    return sum(pool["nodes"] * min(pool[field] // workload[field] for field in asked) for pool in pools)


def draw_workloads(rng, family, pools, allowance):
    """Workloads that the empty fleet could run, or none if it suits too few of them."""
    workloads = []
    for _ in range(3 * (HISTORY + ADDS)):
        replicas, *size = map(int, family.workload(rng))
        workload = {"replicas": min(replicas, MOST_REPLICAS), **dict(zip(SIZE_FIELDS, size, strict=True))}
        if (
            capacity(pools, workload) >= workload["replicas"]
            and (size_of(workload) * workload["replicas"] <= allowance).all()
        ):
            workloads.append(workload)
        if len(workloads) == HISTORY + ADDS:
            return workloads
    return []


def draw_events(rng, workloads, allowance):
    """Adds, with random removals before each that would take the offered load past the allowance."""
    events, live = [], {}
    for number, workload in enumerate(workloads):
        load = size_of(workload) * workload["replicas"]
        while (sum(live.values()) + load > allowance).any():
            events.append({"remove": pick(rng, list(live))})
            del live[events[-1]["remove"]]
        live[f"w{number}"] = load
        events.append({"add": f"w{number}", **workload})
    return events


def scenario(name, seed):
    family, rng = FAMILIES[name], np.random.default_rng([seed, *name.encode()])
    shapes, workloads = family.shapes(), []
    while not workloads:
        clusters = {f"member{n + 1}": draw_cluster(rng, family, shapes) for n in range(family.clusters)}
        pools = [pool for cluster in clusters.values() for pool in cluster]
        allowance = family.load * sum(size_of(pool) * pool["nodes"] for pool in pools)
        workloads = draw_workloads(rng, family, pools, allowance)
    events = draw_events(rng, workloads[HISTORY:], allowance)
    return {"name": f"{name}-{seed}", "clusters": clusters, "history": workloads[:HISTORY], "events": events}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("out", type=Path, help="the folder to write to")
    parser.add_argument("--seeds", type=int, nargs=2, default=(1000, 1020), metavar=("FIRST", "END"))
    parser.add_argument("--families", nargs="+", choices=FAMILIES, default=list(FAMILIES))
    args = parser.parse_args()
    args.out.mkdir(parents=True, exist_ok=True)
    for name, seed in product(args.families, range(*args.seeds)):
        (args.out / f"{name}-{seed}.json").write_text(json.dumps(scenario(name, seed)))


if __name__ == "__main__":
    main()
