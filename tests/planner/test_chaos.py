from collections import Counter

import pytest

from tests.world.chaos import ACTORS, Chaos
from tests.world.faults import WITHOUT
from tests.world.stories import search

IN_A = {"placement": {"clusterAffinity": {"clusterNames": ["a"]}}}
IN_C = {"placement": {"clusterAffinity": {"clusterNames": ["c"]}}}
NOT_A = {"placement": {"clusterAffinity": {"exclude": ["a"]}}}
SETTLE = "wait", 4, 20
# For each safeguard, a story in which the judge misses it, and the judge's words.
LOSSES = {
    "handover": (
        [
            ("deploy", "web", 6),
            SETTLE,
            ("catch_all", "a", 0),
            ("remove_policy", "web", True),
            ("wait", 5),
            ("add_twin", "web"),
        ],
        "stopped for no reason",
    ),
    "unknown-status": (
        [
            ("deploy", "web", 8, (1, 5), IN_A),
            SETTLE,
            ("budget", "web", 1),
            ("refuse", "a", "web"),
            SETTLE,
            ("edit", "web", NOT_A | {"moves": {"maxSurge": 0}}),
            ("wait", 5),
        ],
        "fell to 0 ready pods",
    ),
    "two-writes": (
        [
            ("deploy", "web", 8, (1, 60, "25%", "0%"), IN_A),
            SETTLE,
            ("edit", "web", {"moves": {"maxUnavailable": 0}}),
            ("roll_out", "web", 1),
            ("wait", 70, 1, ["detector", "dispatcher", "executor", "scheduler", "members", "reporter"]),
        ],
        "fell to 7 ready pods",
    ),
    "shared-objects": (
        [("deploy", "db", 1, (1,), IN_A), ("add_config", False), SETTLE, ("taint", "a", "NoExecute"), SETTLE],
        "deleted from a under its pods",
    ),
    "ended-jobs": ([("submit", "report", 1, 2), SETTLE, ("leave", "b"), ("join",)], "ran twice"),
}


def test_the_safety_rules_hold_in_random_stories():
    tally = Counter()
    search(lambda story: tally.update(Chaos().play(story)), start=0, examples=60)
    assert tally["moves"] > 10 and tally["stops"] > tally["excused"]


@pytest.mark.parametrize("safeguard", WITHOUT)
def test_the_judge_notices_a_safeguard_that_is_taken_out(safeguard):
    story, verdict = LOSSES[safeguard]
    Chaos().play(story)
    with WITHOUT[safeguard](), pytest.raises(AssertionError, match=verdict):
        Chaos().play(story)


def test_a_hold_stays_while_an_overtaken_step_cannot_be_taken_back():
    late = ["detector", "executor", "dispatcher", "scheduler", "reporter", "members"]
    story = [("deploy", "web", 8, (3,), IN_C)]
    story += [
        ("deploy", "api", 8, (3,)),
        SETTLE,
        ("edit", "web", {}),
        ("taint", "b", "NoExecute"),
        ("wait", 1),
    ]
    story += [("roll_out", "api", 1), ("wait", 1, 1, ACTORS)]
    story += [("monitoring", 5, ""), ("leave", "a"), ("wait", 1, 1, late), ("join",)]
    assert Chaos().play(story)["moves"]


def test_a_step_that_a_suspended_policy_leaves_standing_is_reported():
    two = {"placement": {"spreadConstraints": [{"minGroups": 2, "maxGroups": 2}]}}
    story = [("deploy", "web", 4, (1, 60), IN_C), SETTLE]
    story += [("edit", "web", two), ("wait", 2), ("edit", "web", {"suspend": True})]
    assert Chaos().play([*story, ("outage", "b", False), SETTLE])["moves"]


def test_no_redirect_comes_before_the_report_of_a_rollout_that_an_override_began():
    late = ["detector", "scheduler", "dispatcher", "reporter", "executor", "members"]
    story = [("deploy", "web", 8, (2,), IN_A), SETTLE, ("edit", "web", {}), ("override", "web", "a", 1)]
    assert Chaos().play([*story, ("wait", 2, 1, late)])["moves"]


def test_pods_that_a_refusing_member_started_after_the_last_look_are_kept():
    early = ["detector", "dispatcher", "detector", "scheduler", "executor", "executor", "reporter"]
    late = ["executor", "scheduler", "members", "reporter", "dispatcher", "detector"]
    story = [("deploy", "web", 1, (3, 5), IN_C), SETTLE, ("edit", "web", {}), ("monitoring", 60, "")]
    story += [("scale", "web", 6), ("wait", 5, 1, early), ("refuse", "a", "web"), ("wait", 12, 10, late)]
    assert Chaos().play(story)["moves"]
