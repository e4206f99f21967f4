"""Quotas through the whole planner."""

from dataclasses import replace

import pytest

from smartprop.sources.prometheus.namespaces import quotas_from
from smartprop.workloads.pod.quotas import Quota
from tests.planner.place.test_scaling import only
from tests.world import World
from tests.world.member import Template


def show_quotas(member, quotas):
    observe = member.observe
    member.observe = lambda now: replace(observe(now), quotas=quotas())


def test_the_old_pods_of_a_stuck_rollout_keep_their_quota():
    world = World(a=[8] * 4, b=[8])
    member = world.members["a"]

    def quotas():
        used = 1000 * sum(pod.template.cpu for pod in member.pods)
        return {"shop": [Quota("shop", "team", {"requests.cpu": 8000}, {"requests.cpu": used})]}

    member.quota = 4
    show_quotas(member, quotas)
    world.deploy("web", 4, template=Template(2, 1, "25%", "0%"), placement=only("a"))
    world.run(10).change("web", cpu=10)
    world.run(200, every=10).deploy("api", 4)
    assert world.run(1).weights("api") == {"b": 4}


@pytest.mark.parametrize(("applies", "ready"), [(False, {"a": 2, "b": 4}), (True, {"a": 6})])
def test_a_limit_of_zero_with_unknown_scopes_is_tried(applies, ready):
    world = World(a=[8], b=[16])
    labels = {"namespace": "shop", "resourcequota": "ban", "resource": "pods"}
    series = [(labels | {"type": side}, 0) for side in ("hard", "used")]
    show_quotas(world.members["b"], lambda: quotas_from(series, {}))
    if applies:
        world.members["b"].quota = 0
    world.deploy("web", 6)
    assert world.run(400, every=10).ready("web") == ready
