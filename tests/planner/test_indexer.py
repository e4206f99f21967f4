import random
from collections import Counter

import pytest

from smartprop.planner.indexer import Indexer
from smartprop.planner.timing import Deadlines


def letters(word):
    return set(word)


def is_short(word):
    return len(word) < 2


def by_first(word):
    return [(word[0], letter, 1) for letter in word]


def views(indexer):
    return (
        indexer.by(letters),
        dict(indexer.where(is_short)),
        [indexer.tally(by_first, each) for each in "abc"],
    )


@pytest.mark.parametrize("seed", range(5))
def test_indexes_that_follow_changes_equal_fresh_ones_and_leave_earlier_ones_alone(seed):
    rng, items, indexer, history = random.Random(seed), {}, Indexer(), []
    for _ in range(60):
        was = dict(items)
        for key in rng.sample(range(8), rng.randrange(4)):
            items.pop(key, None)
            if rng.random() < 0.7:
                items[key] = "".join(rng.choices("abc", k=rng.randint(1, 3)))
        indexer = indexer.following(items)
        assert indexer == items and views(indexer) == views(Indexer(items))
        assert indexer.changed == {
            key: was.get(key) for key in {*was, *items} if was.get(key) is not items.get(key)
        }
        history.append((indexer, dict(items)))
    assert all(views(each) == views(Indexer(content)) for each, content in history)


def test_a_tally_counts_within_its_group():
    assert Indexer({1: "ab", 2: "abb", 3: "c"}).tally(by_first, "a") == Counter(a=2, b=3)


def test_an_earlier_deadline_replaces_the_later_however_often():
    deadlines = Deadlines()
    for at in range(100, 9, -1):
        deadlines = deadlines.including({("a",): at})
    passed, rest = deadlines.passed(10)
    assert passed == [("a",)] and rest.passed(999)[0] == []


def test_a_later_deadline_replaces_the_earlier_and_each_passes_once():
    deadlines = Deadlines().including({("a",): 10, ("b",): 20}).including({("a",): 30})
    passed, rest = deadlines.passed(25)
    assert passed == [("b",)] and rest.passed(29)[0] == []
    assert rest.passed(30)[0] == [("a",)] and rest.passed(30)[1].passed(99)[0] == []
