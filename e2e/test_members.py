"""Members that are not set up as the default is, against their real kube-scheduler."""

import random
import re

import pytest

from e2e.placements import mixed_nodes, predictions, read, some_workload
from e2e.test_commands import doctor
from e2e.testbed import Node, deployment, wait_for
from e2e.testbed.member import Member
from e2e.testbed.objects import condition, manifest
from e2e.user import SERVICE_ACCOUNT, member_flags, only, selector
from smartprop.cluster.scoring import ANNOTATION
from smartprop.sources.member.objects import DEVICE_KINDS, MEMBER_KINDS
from tests.devices import GPU, device, device_class, resource_slice
from tests.fitting import Fleet

CLUSTER = "cluster.karmada.io/v1alpha1", "Cluster"


@pytest.fixture(autouse=True)
def local(bed):
    if bed.attached:
        pytest.skip("needs a kube-scheduler of its own")


@pytest.fixture
def packing(bed):
    with bed.members["member1"].scoring_by("MostAllocated"):
        yield bed.members["member1"]


def test_the_model_follows_a_scheduler_that_packs(packing, namespace):
    wait_for(lambda: packing.api.get("v1", "ServiceAccount", namespace, "default"))
    pods, right = predictions(packing, namespace, seed=0)
    assert right["MostAllocated"] > 0.8 * pods > 0.6 * pods > right["LeastAllocated"]


def test_doctor_suggests_the_annotation_and_the_metric_shows_what_it_gains(bed, packing, user, start):
    draw = random.Random(0)
    operator = start({"member1": mixed_nodes(draw, 12)}, source="api")
    user.policy("all", selector(), placement=only("member1"))
    flags = "--kubeconfig", bed.kubeconfig_for(service_account=SERVICE_ACCOUNT), *member_flags(bed)

    def counted():
        found = re.findall(
            r'predictions_total{cluster="member1",outcome="(\w+)"} (.*)', operator.probe("metrics")
        )
        return {outcome: float(count) for outcome, count in found}

    def share_right(prefix):
        before = wait_for(counted)
        for number in range(12):
            workload = some_workload(draw, f"{prefix}{number}")
            user.apply(workload)
            user.wait_ready({"member1": workload["spec"]["replicas"]}, f"{prefix}{number}")
        right, wrong = (count - before[outcome] for outcome, count in sorted(counted().items()))
        return right / (right + wrong)

    unaware, check = share_right("first"), doctor(*flags, code=0)["member1 scheduler"]
    assert check["result"] == "warn" and check["fix"].endswith(f"cluster member1 {ANNOTATION}=MostAllocated")

    bed.api.patch(*CLUSTER, None, "member1", {"metadata": {"annotations": {ANNOTATION: "MostAllocated"}}})
    assert share_right("second") > 0.7 > unaware
    assert doctor(*flags, code=0)["member1 scheduler"]["result"] == "ok"


@pytest.fixture
def with_dra(bed):
    """The gate that is on by default from 1.36."""
    member = Member(bed.members["member1"].host, "dra", feature_gates="DRAExtendedResource=true")
    try:
        member.start()
        yield member
    finally:
        member.stop()
        member.down()


def test_as_many_pods_get_a_device_as_are_promised(with_dra):
    api = with_dra.api
    with_dra.set_nodes([Node(8, 16, name="a"), Node(8, 16, name="b"), Node(8, 16, name="bare")])
    request = {"name": "one", "exactly": {"deviceClassName": "gpu"}}
    claim = manifest("resource.k8s.io/v1", "ResourceClaim", "own", spec={"devices": {"requests": [request]}})
    holder = deployment("holder", 1, resourceClaims=[{"name": "own", "resourceClaimName": "own"}])
    slices = [
        resource_slice("a", device("gpu0"), device("gpu1"), device("part", kind="mig")),
        resource_slice("b", device("gpu0"), device("gpu1"), device("gpu2")),
        resource_slice("bare", device("nic0"), driver="net.example.com"),
    ]
    for item in (device_class(), *slices, claim, holder):
        api.create(item, "default" if item in (claim, holder) else None)
    wait_for(lambda: [pod.ready for pod in with_dra.pods()], equals=[True])

    train = deployment("train", 6)
    pod = train["spec"]["template"]
    pod["spec"]["containers"][0]["resources"]["limits"] = {GPU: "1"}

    def promised():
        named = pod | {"metadata": {"name": "other", "namespace": "default"}}
        return Fleet({"dra": read(api, MEMBER_KINDS + DEVICE_KINDS)}, named).capacity()[0]

    def outcomes():
        return sorted(
            condition(each.raw, "PodScheduled")["status"] for each in with_dra.pods(workload="train")
        )

    assert promised() == 4
    api.create(train, "default")
    wait_for(outcomes, equals=["False"] * 2 + ["True"] * 4)
    assert promised() == 0
