import pytest

from smartprop.scheduling.suitability import evidence
from smartprop.scheduling.suitability.node_constraints import constraints_of
from tests.world import JobWorld
from tests.world.labelled import LabelledWorld

SSD = {"disk": "ssd"}
EVEN = {"a": 2, "b": 2, "c": 2}


def fleet(**more):
    return LabelledWorld({"b": SSD | {"zone": "x"}}, **{"a": [16] * 2, "b": [16] * 2, "c": [16] * 2} | more)


def taught():
    world = fleet()
    world.select("first", 6, SSD)
    assert world.run(1).weights("first") == EVEN
    assert world.run(20).ready("first") == {"b": 6}
    return world


def first_split(world, selector, replicas=6):
    world.select("next", replicas, selector)
    return world.run(1).weights("next")


def outcomes(world, name):
    constraints = constraints_of(world.snapshot.workloads[world.apps[name].ref].pod)
    records = world.state.history.evidence.records
    return {name: item.outcomes[constraints].started for name, item in records.items()}


@pytest.mark.parametrize("selector", [SSD, SSD | {"zone": "x"}])
def test_later_workloads_go_straight_to_where_such_pods_started(selector):
    assert first_split(taught(), selector) == {"b": 6}


@pytest.mark.parametrize("selector", [{}, {"disk": "hdd"}, {"arch": "arm64"}])
def test_one_failure_does_not_write_a_cluster_off_for_other_pods(selector):
    assert {"a", "c"} <= first_split(taught(), selector).keys()


def test_it_only_orders_so_doubted_clusters_take_what_the_others_cannot_hold():
    world = taught()
    split = first_split(world, SSD, replicas=40)
    assert (split["b"], sum(split.values())) == (26, 40)
    assert world.plan.decisions[0].unplaced == world.plan.decisions[1].unplaced == 0


def test_it_is_silent_once_the_labels_are_visible():
    world = taught()
    world.hidden, world.node_labels = False, dict.fromkeys("abc", SSD)
    assert {"a", "c"} <= first_split(world, SSD).keys()


def test_a_failure_is_forgotten_and_a_running_pod_is_not():
    world = taught()
    world.run(evidence.LIFETIME - 100, every=evidence.LIFETIME - 100)
    assert outcomes(world, "first") == {"a": False, "b": True, "c": False}
    assert outcomes(world.run(200, every=200), "first") == {"b": True}
    assert {"a", "c"} <= first_split(world, SSD).keys()


def test_a_restart_rebuilds_the_starts_from_running_pods():
    world = taught()
    world.state = None
    assert outcomes(world.run(1), "first") == {"b": True}


def test_a_quota_is_no_evidence():
    world = fleet()
    world.node_labels, world.members["a"].quota = dict.fromkeys("abc", SSD), 0
    world.select("first", 6, SSD)
    assert "a" not in world.run(20).weights("first")
    assert outcomes(world, "first") == {"b": True, "c": True}


def test_lack_of_room_is_no_evidence():
    world = LabelledWorld({"a": SSD}, a=[2])
    world.select("first", 1, SSD, cpu=4)
    assert world.run(20).snapshot.members["a"].pods[world.apps["first"].ref][0].unschedulable
    assert outcomes(world, "first") == {}


def test_a_failure_beside_a_like_pod_that_runs_is_no_evidence():
    world = taught()
    world.select("second", 1, SSD)
    world.members["b"].rejects.add("second")
    assert "b" in world.run(1).weights("second")
    assert "b" not in world.run(12).weights("second")
    assert outcomes(world, "first")["b"]


def test_a_failure_that_another_rule_may_have_caused_is_no_evidence():
    world = fleet()
    world.select("first", 6, SSD, {"resourceClaims": [{"name": "card"}]})
    assert world.run(20).ready("first") == {"b": 6}
    assert outcomes(world, "first") == {"b": True}


def test_a_lasting_failure_is_fitted_once_and_causes_no_writes(monkeypatch):
    fits, ensemble = [], evidence.Ensemble
    monkeypatch.setattr(evidence, "Ensemble", lambda seen: fits.append(seen) or ensemble(seen))
    world = LabelledWorld({}, a=[16])
    world.select("first", 2, SSD)
    writes = len(world.run(20).writes)
    assert len(world.run(20).writes) == writes
    assert [list(seen.values()) for seen in fits] == [[False]]


def test_no_status_shows_another_workloads_constraints():
    world = fleet()
    world.select("first", 6, SSD | {"tenant": "private"})
    world.run(30)
    first_split(world, SSD, replicas=200)
    status = str(world.run(20).policies["next"].status)
    assert "DoesNotFit" in status
    assert not any(word in status for word in ("tenant", "private", "first"))


def test_jobs_teach_it_and_follow_it():
    class Both(LabelledWorld, JobWorld):
        pass

    world = Both({}, a=[64], b=[8])
    world.members["a"].rejects = {"first", "second"}
    spec = {
        "template": {"spec": {"containers": [{"resources": {"requests": {"cpu": 1}}}], "nodeSelector": SSD}}
    }
    first = world.submit("first", pods=2, fields=spec)
    second = world.run(15).submit("second", pods=2, fields=spec)
    world.run(3)
    assert (first.runs, second.runs) == ([{"a": 2}], [{"b": 2}])
    records = world.state.history.evidence.records
    assert [outcome.started for outcome in records["b"].outcomes.values()] == [True]


def test_pods_of_the_last_template_do_not_vouch_for_new_constraints():
    world = taught()
    world.apps["first"].pod_fields["nodeSelector"] = {"disk": "tape"}
    world.members["b"].rejects.add("first")
    world.change("first", start_seconds=2)
    records = world.run(20).state.history.evidence.records
    assert world.ready("first")["b"]
    assert len(records["b"].outcomes) == 1
