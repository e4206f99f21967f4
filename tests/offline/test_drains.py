from smartprop.cli.output.capacities import show
from smartprop.kube.resources import BINDING
from smartprop.offline.fleet.capacity import capacities
from smartprop.offline.fleet.drains import drains
from smartprop.offline.fleet.under_way import moves_under_way
from tests.world import World
from tests.world.member import Template


def test_a_kind_that_is_not_read_is_left_all_the_same():
    world = World(a=[4], b=[4])
    world.taints["a"] = [{"key": "drain", "effect": "NoExecute"}]
    resource = {"apiVersion": "apps.kruise.io/v1alpha1", "kind": "CloneSet", "name": "web"}
    spec = {"resource": resource, "clusters": [{"name": "a", "replicas": 3}]}
    binding = BINDING.parse({"metadata": {"name": "web-cloneset", "namespace": "shop"}, "spec": spec})
    (left,) = drains(world.run(1).snapshot.including([binding]), 120)["a"]
    assert (left.kind, left.pods, left.leaving) == ("CloneSet", 3, False)


def test_a_drain_counts_down_and_names_what_cannot_leave(capsys):
    world = World(a=[32], b=[0])
    world.deploy("web", 4, template=Template(1, 10))
    world.deploy("db", 1, kind="StatefulSet")
    world.deploy("calm", 2, placement={"clusterTolerations": [{"operator": "Exists"}]})
    world.deploy("large", 1, cpu=12)
    world.run(20).add_node("b", 8)
    assert drains(world.run(1).snapshot, 120) == {}
    world.taints["a"] = [{"key": "drain", "effect": "NoExecute"}]

    def left():
        return {item.name: item for item in drains(world.snapshot, 120)["a"]}

    world.run(1)
    assert [name for name, item in left().items() if item.leaving] == ["web"]
    counts = [left()["web"].pods for _ in range(4) if world.run(12)]
    assert counts == sorted(counts, reverse=True) and counts[0] > counts[-1]
    show(capacities(world.run(20).snapshot, 120), [])
    printed = capsys.readouterr().out
    assert "a is draining. Pods left: 4. Workloads left: 3." in printed
    assert "a is tainted drain:NoExecute." in printed
    for cause in (
        "db stays: its volumes",
        "calm stays: its policy tolerates",
        "large stays: no other eligible cluster",
    ):
        assert cause in printed


def test_a_move_shows_its_step_and_what_it_waits_for_until_it_ends(capsys):
    world = World(a=[8], b=[0])
    world.deploy("web", 4, template=Template(1, 10))
    world.run(20, 5).add_node("b", 8)
    assert moves_under_way(world.snapshot) == []
    world.policy("web", rebalance={"enabled": True, "stableSeconds": 0})
    show([], moves_under_way(world.run(4).snapshot))
    row = " ".join(capsys.readouterr().out.splitlines()[-1].split())
    assert row.startswith("shop/Deployment/web a=4 -> a=3 b=1 b=1 1970-") and row.endswith("Z a=2 b=2")
    assert moves_under_way(world.run(60, 3).snapshot) == []
