import json

import pytest

from e2e.testbed import deployment
from smartprop.api.cluster_policy import KarmadaNamespace
from smartprop.cluster.clusters import ready_cluster
from smartprop.cluster.snapshot import Snapshot
from smartprop.kube.resources import CLUSTER_POLICY, POLICY, WORKLOADS
from smartprop.offline.adopt.checks import Adoption
from smartprop.planner.observe.cycle import Settings
from smartprop.planner.plan import plan
from smartprop.scheduling.scoring.table import Table
from tests.planner.output.test_claims import DEPLOYMENTS, WEB, add_app
from tests.world import World

TEAMS = {"matchLabels": {"team": "yes"}}


def only(*clusters):
    return {"clusterAffinity": {"clusterNames": list(clusters)}}


@pytest.fixture
def world():
    world = World(a=[8], b=[8])
    world.namespace_labels = {"team": "yes"}
    world.cluster_policy("fleet", DEPLOYMENTS, namespaceSelector=TEAMS, placement=only("a"))
    add_app(world.run(1), "web")
    return world.run(5)


def test_it_places_workloads_and_names_their_namespace(world):
    assert world.ready("web") == {"a": 2} and world.condition("fleet").status == "True"
    assert world.listed("web", "fleet").namespace == "shop"
    world.change("web", replicas=9)
    assert (
        world.run(15).condition("fleet").message.startswith("In shop: Deployment/web has no room for 1 of 9")
    )


def test_a_namespaced_policy_takes_over_in_place_and_is_no_conflict(world):
    running = world.running("web")
    world.policy("web", priority=-5)
    assert world.run(5).generated[WEB].owner == "web" and world.running("web") == running
    assert world.condition("web").status == "True" and world.condition("fleet").reason != "Conflict"
    world.delete_policy("web")
    assert world.run(5).generated[WEB].owner == "ClusterSmartPropagationPolicy/fleet"


def test_a_hand_written_policy_in_the_namespace_wins_over_it(world):
    world.catch_all("b", priority=-100)
    add_app(world.run(2), "api")
    assert (world.run(5).ready("api"), world.ready("web")) == ({"b": 2}, {"a": 2})


def test_a_namespace_that_is_no_longer_selected_is_let_go_after_the_wait(world):
    world.namespace_labels = {}
    assert WEB in world.run(200, every=20).generated
    assert world.run(200, every=20).generated == {}


def test_an_invalid_one_changes_nothing(world):
    world.policies["fleet"] = CLUSTER_POLICY.parse_live({"metadata": {"name": "fleet"}, "spec": {}})
    written = len(world.writes)
    assert len(world.run(900, every=50).writes) == written
    assert world.condition("fleet").reason == "InvalidSpec"


def test_it_does_not_take_the_workloads_of_a_policy_that_has_become_invalid(world):
    world.policy("web", placement=only("b"))
    running = world.run(30).running("web")
    world.policies["web"] = POLICY.parse_live({"metadata": {"name": "web", "namespace": "shop"}, "spec": {}})
    assert world.run(900, every=30).running("web") == running


def test_an_object_that_it_holds_is_reported_to_a_namespaced_policy_and_can_be_adopted(world):
    world.cluster_policy("fleet", DEPLOYMENTS, {"apiVersion": "v1", "kind": "ConfigMap"}, placement=only("a"))
    world.run(2).add_config()
    world.run(2).config_policy()
    assert world.run(2).condition("objects").reason == "HeldByOtherPolicy"
    (found,) = Adoption(world.snapshot, "shop", duplicated=False).candidates()
    assert (found.ref.name, found.obstacle) == ("settings", "")


def fleet_of(namespaces, each, *selectors, **spec):
    workloads = [
        WORKLOADS["Deployment"].parse(
            manifest | {"metadata": {"name": f"app{number}", "namespace": f"team{team}"}}
        )
        for manifest in [deployment("app", 1, "1m", "1Mi")]
        for team in range(namespaces)
        for number in range(each)
    ]
    names = [*(f"team{team}" for team in range(namespaces)), "kube-system", "karmada-es-a"]
    policy = CLUSTER_POLICY.parse(
        {"metadata": {"name": "fleet"}, "spec": {"resourceSelectors": selectors, **spec}}
    )
    objects = [ready_cluster("a"), policy, *workloads, *(KarmadaNamespace(name=name) for name in names)]
    members = {"a": World(a=[64]).members["a"].observe(0)}
    return plan(Snapshot(0, members).including(objects), Table.empty(), Settings())


def test_each_selector_goes_where_it_applies():
    role = {"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "ClusterRole", "name": "reader"}
    service = {"apiVersion": "v1", "kind": "Service"}
    result = fleet_of(2, 1, role, service, DEPLOYMENTS | {"namespace": "team1"})
    assert {(write.body["kind"], *write.key) for write in result.writes} == {
        ("ClusterPropagationPolicy", "", "smartprop-objects.cluster-fleet"),
        ("PropagationPolicy", "team0", "smartprop-objects.cluster-fleet"),
        ("PropagationPolicy", "team1", "smartprop-objects.cluster-fleet"),
        ("PropagationPolicy", "team1", "smartprop-deployment-app0"),
    }
    assert next(write.selectors for write in result.writes if not write.key[0]) == [role]


def test_its_status_stays_small_at_ten_thousand_workloads():
    status = fleet_of(100, 100, DEPLOYMENTS, suspend=True).statuses["", "fleet"]
    assert status.placed == "0/10000" and len(json.dumps(status.to_json())) < 20_000
