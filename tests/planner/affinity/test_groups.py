import itertools

import pytest

from tests.world import World

TOGETHER = {"affinity": {"groupByLabelKey": "app"}}
APART = {"antiAffinity": {"groupByLabelKey": "role"}}
ONE_CLUSTER = [{"spreadByField": "cluster", "maxGroups": 1}]
DRAIN = [{"key": "drain", "effect": "NoExecute"}]


def deploy(world, rule=TOGETHER, labels=None, spec=None, kind="Deployment", **workloads):
    """Each workload is its replicas and their cores."""
    spec = spec or {}
    for name, (replicas, cpu) in workloads.items():
        placement = {"workloadAffinity": rule} | spec.get("placement", {})
        world.deploy(name, replicas, cpu, kind, **spec | {"placement": placement})
        world.apps[name].labels = labels or {"app": "shop", "role": "store"}
    return world


def homes(world):
    return {"".join(sorted(world.ready(name))) for name in world.apps}


def run_without_loss(world, seconds):
    """Fails if a workload ever has fewer ready replicas than it has now."""
    before = {name: len(world.running(name)) for name in world.apps}
    for _ in range(seconds):
        world.run(1)
        assert all(len(world.running(name)) >= count for name, count in before.items())
    return world


def is_whole(world):
    return all(len(world.running(name)) == app.replicas for name, app in world.apps.items())


def test_a_new_group_goes_where_all_of_it_fits_node_by_node():
    # a has the most cores and would win the first member, but none of its nodes holds the last.
    world = deploy(World(a=[2] * 20, b=[4, 4], c=[4]), api=(1, 1), cart=(1, 2), db=(1, 4)).run(20)
    assert homes(world) == {"b"} and is_whole(world)


def test_members_that_are_created_one_by_one_are_placed_as_one():
    world = deploy(World(a=[2] * 20, b=[4, 4]), api=(1, 1)).run(2)
    deploy(world, db=(1, 4)).run(1)
    assert world.condition("api").reason == "WaitingForTurn"
    world.run(20)
    assert homes(world) == {"b"} and not world.members["a"].pods
    assert [write.split for write in world.writes if write.was and write.split != write.was] == []


def test_a_late_member_that_does_not_fit_takes_its_group_along():
    world = deploy(World(a=[2] * 20, b=[4, 4]), api=(1, 1))
    world.taints["b"] = [{"key": "new", "effect": "NoSchedule"}]
    assert world.run(20).ready("api") == {"a": 1}
    world.taints = {}
    run_without_loss(deploy(world, db=(1, 4)), 40)
    assert homes(world) == {"b"} and is_whole(world)


def test_each_of_two_clusters_runs_all_of_a_group_that_can_spread():
    world = deploy(World(a=[16], b=[16], c=[16], d=[16]), api=(2, 1), cart=(6, 1), web=(3, 2)).run(20)
    (home,) = homes(world)
    assert len(home) == 2 and is_whole(world)


def test_max_groups_keeps_a_group_in_one_cluster():
    spec = {"placement": {"spreadConstraints": ONE_CLUSTER}}
    world = deploy(World(a=[8], b=[16], c=[8]), spec=spec, api=(4, 1), cart=(6, 1)).run(20)
    assert homes(world) == {"b"} and is_whole(world)


def test_a_group_too_large_for_two_clusters_takes_a_third():
    world = deploy(World(a=[4], b=[4], c=[4]), api=(6, 1), cart=(6, 1)).run(30)
    assert homes(world) == {"abc"} and is_whole(world)


def test_groups_and_workloads_without_the_label_are_independent():
    world = deploy(World(a=[4], b=[4], c=[4]), api=(1, 2), cart=(1, 2))
    deploy(world, labels={"app": "blog"}, posts=(1, 2), tags=(1, 2))
    deploy(world, labels={"team": "x"}, other=(4, 1)).run(40)
    assert is_whole(world)
    assert world.ready("api") == world.ready("cart") != world.ready("posts") == world.ready("tags")


@pytest.mark.parametrize("replicas", [1, 3])
def test_a_group_drains_as_one_with_no_replica_missing(replicas):
    spec = {"placement": {"spreadConstraints": ONE_CLUSTER}}
    world = World(a=[64], b=[1] * 40, c=[16])
    deploy(world, spec=spec, api=(replicas, 1), cart=(replicas, 1), db=(replicas, 2))
    world.taints["c"] = [{"key": "new", "effect": "NoSchedule"}]
    assert homes(world.run(20)) == {"a"}
    world.taints = {"a": DRAIN}
    run_without_loss(world, 90)
    assert homes(world) == {"c"} and not world.members["b"].pods
    assert all(world.condition(name).status == "True" for name in world.apps)


def test_a_drain_waits_while_no_cluster_holds_the_whole_group():
    world = deploy(World(a=[8], b=[3], c=[3]), api=(1, 2), cart=(1, 2)).run(20)
    world.taints["a"] = DRAIN
    assert homes(world.run(30)) == {"a"}
    assert "b is unable to take all of its group app=shop" in world.condition("api").message
    world.add_node("c", 2)
    assert homes(run_without_loss(world, 30)) == {"c"}


def test_a_group_fails_over_as_one():
    world = deploy(World(a=[64], b=[1] * 40, c=[3]), spec={"failoverAfterSeconds": 5}, api=(1, 1), db=(1, 2))
    world.taints["c"] = [{"key": "new", "effect": "NoSchedule"}]
    world.run(20).set_up("a", False)
    world.taints = {}
    assert homes(world.run(30)) == {"c"}


