"""The CRD and the manifests, as a real API server takes them."""

import pytest

from e2e.testbed import ApiError, wait_for
from smartprop.api.policy import Spec
from tests.bad_policies import BAD_SPECS, policy_with
from tests.shared import ROOT


def test_a_bad_policy_is_refused_with_the_field_and_the_reason(bed, namespace):
    for change, field, reason in BAD_SPECS:
        with pytest.raises(ApiError) as refusal:
            bed.api.apply(policy_with(change), namespace)
        assert field in refusal.value.message
        assert reason in refusal.value.message


def test_defaults_and_descriptions_are_served(bed, namespace):
    written = policy_with({"preemption": "Never", "schedulerName": "default-scheduler"})
    filled = Spec.model_validate(written["spec"]).to_json()
    del filled["moves"]["maxSurge"]  # 0.2.0 would refuse a policy that has it.
    assert bed.api.apply(written, namespace)["spec"] == filled
    explained = wait_for(lambda: bed.kubectl("explain", "spp.spec.objective", check=False).stdout)
    assert "even CPU and RAM load" in " ".join(explained.split())


def test_the_host_manifests_give_two_pods_that_the_restricted_standard_admits(bed):
    host = bed.members["member1"]
    host.kubectl("apply", "-k", str(ROOT / "manifests" / "host"))
    wait_for(lambda: len(host.pods("smartprop")), equals=2)
