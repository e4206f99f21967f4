import random
from dataclasses import replace
from datetime import UTC, datetime

import numpy as np
import pytest

from smartprop.cli.checks.members import check_member
from smartprop.cli.checks.scheduler import check_scheduler
from smartprop.cluster.clusters import ready_cluster
from smartprop.cluster.members import Member, Node
from smartprop.cluster.scoring import ANNOTATION, STRATEGIES, Scheduler, Scoring
from smartprop.cluster.snapshot import Snapshot
from smartprop.scheduling.model.kube_scheduler import bind
from smartprop.sources.readings import Readings
from tests.controller.fake_member import node, pod
from tests.fitting import member, workload
from tests.scheduling import builders

CORES = [8, 16, 32] * 6


def history(strategy, arrivals=150, seed=0):
    """What is left after workloads have come and gone. Without a strategy, nodes are picked at random."""
    draw, running = random.Random(seed), []
    nodes = builders.fleet({"a": [(1000 * cores, 4096 * cores) for cores in CORES]})
    nodes = replace(nodes, scoring=Scoring.of([Scheduler(strategy)]))
    for number in range(arrivals):
        if len(running) == 35:
            _, replica, bound = running.pop(draw.randrange(35))
            nodes = nodes.with_pods(replica, -bound)
        cpu, count = draw.choice([500, 1000, 2000]), draw.randint(1, 5)
        replica = builders.pod(cpu, cpu * draw.choice([1, 2, 4, 8]))
        by_chance = np.bincount(draw.sample(range(len(CORES)), count), minlength=len(CORES))
        running.append((number, replica, bind(nodes, replica, np.array([count])) if strategy else by_chance))
        nodes = nodes.with_pods(*running[-1][1:])
    objects, workloads = (
        [node(f"n{at:02}", cores, f"{4 * cores}Gi") | {"kind": "Node"} for at, cores in enumerate(CORES)],
        [],
    )
    for number, replica, bound in running:
        template = pod(f"app{number}", replica.size[0, 0] / 1000)
        template["spec"]["containers"][0]["resources"]["requests"]["memory"] = str(replica.size[1, 0])
        del template["spec"]["nodeName"]
        workloads.append(workload(template, "StatefulSet"))
        metadata = template["metadata"] | {
            "creationTimestamp": datetime.fromtimestamp(60 * (number + 1), UTC).isoformat(),
            "ownerReferences": [{"kind": "StatefulSet", "name": f"app{number}"}],
        }
        specs = (template["spec"] | {"nodeName": f"n{at:02}"} for at in np.arange(len(CORES)).repeat(bound))
        objects += [{"kind": "Pod", "metadata": metadata, "spec": spec} for spec in specs]
    return member(objects), Snapshot(0, {}).including(workloads)


def checked(declared, *seen):
    return list(check_scheduler(ready_cluster("a").changed(annotations={ANNOTATION: declared}), *seen))


@pytest.mark.parametrize("real", STRATEGIES)
@pytest.mark.parametrize("declared", STRATEGIES)
def test_the_strategy_that_explains_the_newest_pods_is_suggested(real, declared):
    (check,) = checked(declared, *history(real))
    assert (check.name, check.result) == ("a scheduler", "ok" if real == declared else "warn")
    assert real == declared or check.fix.endswith(f"cluster a {ANNOTATION}={real}")


def test_a_scheduler_that_no_strategy_explains_is_named():
    (check,) = checked("LeastAllocated", *history(None))
    assert check.result == "warn" and "not modelled" in check.fix


def test_a_few_pods_prove_nothing():
    assert checked("LeastAllocated", *history("MostAllocated", arrivals=3)) == []


def test_an_invalid_annotation_is_named():
    (check,) = checked("Packed", Member(), Snapshot(0, {}))
    assert check.result == "warn" and ANNOTATION in check.detail


@pytest.mark.parametrize(
    ("version", "seen", "fixes"),
    [
        ("v1.36.0", {"source": "memberApi", "device_problem": "HTTP 403; apply it"}, ["apply it"]),
        ("v1.36.0", {"source": "prometheus"}, ["let smartprop read its API"]),
        ("v1.36.0", {"source": "memberApi"}, []),
        ("v1.34.3", {"source": "prometheus"}, []),
    ],
)
def test_devices_that_cannot_be_read_are_a_warning(version, seen, fixes):
    cluster = ready_cluster("a").changed(kubernetes_version=version)
    checks = check_member(cluster, Readings(Member(0, [Node("n")], **seen)), 0, 60)
    assert [check.fix for check in checks if (check.name, check.result) == ("a devices", "warn")] == fixes