def test_a_member_with_volumes_holds_its_group_and_says_so():
    world = deploy(deploy(World(a=[8], b=[8]), kind="StatefulSet", db=(1, 1)), api=(2, 1)).run(20)
    (home,) = homes(world)
    world.taints[home] = DRAIN
    assert homes(world.run(40)) == {home}
    assert "StatefulSet/db cannot move" in world.condition("api").message


def test_a_scattered_application_is_gathered_when_its_policy_asks():
    world = World(a=[8], b=[8], c=[8])
    for name, cluster in zip(("api", "cart", "db"), "abc", strict=True):
        world.deploy(
            name, 1 + (name == "cart"), 2, placement={"clusterAffinity": {"clusterNames": [cluster]}}
        )
        world.apps[name].labels = {"app": "shop"}
    staying = world.run(20).running("cart")
    for name in world.apps:
        world.policy(name, placement={"workloadAffinity": TOGETHER})
    assert homes(run_without_loss(world, 40)) == {"b"} and world.running("cart") == staying


@pytest.mark.parametrize(("opted_in", "home"), [(False, "a"), (True, "b")])
def test_a_group_that_outgrows_its_cluster_moves_only_by_consent(opted_in, home):
    spec = {"rebalance": {"enabled": opted_in}}
    world = deploy(World(a=[4], b=[16]), spec=spec, api=(1, 1), cart=(1, 1))
    world.taints["b"] = [{"key": "new", "effect": "NoSchedule"}]
    world.run(20).change("api", 6)
    world.taints = {}
    assert homes(run_without_loss(world, 120)) == {home}
    assert is_whole(world) == opted_in


def test_a_cluster_without_metrics_keeps_its_group():
    world = deploy(World(a=[8], b=[8], c=[8]), api=(2, 1), cart=(2, 1)).run(20)
    pods = world.running("api") | world.running("cart")
    world.blind = set(world.ready("api"))
    deploy(world, db=(2, 1)).run(30)
    assert world.running("api") | world.running("cart") == pods
    world.blind = set()
    assert len(homes(world.run(30))) == 1 and is_whole(world)


def test_a_job_runs_in_a_cluster_of_its_group_and_moves_nothing():
    world = deploy(World(a=[8], b=[8], c=[8]), api=(2, 1), cart=(2, 1)).run(20)
    world.job_policy(placement={"workloadAffinity": TOGETHER})
    pods = world.running("api") | world.running("cart")
    job = world.submit("migrate", seconds=100, metadata={"labels": {"app": "shop"}})
    world.run(20)
    assert set(job.split) < set(world.ready("api")) and job.split
    assert world.running("api") | world.running("cart") == pods


def test_a_settled_group_causes_no_writes_and_is_cached():
    world = deploy(World(a=[8], b=[8], c=[8]), api=(2, 1), cart=(3, 1)).run(40)
    written = len(world.writes)
    world.run(2000, every=50).run(2)
    assert len(world.writes) == written and all(each.cached for each in world.plan.decisions)


def are_apart(world):
    return all(
        not world.ready(one).keys() & world.ready(other)
        for one, other in itertools.combinations(world.apps, 2)
    )


def test_members_that_repel_each_get_a_cluster_and_the_choosiest_goes_first():
    world = deploy(World(a=[16], b=[2, 2], c=[2, 2]), APART, one=(2, 1), two=(2, 1), zed=(2, 4)).run(20)
    assert are_apart(world) and is_whole(world)


def test_a_member_with_no_cluster_left_waits_and_names_who_has_them():
    world = deploy(World(a=[8], b=[8]), APART, one=(1, 1), two=(1, 1)).run(20)
    deploy(world, APART, zed=(1, 1)).run(20)
    assert not world.ready("zed") and "taken by Deployment/one" in world.condition("zed").message
    home = world.ready("one")
    del world.apps["one"]
    assert world.run(30).ready("zed") == home


def test_a_member_grows_only_into_clusters_that_no_other_has():
    world = deploy(World(a=[4], b=[4], c=[4]), APART, one=(1, 1), two=(1, 1)).run(20)
    world.change("one", 12)
    assert len(world.run(40).running("one")) == 8 and are_apart(world)


def test_members_that_share_a_cluster_are_parted_without_loss():
    world = World(a=[8], b=[8])
    for name in ("one", "two"):
        world.deploy(name, 2, placement={"clusterAffinity": {"clusterNames": ["a"]}})
        world.apps[name].labels = {"role": "store"}
    world.run(20)
    for name in world.apps:
        world.policy(name, placement={"workloadAffinity": APART})
    assert are_apart(run_without_loss(world, 60)) and is_whole(world)


def test_groups_that_repel_each_other_go_whole_to_different_clusters():
    world = World(a=[64], b=[4])
    for shard in "xy":
        deploy(world, TOGETHER | APART, {"app": shard, "role": "store"}, **{f"db-{shard}": (1, 1)})
        deploy(world, TOGETHER | APART, {"app": shard}, **{f"api-{shard}": (1, 1)})
    world.run(20)
    assert world.ready("db-x") == world.ready("api-x") != world.ready("db-y") == world.ready("api-y")
    assert is_whole(world)


def test_rules_that_contradict_each_other_are_reported():
    world = deploy(World(a=[8], b=[8]), TOGETHER | APART, one=(1, 1), two=(1, 1)).run(20)
    assert world.condition("one").reason == "RulesConflict" and is_whole(world)
