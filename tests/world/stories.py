"""Draws stories for the chaos run. Hypothesis shrinks one that fails to a few events."""

from hypothesis import HealthCheck, Phase, given, seed, settings
from hypothesis import strategies as st

from tests.world.chaos import ACTORS, CLUSTERS

_pick = st.sampled_from
_EPISODES = 14
# Faults need several events to meet, so most strike the same workload and the same cluster.
_cluster, _app = _pick(["a", "a", "a", *CLUSTERS]), _pick(["web", "web", "web", "api", "db"])
_subject = _pick(["web", "web", "web", "api", "db", "objects", "batch"])
_SPREAD = [
    {"maxReplicasPerCluster": 3},
    {"minReplicasPerCluster": 1},
    {"spreadConstraints": [{"minGroups": 2, "maxGroups": 2}]},
]
_only = _cluster.map(lambda name: {"clusterAffinity": {"clusterNames": [name]}})
_placement = (
    st.just({}) | _cluster.map(lambda name: {"clusterAffinity": {"exclude": [name]}}) | _only | _pick(_SPREAD)
)
_HOLD_A = {"dispatchingOnClusters": {"clusterNames": ["a"]}}
_OPTIONS = [
    {},
    {},
    {"moves": {"maxSurge": 0, "maxUnavailable": 1}},
    {"moves": {"maxSurge": "100%"}},
    {"rebalance": {"enabled": True, "stableSeconds": 10}},
    {"stateful": {"move": True}},
]
_rules = st.builds(
    lambda placement, more: {"placement": placement} | more,
    _placement,
    _pick([*_OPTIONS * 2, {"suspend": True}, {"suspension": _HOLD_A}]),
)
_template = st.tuples(_pick([1, 1, 2, 3]), _pick([1, 5, 20, 60]), st.just("25%"), _pick(["25%", "0%"]))
# Any order, with anyone left out or running twice.
_order = st.none() | st.permutations(ACTORS) | st.permutations(ACTORS * 2).map(lambda order: order[:8])


def _event(name, *arguments):
    return st.tuples(st.just(name), *arguments)


def _episode(*events):
    """Each event is followed by a wait, or by the next at once."""
    steps = (*(event, _pause) for event in events)
    return st.tuples(*steps).map(lambda drawn: [event for event in drawn if event])


_wait = _event("wait", _pick([1, 2, 5, 12]), _pick([1, 3, 10]), _order)
_pause = st.tuples(st.integers(0, 3), _wait).map(lambda drawn: drawn[1] if drawn[0] else None)
_deploy = _event("deploy", _app, _pick([8, 4, 6, 1, 2, 3, 10]), _template, _rules)
_SINGLES = [
    _deploy,
    _event("delete", _app),
    _event("scale", _app, st.integers(0, 12)),
    _event("roll_out", _app, st.integers(1, 4)),
    _event("budget", _app, st.integers(1, 2)),
    _event("override", _app, _cluster, st.integers(1, 3)),
    _event("submit", _pick(["report", "train"]), st.integers(1, 4), _pick([2, 60])),
    _event("edit", _subject, _rules),
    _event("add_twin", _subject),
    _event("remove_policy", _subject, st.booleans()),
    _event("catch_all", _cluster, st.integers(0, 1), st.booleans()),
    _event("tamper", _app, st.booleans()),
    _event("outage", _cluster, st.booleans()),
    _event("leave", _cluster),
    _event("taint", _cluster, _pick(["NoExecute", "NoExecute", "NoSchedule", None])),
    _event("refuse", _cluster, _app | st.none()),
    _event("trouble", _cluster, _pick(["crashes", "rejects", "quota", "busy", None])),
    _event("monitoring", _pick([0, 5, 60]), _pick(["", "", "a", "b", "abcd"])),
    _event("restart"),
    _event("train"),
]


def _rename(subject):
    halves = _event("add_twin", st.just(subject)), _event("remove_policy", st.just(subject), st.booleans())
    return _episode(*halves) | _episode(*reversed(halves))


def _flap(cluster):
    down, up = (st.just(("outage", cluster, state)) for state in (False, True))
    return _episode(down, up) | _episode(st.just(("leave", cluster)), _event("join"))


_any_episode = st.one_of(
    _subject.flatmap(_rename),
    _cluster.flatmap(_flap),
    *map(_episode, _SINGLES),
    _episode(_event("roll_out", _app, st.integers(1, 4))),
    _episode(_event("edit", _app, _rules)),
    _episode(*[_event("scale", _app, st.integers(1, 12))] * 2),
)


@st.composite
def stories(draw):
    """Little can go wrong in an empty fleet, so it starts with workloads and a ConfigMap."""
    first = (
        "deploy",
        "web",
        draw(_pick([8, 4, 6, 1, 2, 3])),
        draw(_template),
        {"placement": draw(st.just({}) | _only)},
    )
    story = [
        first,
        *draw(st.lists(_deploy, max_size=2)),
        ("add_config", draw(st.booleans())),
        ("wait", 4, 20),
    ]
    if not draw(st.integers(0, 3)):
        story += [("catch_all", "d", 1, True), ("wait", 1, 1)]
    story.append(("edit", "web", draw(_rules)))
    for _ in range(_EPISODES):
        if draw(st.integers(0, 3)):
            story += draw(_any_episode)
    return story


def search(play, *, start, examples):
    """Plays that many stories, and raises on the shortest that fails."""

    @seed(start)
    @settings(
        max_examples=examples,
        deadline=None,
        database=None,
        phases=[Phase.generate, Phase.shrink],
        report_multiple_bugs=False,
        suppress_health_check=list(HealthCheck),
    )
    @given(stories())
    def every(story):
        play(story)

    every()
