import random
from dataclasses import asdict

import pytest

from smartprop.sources.member.assembly import Assembly, member_of
from tests.fitting import PARSE

NODES = ["a", "b", "c"]


def node(name):
    return PARSE["Node"]({"metadata": {"name": name}, "status": {"allocatable": {"cpu": "8"}}})


def pod(draw):
    app, revision = draw.choice(["web", "db", None]), draw.randint(1, 2)
    metadata = {
        "namespace": "shop",
        "labels": {"pod-template-hash": f"r{revision}"},
        "creationTimestamp": f"2027-01-01T00:00:0{draw.randrange(9)}Z",
        "ownerReferences": [{"kind": "ReplicaSet", "name": f"{app}-r{revision}"}] if app else [],
    }
    if draw.random() < 0.2:
        metadata["deletionTimestamp"] = "2027-01-02T00:00:00Z"
    containers = [{"resources": {"requests": {"cpu": str(revision)}}}]
    spec = {"nodeName": draw.choice([*NODES, ""]), "containers": containers}
    status = {"nominatedNodeName": draw.choice(["a", ""]), "conditions": [{"type": "PodScheduled"}]}
    return PARSE["Pod"]({"metadata": metadata, "spec": spec, "status": status})


def contents(member):
    groups = {ref: [repr(group) for group in groups] for ref, groups in member.pods.items()}
    occupants = {traits: sorted(nodes) for traits, nodes in member.occupants.items()}
    return [asdict(each) for each in member.nodes], groups, occupants


@pytest.mark.parametrize("seed", range(5))
def test_following_changes_gives_what_starting_afresh_does_and_leaves_earlier_members_alone(seed):
    draw, assembly, pods, made = random.Random(seed), Assembly(), {}, []
    for _ in range(60):
        for name in draw.sample(range(12), draw.randint(1, 3)):
            pods[name] = pod(draw) if draw.random() < 0.6 else None
        records = [*map(node, NODES), *filter(None, pods.values())]
        made.append((assembly.member(records, 0, "memberApi"), contents(member_of(records, 0, "memberApi"))))
    assert [contents(member) for member, _ in made] == [expected for _, expected in made]


def test_an_owner_whose_pods_are_the_same_keeps_its_groups():
    draw, assembly = random.Random(0), Assembly()
    pods = [pod(draw) for _ in range(20)]
    before = assembly.member(pods, 0, "memberApi").pods
    web = next(each for each in pods if each.likeness.owner and each.likeness.owner.name == "web")
    after = assembly.member([each for each in pods if each is not web], 0, "memberApi").pods
    assert {ref.name: after[ref] is before[ref] for ref in before} == {"web": False, "db": True}
