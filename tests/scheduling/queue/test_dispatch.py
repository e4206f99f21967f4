import json
from dataclasses import replace

import numpy as np

from smartprop.scheduling.queue.dispatch import dispatch
from smartprop.scheduling.queue.durations import MAX_FAMILIES, expected, learn
from smartprop.scheduling.queue.jobs import Running, Start, Wait, Waiting
from smartprop.scheduling.request import PlacementRequest
from smartprop.scheduling.scoring.table import Table
from tests.scheduling.builders import fleet, pod

NODE = (4000, 4096)
HOUR = 3600


def job(name, cores, pods=1, submitted=0, expected=None, **request):
    return Waiting(
        name, PlacementRequest(pod(cores * 1000, 1), pods, whole=True, **request), submitted, expected
    )


def on(node, cores, expected=None):
    return Running(pod(cores * 1000, 1), np.array([node]), 0, expected)


def verdicts(clusters, waiting, running=(), now=0, speeds=None):
    nodes = fleet(clusters)
    for each in running:
        nodes = nodes.with_pods(each.replica, np.bincount(each.pods, minlength=len(nodes.cluster_of)))
    speeds = np.array(speeds or [1.0] * len(clusters))
    return dispatch(nodes, waiting, running, now, Table.empty(), speeds)


def outcomes(clusters, *arguments, **options):
    """Each Job's cluster or reason to wait, in queue order."""
    return [
        (each.job.name, list(clusters)[each.cluster] if isinstance(each, Start) else each.reason)
        for each in verdicts(clusters, *arguments, **options)
    ]


def test_a_job_needs_one_cluster_for_all_its_pods_and_one_that_never_fits_blocks_nobody():
    waiting = [job("wide", 4, pods=3, priority=1), job("pair", 4, pods=2)]
    assert outcomes({"a": [NODE], "b": [NODE] * 2}, waiting) == [("wide", Wait.NEVER_FITS), ("pair", "b")]


def test_a_short_job_backfills_and_a_long_one_is_held():
    waiting = [job("head", 4, priority=1), job("short", 1, expected=60), job("long", 1, expected=2 * HOUR)]
    head, short, long = verdicts({"a": [NODE]}, waiting, [on(0, 1, HOUR)])
    assert (head.reason, head.reserves, short.cluster) == (Wait.NO_ROOM, 0, 0)
    assert (long.reason, long.behind.name) == (Wait.RESERVED, "head")


def test_the_faster_of_two_equal_clusters_is_chosen():
    assert outcomes({"a": [NODE], "b": [NODE]}, [job("x", 1)], speeds=[1, 2]) == [("x", "b")]


def test_priority_comes_first_then_the_short_and_small_and_age_outweighs_size():
    waiting = [
        job("long", 1, submitted=HOUR, expected=HOUR),
        job("wide", 1, pods=4, submitted=HOUR, expected=60),
        job("short", 1, submitted=HOUR + 1, expected=60),
        job("old and wide", 1, pods=4, expected=60),
        job("urgent", 1, submitted=2 * HOUR, expected=9 * HOUR, priority=1),
    ]
    order = [name for name, _ in outcomes({"a": [NODE]}, waiting, now=2 * HOUR)]
    assert order == ["urgent", "old and wide", "short", "wide", "long"]


def test_a_job_starts_only_where_its_policy_and_its_node_rules_allow():
    clusters = {"a": [NODE], "b": [NODE], "c": [NODE]}
    picky = Waiting(
        "picky", PlacementRequest(pod(1, 1, node_limit=np.array([0.0, 9, 9])), 1, cap=np.array([1, 1, 0])), 0
    )
    nowhere = job("nowhere", 1, pods=0, cap=np.zeros(3, dtype=int))
    assert dict(outcomes(clusters, [picky, nowhere], speeds=[9, 1, 9])) == {
        "picky": "b",
        "nowhere": Wait.NEVER_FITS,
    }


def test_a_long_job_may_not_enter_when_any_node_that_it_could_get_is_needed():
    # The small pod would be sent to the third node, but nothing binds kube-scheduler to that.
    clusters = {"a": [NODE, NODE, (3000, 4096)]}
    waiting = [job("head", 4, pods=2, priority=1), job("long", 1, expected=9 * HOUR)]
    assert outcomes(clusters, waiting, [on(0, 3, HOUR), on(1, 3, HOUR)])[1] == ("long", Wait.RESERVED)
    assert outcomes(clusters, waiting, [on(0, 4, HOUR), on(1, 4, HOUR)])[1] == ("long", "a")


def test_long_jobs_share_only_what_the_head_will_leave():
    waiting = [job("head", 6, priority=1), *(job(name, 1, expected=9 * HOUR) for name in "xyz")]
    result = outcomes({"a": [(8000, 4096)]}, waiting, [on(0, 4, HOUR)])
    assert result[1:] == [("x", "a"), ("y", "a"), ("z", Wait.RESERVED)]


def test_the_heads_headroom_is_reserved_too():
    waiting = [job("head", 5, priority=1, headroom=0.25), *(job(name, 1, expected=9 * HOUR) for name in "xy")]
    assert outcomes({"a": [(8000, 4096)]}, waiting, [on(0, 4, HOUR)])[1:] == [
        ("x", "a"),
        ("y", Wait.RESERVED),
    ]


