import pytest

from tests.world.chaos import Chaos


@pytest.mark.parametrize("seed", range(2))
def test_the_safety_rules_hold_under_random_events(seed):
    tally = Chaos(seed).run(steps=250)
    assert tally["moves"] > 10
    assert tally["stops"] > 0
