"""Workloads that change."""

import pytest

from smartprop.kube.resources import WATCHED
from tests.world import World
from tests.world.member import NEVER, FakeMember, Template

OVERRIDE = next(kind for kind in WATCHED if kind.name == "OverridePolicy")


def only(*names):
    return {"clusterAffinity": {"clusterNames": list(names)}}


def test_a_scale_up_that_fits_keeps_its_weights_and_so_does_zero_and_back():
    world = World(a=[16], b=[16])
    world.deploy("web", 4)
    world.run(5).writes.clear()
    for replicas, split in [(10, {"a": 5, "b": 5}), (0, {}), (4, {"a": 2, "b": 2})]:
        world.change("web", replicas)
        assert world.run(5).ready("web") == split
        assert world.weights("web") == {"a": 2, "b": 2}


def test_a_scale_up_redirects_only_what_cannot_start_without_waiting_for_the_source():
    world = World(a=[3], b=[16])
    world.deploy("web", 4, placement={"maxReplicasPerCluster": 2})
    world.run(5).policy("web")
    running, world.lag = world.running("web"), 60
    world.change("web", 12)
    assert world.run(1).split("web") == {"a": 3, "b": 9}
    assert running <= world.run(2).running("web")


def test_a_scale_down_stops_only_the_pods_that_wait():
    world = World(a=[8], b=[2])
    world.members["b"].rejects = {"web"}
    world.deploy("web", 10)
    assert world.run(20).ready("web") == {"a": 8}
    running = world.running("web")
    world.change("web", 8)
    world.advance()
    assert world.running("web") == running


def test_what_does_not_fit_waits_and_moves_when_room_appears():
    world = World(a=[4], b=[1])
    world.deploy("web", 4, cpu=2)
    assert world.run(30).ready("web") == {"a": 2}
    assert "no room for 2 of 4 replicas (2 CPU, 2Gi memory each)" in world.condition("web").message
    assert (
        "a fits 2 (0/1 nodes are available: 1 short of free cpu, 1 short of free memory); "
        "b fits 0 (0/1 nodes are available: 1 too small (cpu), 1 too small (memory))"
        in world.condition("web").message
    )
    assert len(world.writes) == 1
    world.add_node("b", 4)
    assert world.run(3).ready("web") == {"a": 2, "b": 2}
    assert world.condition("web").status == "True"


@pytest.mark.parametrize(("trouble", "value"), [("rejects", {"web"}), ("quota", 0)])
def test_replicas_that_never_start_move_and_are_not_sent_back(trouble, value):
    world = World(a=[8], b=[8])
    setattr(world.members["b"], trouble, value)
    world.deploy("web", 4)
    assert world.run(12).ready("web") == {"a": 4}
    world.change("web", 12)
    assert world.run(60).split("web") == {"a": 12}
    assert "b fits 0 (not starting its replicas" in world.condition("web").message


@pytest.mark.parametrize("start_seconds", [200, NEVER])
def test_slow_and_crashing_pods_stay(start_seconds):
    world = World(a=[2], b=[2], c=[2])
    world.deploy("web", 2, template=Template(2, start_seconds))
    assert len(world.run(100).writes) == 1
    assert world.condition("web").status == "True"


def test_room_that_a_deletion_freed_is_not_mistaken_for_full():
    world = World(a=[8], b=[8])
    world.deploy("old", 6, placement=only("a"))
    world.deploy("web", 1, template=Template(1, 100), placement=only("a"))
    world.run(5).lag = 30
    del world.apps["old"]
    world.change("web", 6)
    world.run(1).policy("web")
    assert world.run(60).split("web") == {"a": 6}


def test_a_lagging_source_and_restarts_never_spend_the_same_room():
    world = World(a=[4] * 4, b=[8] * 2, c=[2] * 4)
    world.run(1).lag = 60
    for number in range(40):
        world.deploy(f"app{number}", 1)
        world.run(1).state = None
    assert sum(len(world.run(0).running(name)) for name in world.run(2).apps) == 40
    assert len(world.writes) == 40


def test_a_tight_burst_releases_the_hardest_workload_first():
    world = World(a=[4, 4])
    world.deploy("small", 4)
    world.deploy("large", 1, cpu=4)
    assert [
        write.ref.name for write in world.run(1).writes if write.body["spec"].get("suspension") is None
    ] == ["large"]
    assert world.condition("small").reason == "WaitingForTurn"
    world.run(5)
    assert (world.ready("large"), world.ready("small")) == ({"a": 1}, {"a": 4})


@pytest.mark.parametrize(("max_unavailable", "least"), [("25%", 4), ("0%", 5)])
def test_a_rollout_with_no_room_finishes_elsewhere_within_its_budget(max_unavailable, least):
    world = World(a=[5], b=[16])
    world.deploy("web", 5, template=Template(1, max_unavailable=max_unavailable), placement=only("a"))
    world.run(5).policy("web")
    world.change("web", cpu=2)
    for _ in range(120):
        assert len(world.run(1).running("web")) >= least
    assert [pod.template.cpu for pod in world.running("web")] == [2] * 5


