"""Fleets with labelled nodes, and the pods that select them."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from benchmarks.scenarios_generate import pick, rows
from smartprop.cluster.layout import Layout
from smartprop.cluster.members import Member, Node
from smartprop.workloads.pod.spec import PodSpec

GPU, MODEL = "nvidia.com/gpu", "gpu-model"
CLUSTERS, POOL_SIZE = 12, 64

# Each label's values, commonest first. None is a node without the label.
LABELS = {
    "zone": ["a", "b", "c", "d"],
    "arch": ["amd64", "arm64"],
    "disk": ["ssd", "hdd", "nvme"],
    "family": ["general", "compute", "memory", "storage", "burst"],
    "accelerator": [None, "t4", "a10", "v100", "a100"],
    "generation": ["5", "6", "4", "7", "3"],
    "spot": [None, "true"],
    "compliance": [None, "pci", "hipaa"],
}
CATALOGUE, WORKLOADS = 2000, 6000


@dataclass(frozen=True)
class Fleet:
    members: dict[str, Member]
    # In order of arrival: a pod and its replicas.
    workloads: list[tuple[PodSpec, int]]

    @cached_property
    def visible(self):
        return Layout(self.members, [GPU])


def pod_spec(requests, expressions):
    terms = {"nodeSelectorTerms": [{"matchExpressions": expressions}]}
    affinity = {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": terms}}
    spec = {"containers": [{"resources": {"requests": requests}}]}
    return PodSpec.model_validate(spec | ({"affinity": affinity} if expressions else {}))


def alibaba(seed):
    """The trace has no clusters, so nodes of one shape form pools, which are dealt out at random."""
    shapes = defaultdict(list)
    for row in rows("alibaba-2023/openb_node_list_all_node.csv"):
        shapes[row["cpu_milli"], row["memory_mib"], row["gpu"], row["model"]].append(alibaba_node(row))
    pools = [
        nodes[at : at + POOL_SIZE] for nodes in shapes.values() for at in range(0, len(nodes), POOL_SIZE)
    ]
    hands = np.array_split(np.random.default_rng(seed).permutation(len(pools)), CLUSTERS)
    members = {
        f"member{number:02}": Member(nodes=[node for index in hand for node in pools[index]])
        for number, hand in enumerate(hands)
    }
    pods = sorted(
        rows("alibaba-2023/openb_pod_list_gpuspec33.csv"), key=lambda row: int(row["creation_time"])
    )
    return Fleet(members, [(alibaba_pod(row), 1) for row in pods])


def alibaba_node(row):
    size = {"cpu": int(row["cpu_milli"]), "memory": int(row["memory_mib"]) * 2**20, GPU: int(row["gpu"])}
    return Node(row["sn"], size | {"pods": 110}, labels={MODEL: row["model"]} if row["model"] else {})


def alibaba_pod(row):
    """A share of a GPU takes a whole one, as in Kubernetes."""
    requests = {"cpu": f"{row['cpu_milli']}m", "memory": f"{row['memory_mib']}Mi", GPU: row["num_gpu"]}
    models = {"key": MODEL, "operator": "In", "values": row["gpu_spec"].split("|")}
    return pod_spec(requests, [models] if row["gpu_spec"] else [])


def generated(seed):
    """Clusters of one to five pools. Workloads draw from a catalogue of constraints by Zipf's law."""
    rng = np.random.default_rng(seed)
    members = {
        f"member{number:02}": Member(nodes=[draw_pool(rng, pool) for pool in range(rng.integers(1, 6))])
        for number in range(CLUSTERS)
    }
    layout, catalogue = Layout(members, []), []
    while len(catalogue) < CATALOGUE:
        keys = rng.choice(list(LABELS), rng.integers(2, 5), replace=False)
        pod = pod_spec({"cpu": 1}, [draw_expression(rng, str(key)) for key in keys])
        # People ask for nodes that exist somewhere.
        if layout.admitted(pod).any():
            catalogue.append(pod)
    drawn = rng.choice(CATALOGUE, WORKLOADS, p=zipf(CATALOGUE))
    return Fleet(members, [(catalogue[index], int(rng.geometric(0.2))) for index in drawn])


def zipf(count):
    weights = 1 / np.arange(1, count + 1)
    return weights / weights.sum()


def draw_pool(rng, number):
    """One large node stands for the pool."""
    labels = {key: values[rng.choice(len(values), p=zipf(len(values)))] for key, values in LABELS.items()}
    size = {"cpu": 256_000, "memory": 2**40, "pods": 256}
    return Node(f"pool{number}", size, labels={key: value for key, value in labels.items() if value})


def draw_expression(rng, key):
    values = [value for value in LABELS[key] if value]
    operators = ["In", "In", "In", "NotIn"]
    operators += ["Exists", "DoesNotExist"] * (None in LABELS[key]) + ["Gt", "Lt"] * 2 * (key == "generation")
    operator = pick(rng, operators)
    most = {"In": 3, "NotIn": 2, "Gt": 1, "Lt": 1}.get(operator)
    count = rng.integers(1, min(most, max(len(values) - 1, 1)) + 1) if most else 0
    return {"key": key, "operator": operator, "values": rng.choice(values, count, replace=False).tolist()}