def test_room_is_reserved_where_it_comes_soonest_and_once_for_each_set_of_clusters():
    clusters = {"a": [NODE], "b": [NODE], "c": [NODE]}
    either, last = np.array([1, 1, 0]), np.array([0, 0, 1])
    waiting = [job("1", 4, cap=either), job("2", 4, cap=either), job("3", 4, cap=last)]
    running = [on(0, 1, HOUR), on(1, 1, 1.5 * HOUR), on(2, 1, HOUR)]
    assert [each.reserves for each in verdicts(clusters, waiting, running, speeds=[1, 2, 1])] == [1, None, 2]


def test_durations_are_learned_at_speed_one_and_stay_small():
    durations = learn(learn({}, "report", 100, speed=2), "report", 400)
    assert expected({}, "report") is None
    assert expected(json.loads(json.dumps(durations)), "report") == expected(durations, "new") == 300
    for number in range(2 * MAX_FAMILIES):
        durations = learn(durations, f"once-{number}", 1)
    assert (len(durations), expected(durations, "report")) == (MAX_FAMILIES, 300)


def test_an_overdue_job_closes_its_cluster_only_when_nothing_older_is_in_its_way():
    now = 31 * 24 * HOUR
    waiting = [job("head", 4), job("short", 1, submitted=now, expected=60, priority=1)]
    old = on(0, 1, 60 * 24 * HOUR)
    assert outcomes({"a": [NODE]}, waiting, [old], now) == [("head", Wait.NO_ROOM), ("short", "a")]
    recent = replace(old, started=now - HOUR)
    assert outcomes({"a": [NODE]}, waiting, [recent], now)[1] == ("short", Wait.RESERVED)


def held(heads, behind, waited=0, running=None):
    """How many Jobs of one core are kept out of a node of 100, of which the heads need all."""
    waiting = [job(f"head-{n}", 100, submitted=-waited, expected=HOUR, priority=1) for n in range(heads)]
    result = outcomes({"a": [(100_000, 4096)]}, waiting + behind, [running or on(0, 1, HOUR)])
    return sum(reason == Wait.RESERVED for _, reason in result)


def small(count, seconds=HOUR):
    return [job(f"small-{number}", 1, expected=seconds) for number in range(count)]


def test_a_reservation_holds_only_as_many_jobs_as_it_is_worth():
    assert held(1, small(2, 4 * HOUR)) == 2
    assert 2 < held(1, small(20, 4 * HOUR)) == held(1, small(40, 4 * HOUR)) < 20


def test_a_reservation_is_worth_more_for_more_jobs_and_the_longer_they_have_waited():
    behind = small(40, 4 * HOUR)
    assert held(1, behind) < held(2, behind) < 40
    assert held(1, behind) < held(1, behind, waited=24 * HOUR) < held(1, behind, waited=72 * HOUR) == 40


def test_a_reservation_is_charged_for_the_jobs_that_will_arrive_in_its_cluster():
    def held_beside(node):
        waiting = [job("head", 100, priority=1), job("long", 1, expected=4 * HOUR, cap=np.array([1, 0]))]
        running = [on(0, 1, HOUR), *(on(node, 1, 600) for _ in range(4))]
        return outcomes({"a": [(100_000, 4096)], "b": [NODE]}, waiting, running)[1][1] == Wait.RESERVED

    assert (held_beside(0), held_beside(1)) == (False, True)


def test_a_node_is_not_kept_idle_behind_a_job_that_has_run_for_days():
    assert held(1, small(5), running=replace(on(0, 1, HOUR), started=-72 * HOUR)) == 0


def test_a_declared_duration_is_trusted_more_than_a_mean():
    (mean,) = small(1, 0.9 * HOUR)
    assert [held(1, [each], waited=24 * HOUR) for each in (mean, replace(mean, declared=True))] == [1, 0]
    nearly_done = replace(on(0, 1, 72 * HOUR), started=-71 * HOUR)
    assert held(1, [mean], 24 * HOUR, nearly_done) == 0
    assert held(1, [mean], 24 * HOUR, replace(nearly_done, declared=True)) == 1


def test_a_job_that_fits_elsewhere_stays_out_of_reserved_room_even_if_that_is_faster():
    waiting = [job("head", 4, priority=1), job("short", 1, expected=60)]
    clusters = {"a": [NODE], "b": [(2000, 4096)]}
    assert outcomes(clusters, waiting, [on(0, 1, HOUR)], speeds=[2, 1])[1] == ("short", "b")


def test_long_jobs_are_ranked_by_duration_and_passed_only_for_a_fortnight():
    def order(days):
        now = days * 24 * HOUR
        waiting = [job("longer", 4, expected=999 * HOUR), job("long", 4, submitted=now, expected=500 * HOUR)]
        return [name for name, _ in outcomes({"a": [NODE]}, waiting, now=now)]

    assert (order(13), order(14)) == (["long", "longer"], ["longer", "long"])


def test_a_wide_job_outranks_priority_after_a_day_and_others_after_a_fortnight():
    def order(days):
        now = days * 24 * HOUR
        waiting = [
            job("small", 1, pods=2),
            job("one pod", 4, submitted=1),
            job("wide", 2, pods=2, submitted=2),
            job("urgent", 1, submitted=now, priority=1),
        ]
        return [name for name, _ in outcomes({"a": [NODE]}, waiting, now=now)]

    assert order(0.5)[0] == "urgent"
    assert order(2) == ["wide", "urgent", "small", "one pod"]
    assert order(15) == ["small", "one pod", "wide", "urgent"]
