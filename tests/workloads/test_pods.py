import pytest

from smartprop.api.spec.selectors import Taint
from smartprop.cluster.layout import Layout
from smartprop.cluster.members import Member, Node
from smartprop.workloads.pod.spec import PodSpec


def container(cpu, **more):
    return {"resources": {"requests": {"cpu": cpu}}, **more}


def pod(**spec):
    return PodSpec.model_validate({"containers": [container("1"), container("500m")]} | spec)


@pytest.mark.parametrize(
    ("spec", "millicores"),
    [
        ({}, 1500),
        ({"initContainers": [container("2")]}, 2000),
        ({"initContainers": [container("1", restartPolicy="Always"), container("2")]}, 3000),
        ({"initContainers": [container("2"), container("1", restartPolicy="Always")]}, 2500),
        ({"overhead": {"cpu": "250m"}}, 1750),
        ({"resources": {"requests": {"cpu": 4}}}, 4000),
        ({"containers": [{"resources": {"limits": {"cpu": 0.1}}}]}, 100),
        ({"containers": [container("1e-4")]}, 1),
    ],
)
def test_size(spec, millicores):
    assert pod(**spec).size == {"cpu": millicores, "pods": 1}


def requiring(*terms):
    terms = [
        {"matchExpressions": [{"key": key, "operator": how, "values": values}]} for key, how, values in terms
    ]
    return {
        "affinity": {
            "nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": terms}}
        }
    }


@pytest.mark.parametrize(
    ("spec", "admitted"),
    [
        ({}, [True, True, False]),
        ({"tolerations": [{"key": "gpu", "operator": "Exists"}]}, [True, True, True]),
        ({"nodeSelector": {"size": "2"}}, [False, True, False]),
        ({"nodeName": "a"}, [True, False, False]),
        (requiring(("size", "Gt", ["1"])), [False, True, False]),
        (requiring(("size", "NotIn", ["2"]), ("size", "Lt", ["3"])), [True, True, False]),
        (requiring(("size", "DoesNotExist", [])) | {"nodeSelector": {"size": "2"}}, [False] * 3),
    ],
)
def test_node_rules(spec, admitted):
    nodes = [
        Node("a"),
        Node("b", labels={"size": "2"}),
        Node("c", taints=[Taint(key="gpu", effect="NoSchedule")]),
    ]
    assert Layout({"one": Member(nodes=nodes)}, ()).admitted(pod(**spec)).tolist() == admitted


def test_a_label_that_the_source_cannot_see_is_assumed_to_match():
    member = Member(nodes=[Node("a", labels={"zone": "x"})], exported_labels=frozenset({"zone"}))
    layout, hidden = Layout({"one": member}, ()), pod(nodeSelector={"disk": "ssd", "zone": "x"})
    assert layout.admitted(hidden).all()
    assert layout.hidden_labels(hidden, ["one"]) == ["disk"]
    assert not layout.admitted(pod(nodeSelector={"zone": "y"})).any()
