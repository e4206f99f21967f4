import json

from smartprop.cluster.clusters import ready_cluster
from smartprop.cluster.members import Member, Node
from smartprop.cluster.snapshot import Snapshot
from smartprop.offline.fleet.capacity import Resource, capacities
from tests.cli.running import smartprop

GIB = 2**30
SIZE = {"cpu": 8000, "memory": 16 * GIB, "pods": 10}


def test_room_is_stranded_by_the_resource_that_runs_out_first():
    nodes = [
        Node("hungry", SIZE, {"cpu": 2000, "memory": 12 * GIB}, {"cpu": 500, "memory": GIB}),
        Node("crowded", SIZE | {"nvidia.com/gpu": 2}, {"cpu": 1000, "pods": 10}, {"cpu": 700, "memory": GIB}),
        Node("cordoned", SIZE, cordoned=True),
    ]
    members = {"a": Member(95, nodes), "b": Member(problem="Prometheus cannot be reached")}
    a, b = capacities(Snapshot(100, members).including(map(ready_cluster, "ab")), 120)
    assert (a.usable_nodes, a.nodes, a.data.age_seconds) == (2, 3, 5)
    assert a.resources["cpu"] == Resource(allocatable=16000, requested=3000, used=1200, stranded=4000 + 7000)
    assert a.resources["memory"].stranded == 16 * GIB
    assert a.resources["nvidia.com/gpu"] == Resource(allocatable=2, requested=0)
    assert (b.data.source, b.data.problem) == ("summary", "Prometheus cannot be reached")


def test_bars_from_files(tmp_path):
    node = {"kind": "Node", "metadata": {"name": "n"}, "status": {"allocatable": SIZE | {"cpu": 8}}}
    node["spec"] = {"taints": [{"key": "pool", "value": "gpu", "effect": "NoSchedule"}]}
    spec = {"nodeName": "n", "containers": [{"resources": {"requests": {"cpu": 4}}}]}
    pod = {"kind": "Pod", "metadata": {"name": "p", "namespace": "default"}, "spec": spec}
    (tmp_path / "a.json").write_text(json.dumps([node, pod]))
    fleet = [f"--cluster=a={tmp_path}"]
    _, _, cpu, memory, *_, taints = smartprop("fleet", fleet=fleet).stdout.splitlines()
    assert taints == "a has tainted nodes: 1 with pool=gpu:NoSchedule."
    assert cpu.split() == ["a", "8", "CPU", "█████·····", "50%", "-", "··········", "0%"]
    assert memory.split()[-2:] == ["█████·····", "50%"]
    (cluster,) = json.loads(smartprop("fleet", "-o", "json", fleet=fleet).stdout)["clusters"]
    assert cluster["resources"]["memory"] == {"allocatable": 16 * GIB, "requested": 0, "stranded": 8 * GIB}
