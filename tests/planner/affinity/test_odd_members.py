"""Groups with members and rules that are out of the ordinary."""

import pytest

from tests.planner.affinity.test_groups import DRAIN, ONE_CLUSTER, TOGETHER, deploy, homes, is_whole
from tests.world import World
from tests.world.custom import add_cron_job, having, select

GROUPED = {"workloadAffinity": TOGETHER}
CLOSED = [{"key": "new", "effect": "NoSchedule"}]


def only(world, *names):
    world.taints = {name: CLOSED for name in world.members if names and name not in names}
    return world


def add_job(world, name, pods, cpu):
    world.job_policy(placement=GROUPED)
    world.submit(name, pods, cpu, 500, metadata={"labels": {"app": "shop"}})


def test_a_job_moves_nothing_in_a_group_that_rebalances():
    world = deploy(
        only(World(a=[4], b=[16]), "a"), spec={"rebalance": {"enabled": True}}, api=(1, 1), db=(1, 1)
    ).run(12)
    add_job(only(world), "report", 1, 4)
    world.run(25)
    assert homes(world) == {"a"}


def test_a_waiting_job_does_not_block_a_drain():
    world = deploy(only(World(a=[4], b=[4]), "a"), api=(1, 1), db=(1, 1)).run(12)
    add_job(only(world), "report", 1, 3)
    world.run(3).taints = {"a": DRAIN}
    world.run(40)
    assert homes(world) == {"b"}


def test_a_member_that_scales_from_zero_joins_its_group():
    world = deploy(only(World(a=[16], b=[16]), "a"), api=(1, 1), db=(1, 1)).run(12)
    deploy(only(world), worker=(0, 1)).run(8)
    before = world.running("api")
    world.change("worker", 5)
    world.run(30)
    assert world.running("api") == before


def test_min_groups_added_to_a_running_group():
    world = deploy(only(World(a=[16], b=[16]), "a"), api=(4, 1), web=(4, 1)).run(12)
    only(world)
    for name in world.apps:
        world.policy(
            name,
            placement=GROUPED
            | {"spreadConstraints": [{"spreadByField": "cluster", "minGroups": 2, "maxGroups": 2}]},
        )
    world.run(40)
    assert homes(world) == {"ab"}


def test_a_group_takes_another_cluster_for_max_replicas_per_cluster():
    world = deploy(World(a=[16], b=[16], c=[16]), api=(6, 1), web=(6, 1)).run(15)
    for name in world.apps:
        world.policy(name, placement=GROUPED | {"maxReplicasPerCluster": 2})
    world.run(50)
    assert homes(world) == {"abc"}


def test_a_paused_member_does_not_stop_failover_unannounced():
    world = deploy(
        only(World(a=[8], b=[8], c=[8]), "a"), spec={"failoverAfterSeconds": 10}, api=(1, 1), db=(1, 1)
    ).run(12)
    only(world).change("db", paused=True)
    world.run(3).set_up("a", False)
    world.run(60, 2)
    assert "Deployment/db cannot move" in world.condition("api").message


def test_a_cron_job_does_not_drag_its_group():
    world = only(World(a=[16], b=[16]), "b")
    cron = add_cron_job(world, "nightly")
    select(world, cron)
    world.run(6)
    only(world, "a").deploy("api", 6)
    world.run(10)
    only(world).apps["api"].labels = {"app": "shop"}
    plain = cron.manifest
    cron.manifest = lambda: (m := plain()) | {"metadata": m["metadata"] | {"labels": {"app": "shop"}}}
    select(world, cron, placement=GROUPED)
    world.policy("api", placement=GROUPED)
    world.run(50)
    assert world.ready("api") == {"a": 6}


def test_a_group_parted_by_a_suspended_member_says_so():
    world = deploy(World(a=[16], b=[16]), api=(4, 1)).run(12)
    world.policy("api", placement=GROUPED, suspend=True)
    deploy(world, db=(1, 1)).run(25)
    assert len(homes(world)) == 1 or world.condition("db").status == "False"


def test_a_late_member_runs_though_its_group_is_parted():
    world = deploy(World(a=[6], b=[6]), api=(8, 1)).run(12)
    deploy(world, db=(1, 1)).run(15)
    deploy(world, cart=(1, 1)).run(25)
    assert world.ready("cart")


def test_a_stream_of_jobs_in_one_group_starts():
    world = World(a=[64])
    for n in range(15):
        add_job(world, f"job{n}", 1, 1)
        world.run(2)
    assert any(job.history for job in world.jobs.values())


def test_minimum_per_cluster_in_a_group():
    spec = {"placement": {"minReplicasPerCluster": 2}}
    world = deploy(World(a=[16], b=[16]), spec=spec, api=(3, 1), web=(4, 1)).run(50)
    assert len(homes(world)) == 1 and world.condition("api").status == "True"


def test_a_suspended_newcomer_moves_nothing():
    world = deploy(only(World(a=[16], b=[16]), "a"), api=(1, 1)).run(12)
    spec = {"suspend": True, "placement": {"clusterAffinity": {"clusterNames": ["b"]}}}
    deploy(only(world), spec=spec, db=(1, 1)).run(30)
    assert world.ready("api") == {"a": 1}


def test_max_groups_moves_each_replica_once():
    world = deploy(World(a=[16], b=[16]), api=(3, 1), web=(3, 1)).run(15)
    for name in world.apps:
        world.policy(name, placement=GROUPED | {"spreadConstraints": ONE_CLUSTER})
    assert not any(homes(world.run(1)) == {"a", "b"} for _ in range(40))


def test_a_cron_job_that_sat_out_an_outage_follows_its_group():
    world = only(World(a=[16], b=[16], c=[16]), "a")
    cron = add_cron_job(world, "nightly")
    cron.fields["concurrencyPolicy"], plain = "Forbid", cron.manifest
    cron.manifest = lambda: (m := plain()) | {"metadata": m["metadata"] | {"labels": {"app": "shop"}}}
    select(world, cron, placement=GROUPED, failoverAfterSeconds=30)
    deploy(world, spec={"failoverAfterSeconds": 10}, api=(2, 1)).run(12)
    only(world).set_up("a", False)
    assert having(world.run(50), cron) == {"a"} and set(world.ready("api")) - {"a"}
    world.set_up("a", True)
    assert having(world.run(120, every=5), cron) == set(world.ready("api"))


@pytest.mark.parametrize("event", ["unjoin", "drain", "down"])
def test_a_group_with_a_cron_job_leaves(event):
    world = only(World(a=[16], b=[16], c=[16]), "a")
    cron = add_cron_job(world, "nightly")
    plain = cron.manifest
    cron.manifest = lambda: (m := plain()) | {"metadata": m["metadata"] | {"labels": {"app": "shop"}}}
    select(world, cron, placement=GROUPED, failoverAfterSeconds=30)
    deploy(world, spec={"failoverAfterSeconds": 10}, api=(2, 1)).run(12)
    only(world)
    if event == "unjoin":
        world.unjoin("a")
    elif event == "drain":
        world.taints = {"a": DRAIN}
    else:
        world.set_up("a", False)
    world.run(50)
    assert is_whole(world) and set(world.ready("api")) == having(world, cron) - {"a"}
