"""Polling that explains its failures."""

import pprint
import time

from .client import ApiError

_TRUTHY = object()
# Only a failing test waits this long. Less fails sound ones on a slow and crowded machine.
PATIENCE = 180


def wait_for(observe, timeout=PATIENCE, *, equals=_TRUTHY, until=bool, what=None):
    """Polls `observe` until its value is `equals`, or else passes `until`, and returns that value.

    A missing object or key and an unreachable server count as "not yet".
    """
    __tracebackhide__ = True
    deadline = time.monotonic() + timeout
    pause = 0.02
    while True:
        try:
            seen = observe()
            if until(seen) if equals is _TRUTHY else seen == equals:
                return seen
        except (ApiError, LookupError, OSError) as error:
            seen = error
        if time.monotonic() > deadline:
            wanted = what or ("the condition" if equals is _TRUTHY else pprint.pformat(equals))
            raise AssertionError(f"waited {timeout} s for {wanted}; last saw {pprint.pformat(seen)}")
        time.sleep(pause)
        pause = min(pause * 1.5, 0.2)


def holds_for(observe, seconds, *, equals=_TRUTHY):
    """Fails as soon as the value stops being true, or differs from `equals`."""
    __tracebackhide__ = True
    start = time.monotonic()
    while (elapsed := time.monotonic() - start) < seconds:
        seen = observe()
        if not (seen if equals is _TRUTHY else seen == equals):
            wanted = "a true value" if equals is _TRUTHY else pprint.pformat(equals)
            raise AssertionError(f"after {elapsed:.1f} s saw {pprint.pformat(seen)} instead of {wanted}")
        time.sleep(0.1)
