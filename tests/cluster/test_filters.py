"""Pod rules between workloads of one cycle. e2e/test_fit.py has the real scheduler judge single ones."""

from dataclasses import replace

import numpy as np
import pytest

from smartprop.cluster.usage.hourly import Profile
from smartprop.planner.observe.pod_rules import unverified_rules
from smartprop.planner.observe.requirements import quota_capacity, without
from smartprop.planner.place.misfit import misfit
from smartprop.scheduling.followers import behind_leaders, leaders_of
from smartprop.scheduling.model.kube_scheduler import bind
from smartprop.scheduling.request import PlacementRequest
from smartprop.workloads.workload import Ref
from tests.combinations import HOST, REQUIRED, ZONE, combination, named
from tests.fitting import Fleet, member

NODES = [
    named(
        "Node",
        name,
        labels={HOST: name, ZONE: name[0]},
        status={"allocatable": {"cpu": cpu, "memory": "9Gi", "pods": 99}},
    )
    for name, cpu in {"a1": 4, "a2": 4, "b1": 2}.items()
]


def pod(app, resources=None, port=None, **spec):
    ports = [{"hostPort": port}] if port else []
    container = {
        "name": "app",
        "resources": {"requests": {"cpu": 1}} if resources is None else resources,
        "ports": ports,
    }
    return named("Pod", app, "shop", {"app": app}, spec={"containers": [container], **spec})


def term(app, key, **more):
    return {"topologyKey": key, "labelSelector": {"matchLabels": {"app": app}}, **more}


def near(app, key):
    return {"podAffinity": {REQUIRED: [term(app, key)]}}


def apart(app, key, **more):
    return {"podAntiAffinity": {REQUIRED: [term(app, key, **more)]}}


def spread(app, key, **more):
    return [term(app, key, maxSkew=1, whenUnsatisfiable="DoNotSchedule", **more)]


def running(template, node, revision="r1", **metadata):
    owner = {"kind": "ReplicaSet", "name": f"{template['metadata']['name']}-{revision}"}
    labels = template["metadata"]["labels"] | {"pod-template-hash": revision}
    metadata = template["metadata"] | {"labels": labels, "ownerReferences": [owner]} | metadata
    return template | {"metadata": metadata, "spec": template["spec"] | {"nodeName": node}}


def quota(hard, used=None):
    return named("ResourceQuota", "team", "shop", spec={"hard": hard}, status={"used": used or {}})


def limit_range(**bounds):
    return named("LimitRange", "usual", "shop", spec={"limits": [{"type": "Container", **bounds}]})


def fleet_of(*pods, objects=()):
    return Fleet({"one": member([*NODES, *objects])}, *pods)


def place(fleet, index, count):
    per_node = bind(fleet.nodes, fleet.requirements[index], np.array([count]))
    fleet.nodes = fleet.nodes.with_pods(fleet.requirements[index], per_node)
    return per_node


@pytest.mark.parametrize(
    ("first", "second", "objects", "before", "after"),
    [
        (pod("db", port=80), pod("web", port=80), [], 3, 2),
        (pod("db"), pod("web", affinity=apart("db", ZONE)), [], 10, 2),
        (pod("db", affinity=apart("web", ZONE)), pod("web"), [], 10, 2),
        (pod("db"), pod("web", affinity=near("db", HOST)), [], 0, 3),
        (pod("db"), pod("web"), [quota({"cpu": 5}, {"cpu": 1})], 4, 3),
        (pod("db"), pod("web"), [quota({"count/deployments.apps": 1})], 10, 0),
    ],
)
def test_a_promise_binds_the_next_workload_until_it_is_withdrawn(first, second, objects, before, after):
    fleet = fleet_of(first, second, objects=objects)
    assert fleet.capacity(1) == [before]
    per_node = place(fleet, 0, 1)
    assert fleet.capacity(1) == [after]
    fleet.nodes = fleet.nodes.with_pods(fleet.requirements[0], -per_node)
    assert fleet.capacity(1) == [before]


