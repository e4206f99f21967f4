import json
from collections import Counter

import pytest
import yaml

from smartprop.offline.naming import what_if_of
from smartprop.offline.preview import preview
from tests.cli.running import SHOP, smartprop, web
from tests.world import World
from tests.world.custom import add_cron_job, select

pytestmark = pytest.mark.usefixtures("untrained")


def foreseen(world, lost=(), scaled=()):
    snapshot = world.snapshot
    result = preview(snapshot, set(snapshot.policies), what_if=what_if_of(lost, scaled, "shop", snapshot))
    return {
        decision.workload.name: (dict(+decision.split), decision.unplaced) for decision in result.decisions
    }


def running_world():
    world = World(a=[4], b=[6], c=[8])
    for name, replicas in (("web", 6), ("batch", 7)):
        world.deploy(name, replicas, failoverAfterSeconds=10)
        world.run(15)
    return world


@pytest.mark.parametrize(
    ("lost", "scaled"),
    [(["a"], {}), ([], {"web": 11}), ([], {"web": 14}), ([], {"web": 2}), (["c"], {"batch": 3}), (["c"], {})],
)
def test_what_is_foreseen_is_what_the_operator_then_achieves(lost, scaled):
    world = running_world()
    before = {name: world.ready(name) for name in world.apps}
    outcome = foreseen(world, lost, [f"{name}={count}" for name, count in scaled.items()])
    for name, count in scaled.items():
        world.change(name, count)
    for cluster in lost:
        world.set_up(cluster, False)
    world.run(40, every=2)
    short = {name: app.replicas - sum(world.ready(name).values()) for name, app in world.apps.items()}
    assert sum(unplaced for _, unplaced in outcome.values()) == sum(short.values())
    for name, (split, unplaced) in outcome.items():
        assert sum(split.values()) == world.apps[name].replicas
        if not lost and not unplaced:
            assert split == world.ready(name)
        if name not in scaled:
            assert set(Counter(before[name]) - Counter(split)) <= set(lost)


def test_a_scale_up_takes_no_room_from_a_workload_that_is_only_planned():
    other = web(3, "2") | {"metadata": {"name": "other"}}
    text = yaml.safe_dump_all([web(2, "2"), other])
    rows = [
        line.split() for line in smartprop("plan", "--scale", "web=99", text=text).stdout.splitlines()[2:]
    ]
    unplaced = {row[0]: int(row[-1]) for row in rows}
    assert unplaced == {"default/Deployment/other": 0, "default/Deployment/web": 99 - (8 + 8 + 4 - 3)}


def test_the_table_shows_each_count_before_and_after():
    result = smartprop("plan", "-f", SHOP, "--scale", "default/deployment/frontend=4", "--lose", "memory")
    assert result.exit_code == 0
    assert result.stdout.splitlines()[-1].split()[1:] == ["6", "->", "4", "4", "0", "2", "->", "0", "0"]


def test_replicas_with_volumes_are_unplaced_when_their_cluster_is_lost():
    result = smartprop("plan", "--lose", "core", text=json.dumps(web(2, "5", kind="StatefulSet")))
    assert (result.exit_code, result.stdout.split()[-1]) == (1, "2")
    assert "stays with its volumes in core" in result.stderr


@pytest.mark.parametrize(("concurrency", "unplaced"), [("Allow", 0), ("Forbid", 1)])
def test_a_cron_job_that_stays_in_the_lost_cluster_is_unplaced(concurrency, unplaced):
    world = World(a=[8], b=[4], c=[4])
    cron = add_cron_job(world, "report")
    cron.fields["concurrencyPolicy"] = concurrency
    select(world, cron)
    assert foreseen(world.run(5), ["a"])["report"][1] == unplaced


def test_losing_most_clusters_moves_nothing():
    result = smartprop("plan", "-f", SHOP, "--lose", "core", "--lose", "memory")
    assert (result.exit_code, result.stdout.split()[-1]) == (1, "6")
    assert "most clusters failed at once" in result.stderr


@pytest.mark.parametrize(
    ("flag", "cause"),
    [
        ("--lose=cor", "no such cluster; did you mean core?"),
        ("--scale=fronted=2", "did you mean default/frontend?"),
        ("--scale=job/frontend=2", "no Job frontend"),
        *((f"--scale={entry}", "takes WORKLOAD=REPLICAS") for entry in ("frontend", "frontend=-1", "=2")),
        ("--scale=frontend=100001", "from 0 to 100000"),
    ],
)
def test_a_bad_question_exits_2(flag, cause):
    result = smartprop("plan", "-f", SHOP, flag)
    assert result.exit_code == 2
    assert cause in result.stderr


def test_rebalance_shows_moves_from_files_alone(tmp_path):
    metadata = {"namespace": "default", "labels": {"pod-template-hash": "h"}}
    metadata["ownerReferences"] = [{"kind": "ReplicaSet", "name": "web-h"}]
    pods = [
        {"metadata": metadata | {"name": f"web-{number}"}}
        | {"spec": web(cpu="1", nodeName=f"edge-{number + 1}")["spec"]["template"]["spec"]}
        for number in range(8)
    ]
    (tmp_path / "pods.json").write_text(json.dumps({"kind": "PodList", "items": pods}))
    flags = f"--cluster=edge={tmp_path / 'pods.json'}", "--rebalance", "-o", "json"
    (move,) = json.loads(smartprop("plan", *flags, text=json.dumps(web(8, "1"))).stdout)["moves"]
    assert move["from"] == {"edge": 8} and move["to"].get("edge", 0) < 8


def test_a_file_that_scales_a_live_workload_is_planned_as_that_scale(monkeypatch):
    world = World(a=[4], b=[16])
    world.deploy("web", 3, placement={"clusterAffinity": {"clusterNames": ["a"]}})
    world.run(5).policy("web")
    snapshot = world.run(5).snapshot
    monkeypatch.setattr("smartprop.cli.input.snapshot._read_fleet", lambda *_: snapshot)
    world.change("web", 10)
    manifest = web() | world.apps["web"].manifest()
    result = smartprop("plan", text=json.dumps(manifest))
    assert (result.exit_code, result.stdout.split()[-4:]) == (0, ["10", "4", "6", "0"])
