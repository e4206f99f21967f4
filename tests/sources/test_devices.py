import json

import pytest

from smartprop.cluster.clusters import Cluster
from smartprop.cluster.layout import Layout
from smartprop.cluster.members import Member, Node
from smartprop.cluster.nodes import ReplicaRequirements
from smartprop.planner.observe.pod_rules import unverified_rules
from smartprop.planner.place.misfit import misfit
from smartprop.sources.files.dumps import read_member
from tests.controller.fake_member import node, pod
from tests.devices import DRIVER, GPU, WHOLE_GPUS, claim, device, device_class, resource_slice
from tests.fitting import Fleet, member, workload

ONE = node("one") | {"kind": "Node"}
THREE = resource_slice("one", device("a"), device("b"), device("part", kind="mig"))
TYPE = f"device.attributes['{DRIVER}'].type"


def asking(resource=GPU):
    wanting = pod("train") | {"kind": "Pod"}
    wanting["spec"]["containers"][0]["resources"]["limits"] = {resource: "1"}
    return wanting


def judged(*objects, resource=GPU):
    """How many pods fit, and what could not be checked."""
    fleet = Fleet({"a": member(objects)}, asking(resource))
    return fleet.capacity()[0], unverified_rules(workload(asking(resource)), fleet.layout, ["a"])


@pytest.mark.parametrize(
    ("others", "fit"),
    [
        ([], 2),
        ([claim("one", "a")], 1),
        ([claim("one", "a", adminAccess=True), claim("one", "part")], 2),
        ([asking()], 1),
        ([asking(), claim("one", "a")], 1),
        ([resource_slice("one", device("a"), generation=2)], 1),
        ([resource_slice("one", device("a", taints=[{"effect": "NoSchedule"}]), generation=2)], 0),
        ([resource_slice("gone", device("a"))], 2),
    ],
)
def test_the_free_devices_of_the_class_count(others, fit):
    assert judged(ONE, device_class(), THREE, *others) == (fit, [])


@pytest.mark.parametrize(
    ("expression", "fit", "exact"),
    [
        (f'device.driver=="{DRIVER}"', 3, True),
        ("device.driver == 'other'", 0, True),
        (f"{TYPE} != 'gpu'", 1, True),
        (f"device.attributes['{DRIVER}']['type'] == 'mig'", 1, True),
        (f"{TYPE} == 'a && b'", 0, True),
        (f"{WHOLE_GPUS} && device.capacity['{DRIVER}'].memory.compareTo(quantity('9Gi')) >= 0", 2, False),
        (f"{WHOLE_GPUS} && (false || true)", 2, False),
        (f"{WHOLE_GPUS} && false || true", 3, False),
        (f"!(true && {TYPE} == 'gpu' && true)", 3, False),
    ],
)
def test_a_condition_that_is_not_understood_passes_and_is_unverified(expression, fit, exact):
    unverified = [] if exact else [f"devices for {GPU}"]
    assert judged(ONE, device_class(expression=expression), THREE) == (fit, unverified)


@pytest.mark.parametrize(
    "devices",
    [
        resource_slice("", device("a")),
        resource_slice("one", device("a", consumesCounters=[{"counterSet": "x"}])),
    ],
)
def test_shared_and_partitioned_devices_are_unverified(devices):
    assert judged(ONE, device_class(), devices) == (1, [f"devices for {GPU}"])


def test_a_device_plugin_comes_first():
    plugin = ONE | {"status": {"allocatable": ONE["status"]["allocatable"] | {GPU: "5"}}}
    assert judged(plugin, device_class(), THREE)[0] == 5


def test_the_newer_class_serves_a_resource_and_each_has_a_name_of_its_own():
    newer = device_class("parts", f"{TYPE} == 'mig'")
    newer["metadata"]["creationTimestamp"] = "2026-01-01T00:00:00Z"
    objects = ONE, newer, device_class(), THREE
    assert judged(*objects)[0] == 1
    assert judged(*objects, resource="deviceclass.resource.kubernetes.io/gpu")[0] == 2


def test_files_hold_devices_too(tmp_path):
    (tmp_path / "dump.json").write_text(json.dumps([ONE | {"apiVersion": "v1"}, device_class(), THREE]))
    assert read_member([tmp_path]).nodes[0].allocatable[GPU] == 2


@pytest.mark.parametrize(
    ("version", "seen", "cause"),
    [
        ("v1.36.1", {"source": "prometheus"}, "what DRA serves cannot be read"),
        ("v1.36.1", {"source": "memberApi", "device_problem": "HTTP 403"}, "what DRA serves cannot be read"),
        ("v1.36.1", {"source": "memberApi"}, "too small"),
        ("v1.35.8", {"source": "prometheus"}, "too small"),
    ],
)
def test_devices_that_cannot_be_read_are_not_called_absent(version, seen, cause):
    members = {"a": Member(nodes=[Node("one", {"pods": 9})], **seen)}
    layout = Layout(members, [GPU], clusters={"a": Cluster(name="a", kubernetes_version=version)})
    assert cause in misfit(layout.nodes, ReplicaRequirements(layout.columns([{GPU: 1}])), layout, "a")
