from smartprop.cli.output.capacities import show
from smartprop.offline.capacity import capacities
from smartprop.offline.drains import drains
from tests.world import World
from tests.world.member import Template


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
    show(capacities(world.run(20).snapshot, 120))
    printed = capsys.readouterr().out
    assert "a is draining. Pods left: 4. Workloads left: 3." in printed
    for cause in (
        "db stays: its volumes",
        "calm stays: its policy tolerates",
        "large stays: no other eligible cluster",
    ):
        assert cause in printed
