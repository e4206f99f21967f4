"""Intakes and reservations, beside policies that would take whatever we leave unclaimed."""

import pytest

from smartprop.workloads.workload import Ref
from tests.world import JobWorld, World
from tests.world.member import Template
from tests.world.resources import FLEET_WIDE, NAMESPACE, App

DEPLOYMENTS = {"apiVersion": "apps/v1", "kind": "Deployment"}
WEB = "smartprop-deployment-web"


def add_app(world, name, replicas=2, **labels):
    world.apps[name] = App(Ref(NAMESPACE, "Deployment", name), replicas, Template(1), labels=labels)


def placeholders(world):
    return sorted(name for name in world.generated if name.startswith("smartprop."))


@pytest.fixture
def world():
    world = World(a=[8], b=[8], trap=[64])
    world.taints["trap"] = [{"key": "trap", "effect": "NoSchedule"}]
    return world


def never_trapped(world, seconds):
    for _ in range(seconds):
        assert not world.run(1).members["trap"].pods


@pytest.mark.parametrize("selector", [{}, {"name": "web"}, {"labelSelector": {"matchLabels": {"team": "x"}}}])
def test_a_new_workload_is_ours_beside_a_fleet_wide_policy_of_any_priority(world, selector):
    world.catch_all("trap", priority=100, fleet_wide=True)
    world.policy("all", resourceSelectors=[DEPLOYMENTS | selector])
    add_app(world.run(2), "web", team="x")
    never_trapped(world, 8)
    assert (world.apps["web"].claimed_by, sum(world.ready("web").values())) == (WEB, 2)
    assert len(placeholders(world)) == 1 and world.condition("all").status == "True"
    written = len(world.writes)
    assert len(world.run(60, every=5).writes) == written


@pytest.mark.parametrize(("ours", "holder"), [(4, "catch-all"), (6, WEB)])
def test_between_namespaced_policies_priority_decides(world, ours, holder):
    world.catch_all("trap", priority=5)
    world.policy("all", resourceSelectors=[DEPLOYMENTS], priority=ours)
    add_app(world.run(2), "web")
    assert world.run(8).apps["web"].claimed_by == holder


def test_what_is_not_selected_is_left_to_the_catch_all(world):
    world.catch_all("trap", fleet_wide=True)
    world.policy("web")
    add_app(world.run(2), "other")
    assert world.run(4).apps["other"].claimed_by == FLEET_WIDE


def test_nothing_is_put_in_the_way_where_no_policy_competes(world):
    world.policy("all", resourceSelectors=[DEPLOYMENTS | {"name": f"absent{number}"} for number in range(50)])
    world.deploy("web", 2)
    assert [write.key[1] for write in world.run(5).writes] == [WEB]


def test_an_intake_goes_with_the_last_rival_or_with_its_policy(world):
    world.catch_all("trap", fleet_wide=True)
    world.policy("one")
    world.policy("two")
    assert len(placeholders(world.run(2))) == 2
    world.delete_policy("one")
    assert placeholders(world.run(2)) == ["smartprop.intake1-two"]
    world.hand_written.clear()
    assert placeholders(world.run(2)) == []


def test_a_recommending_policy_claims_nothing(world):
    world.catch_all("trap", fleet_wide=True)
    world.run(1).policy("web")
    world.run(2).policy("web", mode="Recommend")
    add_app(world.run(2), "web")
    assert world.run(4).apps["web"].claimed_by == FLEET_WIDE and not world.generated


@pytest.mark.parametrize("rival_first", [True, False])
def test_a_queued_job_stays_ours_and_runs_once(rival_first):
    world = JobWorld(a=[2], trap=[0])
    if rival_first:
        world.catch_all("trap", fleet_wide=True)
    jobs = [world.run(2).submit(f"job{number}", pods=2, seconds=6) for number in range(4)]
    world.run(3).catch_all("trap", fleet_wide=True)
    world.run(80)
    assert [job.runs for job in jobs] == [[{"a": 2}]] * 4
    assert len(placeholders(world)) == 1


def test_a_queued_job_outlasts_a_rename_and_is_let_go_when_no_successor_comes():
    world = JobWorld(a=[1], trap=[0])
    world.catch_all("trap", fleet_wide=True)
    job = world.run(2).submit("large", pods=2)
    world.run(5).delete_policy("batch")
    world.run(200, every=10).job_policy("renamed")
    assert world.run(400, every=10).listed("large", "renamed").queue and not job.runs
    world.delete_policy("renamed")
    assert world.run(400, every=10).generated == {} and job.claimed_by == FLEET_WIDE


def test_a_workload_whose_policy_is_deleted_keeps_every_pod(world):
    world.catch_all("trap", fleet_wide=True)
    world.policy("web")
    add_app(world.run(2), "web", 6)
    running = world.run(8).running("web")
    del world.generated[WEB]
    never_trapped(world, 10)
    assert (world.running("web"), world.apps["web"].claimed_by) == (running, WEB)
    world.change("web", replicas=8)
    assert len(world.run(6).running("web")) == 8


@pytest.mark.parametrize("replicas", [1, 2, 6])
def test_a_policy_that_is_deleted_in_mid_move_loses_no_ready_pod(world, replicas):
    world.catch_all("trap", fleet_wide=True)
    world.policy("web", placement={"clusterAffinity": {"clusterNames": ["a"]}})
    world.run(2).apps["web"] = App(Ref(NAMESPACE, "Deployment", "web"), replicas, Template(1, 20))
    world.run(30).policy("web", placement={"clusterAffinity": {"clusterNames": ["b"]}})
    assert world.run(5).members["b"].pods
    del world.generated[WEB]
    assert min(len(world.run(1).running("web")) for _ in range(200)) == replicas
    assert world.ready("web") == {"b": replicas}


def test_a_higher_rival_that_comes_later_cannot_take_a_workload_whose_marks_are_lost(world):
    world.deploy("web", 2)
    world.run(30).catch_all("trap", priority=9)
    world.run(2).apps["web"].claimed_by = ""
    never_trapped(world, 5)


def test_the_scheduler_of_a_generated_policy_is_never_changed(world):
    world.deploy("web", 2)
    world.run(5).policy("web", schedulerName="second")
    world.deploy("api", 1, schedulerName="second")
    names = {name: policy.scheduler_name for name, policy in world.run(2).generated.items()}
    assert names == {WEB: "default-scheduler", "smartprop-deployment-api": "second"}


def test_a_job_that_its_member_lost_is_not_run_again_when_its_policy_is_deleted():
    world = JobWorld(a=[2], trap=[0])
    world.catch_all("trap", fleet_wide=True)
    job = world.run(2).submit("train", seconds=1000)
    world.run(8).unjoin("a")
    world.run(10).left.clear()
    del world.run(10).generated["smartprop-job-train"]
    assert world.run(30).listed("train").reason == "ClusterLost" and job.runs == [{"a": 1}]