def test_a_rollout_whose_surge_pod_has_no_room_moves_one_replica():
    world = World(a=[5], b=[16])
    world.deploy("web", 5, template=Template(1, max_unavailable="0%"), placement=only("a"))
    world.run(5).policy("web")
    world.change("web", start_seconds=2)
    for _ in range(60):
        assert len(world.run(1).running("web")) >= 5
    assert world.ready("web") == {"a": 4, "b": 1}
    assert {pod.template.start_seconds for pod in world.running("web")} == {2}


def test_a_rollout_that_fits_once_its_own_pods_go_is_left_alone():
    world = World(a=[8], b=[16])
    world.deploy("web", 8, placement=only("a"))
    world.run(5).policy("web")
    world.change("web", start_seconds=12)
    assert world.run(100).ready("web") == {"a": 8}
    assert len(world.writes) == 1


def test_an_override_of_replicas_or_the_retain_label_freezes_the_split():
    rule = {"overriders": {"plaintext": [{"path": "/spec/replicas", "operator": "replace", "value": 1}]}}
    override = OVERRIDE.parse(
        {"metadata": {"name": "fewer", "namespace": "shop"}, "spec": {"overrideRules": [rule]}}
    )
    for cause in ("OverridePolicy fewer", "retain-replicas"):
        world = World(a=[2], b=[16])
        world.deploy("web", 2, placement=only("a"))
        world.run(5).policy("web")
        if cause == "retain-replicas":
            world.apps["web"].labels["resourcetemplate.karmada.io/retain-replicas"] = "true"
        else:
            world.extras.append(override)
        world.change("web", 6)
        assert world.run(30).weights("web") == {"a": 2}
        assert cause in world.condition("web", "Degraded").message


def test_a_rollout_that_is_to_cure_crashing_pods_finds_room():
    world = World(a=[4], b=[32])
    world.deploy("web", 4, template=Template(1, NEVER), placement=only("a"))
    world.run(5).policy("web")
    world.change("web", cpu=3, start_seconds=1)
    assert len(world.run(1000, every=5).running("web")) == 4


def test_the_last_replica_of_a_stuck_rollout_moves_with_no_dip():
    world = World(a=[1], b=[8])
    world.deploy("web", 2, placement={"maxReplicasPerCluster": 1})
    world.run(5).policy("web")
    world.change("web", start_seconds=2)
    assert min(len(world.run(1).running("web")) for _ in range(30)) == 2
    assert world.ready("web") == {"b": 2}


def test_deleting_the_generated_policy_during_a_held_step_stops_no_pod():
    world = World(a=[5], b=[16])
    world.deploy("web", 5, placement=only("a"))
    world.run(5).policy("web")
    world.change("web", cpu=2, start_seconds=60)
    assert world.run(15).apps["web"].spec["suspension"]
    running = world.running("web")
    world.generated.clear()
    assert world.run(10).running("web") == running


def test_a_rollout_to_larger_pods_keeps_its_room_while_the_source_lags():
    world = World(a=[12], b=[0])
    world.deploy("web", 2)
    world.run(5).add_node("b", 4)
    world.run(1).lag = 60
    world.change("web", cpu=4)
    world.run(15).deploy("new", 8)
    assert world.run(3).ready("new") == {"a": 4, "b": 4}


def test_a_pod_that_a_webhook_makes_too_large_does_not_bounce():
    world = World(a=[2], b=[2])
    world.members["a"].sidecar = world.members["b"].sidecar = 1
    world.deploy("web", 1, cpu=2)
    assert len(world.run(60).writes) == 1
    assert world.condition("web").reason == "DoesNotFit"


def test_replicas_that_no_cluster_starts_are_retried_ever_less_often():
    world = World(a=[8], b=[8], c=[8])
    for member in world.members.values():
        member.rejects = {"web"}
    world.deploy("web", 1)
    world.run(12 * 3600, every=120).writes.clear()
    assert len(world.run(5 * 3600, every=120).writes) <= 3


class SlowToCount(FakeMember):
    """minReadySeconds is 100: pods are Ready long before a rollout goes on."""

    def status(self, ref, now):
        return super().status(ref, now) | {"readyReplicas": len(self.ready(ref, now + 100))}


@pytest.mark.parametrize("member", [FakeMember, SlowToCount])
def test_a_slow_rollout_that_makes_progress_moves_nothing(member):
    world = World(a=[4], b=[8])
    world.members["a"] = member("a", [4])
    world.deploy("web", 4, template=Template(1, 120), placement={"clusterAffinity": {"exclude": ["b"]}})
    world.run(140, every=10).policy("web")
    world.run(20, every=10).change("web", start_seconds=121)
    assert world.run(600, every=10).ready("web") == {"a": 4}
