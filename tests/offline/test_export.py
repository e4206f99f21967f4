from dataclasses import replace

from smartprop.api.propagation import TOLERATE_ALL, static_weights
from smartprop.kube.resources import PROPAGATION
from smartprop.offline.export import export
from tests.world import World
from tests.world.member import Template

WEB = {"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"}


def exported(world):
    result = export(world.run(1).snapshot)
    return result, {policy["metadata"]["name"]: policy["spec"] for policy in result.policies}


def test_the_split_is_kept_under_a_new_name_with_nothing_of_ours():
    world = World(a=[2], b=[3])
    world.deploy("web", 5)
    service = {"apiVersion": "v1", "kind": "Service", "name": "web"}
    world.policy("web", resourceSelectors=[WEB, service, WEB | {"name": "absent"}], propagateDeps=True)
    result, specs = exported(world.run(5))
    assert list(specs) == ["exported-objects-web", "exported-deployment-web"]
    assert all(policy["metadata"].keys() == {"name", "namespace"} for policy in result.policies)
    spec = specs["exported-deployment-web"]
    assert static_weights(spec["placement"]) == {"a": 2, "b": 3}
    assert spec["propagateDeps"] and "clusterTolerations" not in spec["placement"]
    assert result.complete and not result.notes
    assert not export(world.snapshot, "other").policies


def test_taints_count_again_except_where_they_would_stop_pods():
    world = World(a=[4], b=[4])
    own = {"key": "spot", "operator": "Exists"}
    world.deploy("web", 6, placement={"clusterTolerations": [own]})
    world.deploy("db", 1, kind="StatefulSet")
    world.run(5).taints["a"] = [{"key": key, "effect": "NoExecute"} for key in ("spot", "drain")]
    result, specs = exported(world)
    drain = {"key": "drain", "operator": "Exists", "effect": "NoExecute"}
    assert specs["exported-deployment-web"]["placement"]["clusterTolerations"] == [drain, own]
    assert specs["exported-statefulset-db"]["placement"]["clusterTolerations"] == TOLERATE_ALL
    assert "tolerates drain" in result.notes[0]


def test_no_part_of_a_step_that_stops_first_is_exported_as_complete():
    world = World(a=[4], b=[0])
    world.deploy("web", 1, template=Template(1, 10), moves={"maxSurge": 0, "maxUnavailable": "100%"})
    world.run(15).add_node("b", 4)
    world.taints["a"] = [{"key": "drain", "effect": "NoExecute"}]
    complete = [exported(world)[0].complete for _ in range(30)]
    assert complete[3:12] == [False] * 9 and complete[-1]


def test_a_held_step_stays_held_and_the_export_is_incomplete():
    world = World(a=[5], b=[16])
    world.deploy("web", 5, placement={"clusterAffinity": {"clusterNames": ["a"]}})
    world.run(5).policy("web")
    world.change("web", cpu=2, start_seconds=60)
    result, specs = exported(world.run(15))
    assert specs["exported-deployment-web"]["suspension"] == {
        "dispatchingOnClusters": {"clusterNames": ["a"]}
    }
    assert not result.complete and "a move is under way" in result.notes[0]


def test_a_workload_that_never_ran_becomes_scalable_unless_it_has_volumes():
    world = World(a=[4], b=[4])
    world.deploy("web", 0)
    result, specs = exported(world.run(5))
    assert static_weights(specs["exported-deployment-web"]["placement"]) == {"a": 1, "b": 1}
    assert result.complete and "suspension" not in specs["exported-deployment-web"]
    world.deploy("db", 0, kind="StatefulSet")
    result, specs = exported(world.run(5))
    assert specs["exported-statefulset-db"]["suspension"] and not result.complete


def test_it_outranks_only_the_policies_that_could_claim_the_workload():
    world = World(a=[4])
    world.deploy("web", 1)
    rivals = {
        "catch-all": ({"kind": "Deployment"}, 7),
        "unrelated": (WEB | {"name": "api"}, 50),
        "exported-deployment-web": (WEB, 8),
    }
    for name, (selector, priority) in rivals.items():
        spec = {"resourceSelectors": [selector], "priority": priority}
        world.extras.append(
            PROPAGATION.parse({"metadata": {"name": name, "namespace": "shop"}, "spec": spec})
        )
    assert exported(world.run(3))[1]["exported-deployment-web"]["priority"] == 8


def test_a_workload_that_another_policy_holds_is_left_to_it():
    world = World(a=[4])
    world.deploy("web", 1)
    snapshot = world.run(5).snapshot
    held = {ref: item.changed(claimed_by="old") for ref, item in snapshot.workloads.items()}
    result = export(replace(snapshot, workloads=held))
    assert not result.policies and "left to PropagationPolicy old" in result.notes[0]


def test_a_workload_with_no_policy_yet_makes_the_export_incomplete():
    world = World(a=[4])
    world.deploy("web", 1)
    result = export(world.run(1).snapshot)
    assert not result.complete and "has not been sent anywhere" in result.notes[0]
