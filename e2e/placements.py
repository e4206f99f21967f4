"""Gives a real kube-scheduler one workload at a time, and compares its nodes with the model's."""

import random
from collections import Counter
from dataclasses import replace

from e2e.testbed import Node, deployment, wait_for
from e2e.testbed.objects import job
from smartprop.cluster.scoring import STRATEGIES, Scheduler, Scoring
from smartprop.planner.indexer import Indexer
from smartprop.planner.observe.requirements import layout_of, requirements_of
from smartprop.planner.observe.workloads import WorkloadInfo
from smartprop.scheduling.model.accuracy import rightly_predicted
from smartprop.sources.member.objects import MEMBER_KINDS
from smartprop.workloads.registry import BY_KIND
from tests.fitting import member

SHAPES = (8, 32), (16, 32), (16, 64), (32, 128)


def mixed_nodes(draw, count, zones=0):
    def labels(number):
        return {"topology.kubernetes.io/zone": f"zone{number % zones}"} if zones else {}

    return [Node(*draw.choice(SHAPES), labels=labels(number)) for number in range(count)]


def some_workload(draw, name, jobs=0.0):
    """A Job by this chance."""
    cpu, pods = draw.choice([250, 500, 1000, 2000]), draw.choice([1, 2, 3, 5, 8, 13])
    if draw.random() < jobs:
        return job(name, pods, f"{cpu}m")
    return deployment(name, pods, f"{cpu}m", f"{cpu * draw.choice([1, 2, 4, 6])}Mi")


def read(api, kinds=MEMBER_KINDS):
    return member(
        item | {"kind": kind.name} for kind in kinds for item in api.request("GET", kind.path)["items"]
    )


def predictions(cluster, namespace, seed, *, nodes=12, workloads=20, zones=0, jobs=0.25):
    """The pods bound, and how many of their nodes the model predicted under each strategy."""
    draw, right, total = random.Random(seed), Counter(), 0
    cluster.set_nodes(mixed_nodes(draw, nodes, zones))
    for number in range(workloads):
        raw = some_workload(draw, f"app{number}", jobs)
        before = read(cluster.api)
        workload = BY_KIND[raw["kind"]].model_validate(cluster.api.create(raw, namespace), by_name=False)
        info = WorkloadInfo(workload, None, None, {}, [])
        layout = layout_of({cluster.name: before}, Indexer({info.ref: info}))
        bound = layout.per_node([(cluster.name, _nodes_given(cluster, workload))])
        for strategy in STRATEGIES:
            fleet = replace(layout.nodes, scoring=Scoring.of([Scheduler(strategy)]))
            right[strategy] += int(rightly_predicted(fleet, requirements_of(info, layout), bound).sum())
        total += int(bound.sum())
    return total, right


def _nodes_given(cluster, workload):
    def given():
        return Counter(pod.node for pod in cluster.pods(workload.namespace, workload.name) if pod.node)

    wait_for(lambda: given().total(), equals=workload.replicas)
    return given()
