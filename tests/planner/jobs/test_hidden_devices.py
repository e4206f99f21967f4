import pytest

from tests.devices import GPU
from tests.world.world import JobWorld


@pytest.mark.parametrize(
    ("version", "waits_for", "reason"),
    [("v1.35.8", "NeverFits", "DoesNotFit"), ("v1.36.0", "NoRoom", "Queued")],
)
def test_a_gpu_that_dra_may_serve_unseen_is_not_said_never_to_fit(version, waits_for, reason):
    world = JobWorld(a=[4])
    world.statuses["a"] = {"kubernetesVersion": version}
    template = {"spec": {"containers": [{"resources": {"limits": {GPU: 1}}}]}}
    job = world.submit("train", fields={"template": template})
    world.run(3)
    assert not job.runs and world.listed("train").queue.waits_for == waits_for
    assert world.condition("batch").reason == reason
