"""What only `make e2e-kind` can show: the image places pods that real kubelets run."""

import pytest

from e2e.conftest import ATTACH
from e2e.testbed import deployment


@pytest.mark.skipif(not ATTACH, reason="needs real nodes: run `make e2e-kind`")
def test_pods_run_on_the_real_nodes_that_can_hold_them(bed, user, start):
    """member1 has two workers of one core, member2 one of three, and member3 one of two."""
    for member in bed.members.values():
        member.cordon(False)
    bed.prometheus.wait_for_scrape()
    start(None, source="both")
    web = deployment("web", 3, "1300m")
    web["spec"]["template"]["spec"]["containers"][0]["image"] = "registry.k8s.io/pause:3.10"
    user.deploy({"member2": 2, "member3": 1}, workload=web)
    user.wait_reason("Placed")
