"""How long something has been true. Losing these to a restart only makes the planner wait again."""

from collections.abc import Hashable, Mapping
from typing import Any, NamedTuple


class Start(NamedTuple):
    at: float
    subject: Any = None


Starts = Mapping[Hashable, Start]


class Timers:
    """A timer that a cycle does not read is dropped, so each measures an unbroken run of cycles."""

    def __init__(self, now: float, earlier: Starts) -> None:
        self._now, self._earlier = now, earlier
        self.starts: dict[Hashable, Start] = {}

    def age(self, *key: Hashable) -> float:
        return self._now - self.since(*key)

    def since(self, *key: Hashable) -> float:
        return self.starts.setdefault(key, self._earlier.get(key, Start(self._now))).at

    def peek(self, *key: Hashable) -> float:
        """The age, without keeping the timer."""
        return self._now - self._earlier.get(key, Start(self._now)).at

    def running(self, *key: Hashable) -> bool:
        return key in self._earlier or key in self.starts

    def subject(self, *key: Hashable) -> Any:
        return self._earlier[key].subject if key in self._earlier else None

    def restart(self, *key: Hashable, subject: Any = None) -> None:
        self.starts[key] = Start(self._now, subject)
