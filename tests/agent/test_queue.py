import numpy as np

from smartprop.agent.ask import Ask
from smartprop.agent.queue import dispatch
from smartprop.agent.queue_jobs import Running, Start, Wait, Waiting
from smartprop.agent.table import Table
from tests.simulator.builders import fleet, pod

NODE = (4000, 4096)
HOUR = 3600


def job(name, cores, pods=1, submitted=0, expected=None, **ask):
    return Waiting(name, Ask(pod(cores * 1000, 1), pods, whole=True, **ask), submitted, expected)


def on(node, cores, expected=None):
    return Running(pod(cores * 1000, 1), np.array([node]), 0, expected)


def verdicts(clusters, waiting, running=(), now=0, speeds=None):
    nodes = fleet(clusters)
    for each in running:
        nodes = nodes.with_pods(each.demand, np.bincount(each.pods, minlength=len(nodes.cluster_of)))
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


def test_only_a_job_that_ends_in_time_backfills():
    waiting = [job("head", 4, priority=1), job("short", 1, expected=60), job("long", 1, expected=2 * HOUR)]
    head, short, unknown, long = verdicts({"a": [NODE]}, [*waiting, job("unknown", 1)], [on(0, 1, HOUR)])
    assert (head.reason, head.reserves, short.cluster) == (Wait.NO_ROOM, 0, 0)
    assert [(each.reason, each.behind.name) for each in (unknown, long)] == [(Wait.RESERVED, "head")] * 2


def test_the_faster_of_two_equal_clusters_is_chosen():
    assert outcomes({"a": [NODE], "b": [NODE]}, [job("x", 1)], speeds=[1, 2]) == [("x", "b")]
