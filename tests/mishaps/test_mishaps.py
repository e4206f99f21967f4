import pytest

from e2e import mishaps as on_real_servers
from tests.mishaps import in_memory
from tests.mishaps.table import TOPICS
from tests.shared import ROOT
from tests.world import World


@pytest.mark.parametrize("mishap", in_memory.MISHAPS, ids=lambda mishap: mishap.play.__name__)
def test_the_status_names_the_cause_and_its_fix_works(mishap):
    world = World(a=[4], b=[4])
    play = mishap.play(world)
    next(play)
    told = world.run(25, every=5).condition("web", mishap.condition)
    assert mishap.is_told_by(told.to_json()), told
    next(play, None)
    world.run(30, every=5)
    assert (world.condition("web").reason, world.condition("web", "Degraded").reason) == ("Placed", "Healthy")
    workload = (world.apps | world.jobs)["web"]
    assert (
        sum(len(each.ready(workload.ref, world.now)) for each in world.members.values()) == workload.replicas
    )


@pytest.mark.parametrize("topic", TOPICS)
def test_the_guide_has_a_row_for_each_mishap_and_no_other(topic):
    _, section = (ROOT / "docs/guides/troubleshoot.md").read_text().split(f"\n### {topic}\n")
    rows = [line for line in section.partition("\n#")[0].splitlines() if line.startswith("|")][2:]
    assert rows == [
        each.row for each in (*on_real_servers.MISHAPS, *in_memory.MISHAPS) if each.topic == topic
    ]