def test_promised_replicas_count_as_they_will_when_they_are_seen():
    for seed in range(60):
        drawn = combination(seed)
        objects = [item for item in drawn.objects if item["kind"] in ("Node", "Pod", "Namespace")]
        other = combination(seed + 1000).pod
        other["metadata"] = drawn.pod["metadata"] | {"name": "other"}
        fleet = Fleet({"one": member(objects)}, drawn.pod, other)
        if "runtimeClassName" in drawn.pod["spec"]:
            continue
        capacity = fleet.capacity()[0]
        per_node = place(fleet, 0, (capacity + 1) // 2)
        assert per_node.sum() == (capacity + 1) // 2, seed
        names = [name for (_, name), index in fleet.layout.node_index.items() for _ in range(per_node[index])]
        seen = [drawn.pod | {"spec": drawn.pod["spec"] | {"nodeName": name}} for name in names]
        later = Fleet({"one": member(objects + seen)}, drawn.pod, other)
        assert (fleet.capacity(0), fleet.capacity(1)) == (later.capacity(0), later.capacity(1)), seed


def test_clusters_are_judged_together_as_they_are_alone():
    for seed in range(40):
        drawn = combination(seed)
        members = {f"c{other}": member(combination(other).nodes + drawn.policies) for other in range(3)}
        members["own"] = member(drawn.objects)
        alone = [Fleet({name: each}, drawn.pod).capacity()[0] for name, each in members.items()]
        assert Fleet(members, drawn.pod).capacity() == alone, seed


def test_replicas_land_as_a_spread_makes_them():
    fleet = fleet_of(pod("web", topologySpreadConstraints=spread("web", ZONE)))
    assert fleet.capacity() == [5]
    assert place(fleet, 0, 4).tolist() == [1, 1, 2]
    assert place(fleet, 0, 9).sum() == 1


def test_the_first_of_a_group_is_promised_only_the_smallest_domain():
    web = pod("web", affinity=near("web", ZONE))
    assert fleet_of(web).capacity() == [2]
    assert fleet_of(web, objects=[running(web, "a1")]).capacity() == [7]


@pytest.mark.parametrize("sees_pods", [True, False])
@pytest.mark.parametrize(
    ("web", "objects"),
    [
        (pod("web", port=80), []),
        (pod("web", affinity=apart("web", HOST)), []),
        (pod("web"), [quota({"pods": 3}, {"pods": 2})]),
    ],
)
def test_a_workload_gets_back_what_its_own_pods_hold(web, objects, sees_pods):
    seen = member([*NODES, *objects, running(web, "a1"), running(web, "a2")])
    if not sees_pods:
        groups = {
            ref: [replace(group, traits=None, bill=None) for group in parts]
            for ref, parts in seen.pods.items()
        }
        seen = replace(seen, occupants=None, pods=groups)
    fleet = Fleet({"one": seen}, web)
    assert fleet.capacity() == [1]
    fleet.nodes = without(fleet.nodes, fleet.layout, [fleet.infos[0].pods])
    assert fleet.capacity() == [3]


def test_a_pod_that_waits_for_a_node_is_not_charged_twice():
    web = pod("web")
    fleet = fleet_of(
        web, pod("db"), objects=[quota({"pods": 3}, {"pods": 2}), running(web, ""), running(web, "")]
    )
    assert [quota_capacity(fleet.nodes, replica).tolist() for replica in fleet.requirements] == [[3], [1]]
    place(fleet, 0, 2)
    assert (fleet.capacity(0), fleet.capacity(1)) == ([1], [1])


def test_match_label_keys_tell_revisions_apart():
    web = pod("web", affinity=apart("web", HOST, matchLabelKeys=["pod-template-hash"]))
    old = running(web, "a1", "old", creationTimestamp="2026-01-01T00:00:00Z")
    new = running(web, "a2", "new", creationTimestamp="2026-01-02T00:00:00Z")
    fleet = fleet_of(web, objects=[old, new])
    assert place(fleet, 0, 3).tolist() == [1, 0, 1]


def test_a_limit_range_sizes_the_pod_only_in_its_own_cluster():
    web = pod("web", {})
    limited = [limit_range(defaultRequest={"cpu": 2}), running(pod("web", {"requests": {"cpu": 2}}), "b1")]
    assert Fleet({"a": member(NODES + limited), "b": member(NODES)}, web).capacity() == [4, 297]


@pytest.mark.parametrize(("reason", "millicores"), [("Deferred", 3000), ("Infeasible", 2000)])
def test_a_resize_in_place_counts_unless_it_is_refused(reason, millicores):
    status = {
        "conditions": [{"type": "PodResizePending", "status": "True", "reason": reason}],
        "containerStatuses": [{"name": "app", "resources": {"requests": {"cpu": "2"}}}],
    }
    growing = running(pod("web", {"requests": {"cpu": "3"}}), "a1") | {"status": status}
    assert member([*NODES, growing]).nodes[0].requested["cpu"] == millicores


def test_a_jobs_pods_are_traced_to_it():
    batch = running(pod("batch"), "a1", ownerReferences=[{"kind": "Job", "name": "batch"}])
    assert member([*NODES, batch]).pods[Ref("shop", "Job", "batch")][0].bound == {"a1": 1}


@pytest.mark.parametrize(
    ("web", "objects", "cause"),
    [
        (pod("web", nodeSelector={"disk": "ssd"}), [], "node selector"),
        (pod("web", port=80), [], "host port 80/TCP"),
        (pod("web", affinity=apart("web", ZONE)), [], f"pod anti-affinity on {ZONE}"),
        (pod("web", affinity=near("db", HOST)), [], f"pod affinity on {HOST}"),
        (
            pod("web"),
            [running(pod("db", affinity=apart("web", ZONE)), node) for node in ("a1", "b1")],
            "other pods'",
        ),
        (pod("web", topologySpreadConstraints=spread("web", ZONE)), [], f"topology spread on {ZONE}"),
        (pod("web"), [quota({"cpu": 2, "pods": 9})], "ResourceQuota team has too little requests.cpu left"),
        (pod("web"), [quota({"limits.memory": "1Gi"})], "ResourceQuota team needs limits.memory"),
        (pod("web"), [limit_range(min={"cpu": 2})], "LimitRange usual needs a request of at least 2 CPU"),
        (pod("web", runtimeClassName="kata"), [], "no RuntimeClass kata"),
        (pod("web"), [], "0/3 nodes are available: 3 short of free cpu"),
    ],
)
def test_the_rule_that_stops_the_next_replica_is_named(web, objects, cause):
    fleet = fleet_of(web, objects=objects)
    assert bool(misfit(fleet.nodes, fleet.requirements[0], fleet.layout, "one")) == (fleet.capacity() == [0])
    place(fleet, 0, 99)
    assert cause in misfit(fleet.nodes, fleet.requirements[0], fleet.layout, "one")


def test_what_a_source_cannot_see_is_named_and_assumed_to_pass():
    web = pod("web", port=80, affinity=near("db", ZONE), resourceClaims=[{"name": "gpu"}])
    blind = replace(member(NODES), occupants=None, exported_labels=frozenset())
    fleet = Fleet({"blind": blind, "seen": member(NODES)}, web)
    workload = fleet.infos[0].workload
    assert fleet.capacity() == [3, 0]
    assert unverified_rules(workload, fleet.layout, ["seen"]) == ["device claims"]
    assert unverified_rules(workload, fleet.layout, ["blind"]) == [
        "host ports",
        f"node label {ZONE}",
        "pod affinity",
        "device claims",
    ]


def test_a_dead_node_that_the_pod_tolerates_is_named():
    dead = named("Node", "dead", status={"conditions": [{"type": "Ready", "status": "False"}]})
    fleet = fleet_of(pod("web", tolerations=[{"operator": "Exists"}]), pod("db"), objects=[dead])
    named_rules = [unverified_rules(item.workload, fleet.layout, ["one"]) for item in fleet.infos]
    assert named_rules == [["tolerated nodes that are not Ready"], []]


def test_measured_use_weighs_on_load_and_not_on_room():
    fleet = fleet_of(pod("web", {"requests": {"memory": "1Mi"}}))
    fleet.requirements[0] = replace(fleet.requirements[0], profile=Profile(np.full((4, 24), 900, np.float32)))
    place(fleet, 0, 20)
    assert fleet.nodes.excess.ravel().tolist() == [20 * 900, 0]
    assert fleet.capacity() == [297 - 20]


def test_a_follower_is_planned_after_the_workload_that_it_needs():
    fleet = fleet_of(pod("web", affinity=near("db", HOST)), pod("db"), pod("other"))
    assert behind_leaders(
        [0, 2, 1], leaders_of([PlacementRequest(replica, 1) for replica in fleet.requirements])
    ) == [2, 1, 0]
