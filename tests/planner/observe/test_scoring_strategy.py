from smartprop.cluster.scoring import ANNOTATION
from smartprop.planner.experience import Census, experience_of
from tests.world import World


def test_the_annotation_reaches_planning_and_training():
    world = World(a=[4, 4], b=[4, 4])
    world.deploy("web", 2)
    usual = Census.of(world.run(3).snapshot)
    assert world.plan.cycle.nodes.scoring is None

    world.annotations["b"] = {ANNOTATION: "MostAllocated"}
    world.run(2)
    for nodes in (world.plan.cycle.nodes, experience_of(world.snapshot, world.settings).nodes):
        assert nodes.scoring.packs.tolist() == [False, True]
    assert Census.of(world.snapshot).drifted_from(usual)


def test_an_unknown_strategy_is_reported_and_the_default_used():
    world = World(a=[4])
    world.annotations["a"] = {ANNOTATION: "mostallocated"}
    world.deploy("web", 2)
    degraded = world.run(5).condition("web", "Degraded")
    assert degraded.reason == "InvalidAnnotation" and f"a: its annotation {ANNOTATION}" in degraded.message
    assert world.plan.cycle.nodes.scoring is None and world.condition("web", "Ready").status == "True"
