"""How long something has been true. Losing these to a restart only makes the planner wait again."""

from collections.abc import Hashable, Mapping

Starts = Mapping[Hashable, float]


class Timers:
    """A timer that a cycle does not read is dropped, so each measures an unbroken run of cycles."""

    def __init__(self, now: float, earlier: Starts) -> None:
        self._now, self._earlier = now, earlier
        self.starts: dict[Hashable, float] = {}

    def age(self, *key: Hashable) -> float:
        return self._now - self.starts.setdefault(key, self._earlier.get(key, self._now))

    def running(self, *key: Hashable) -> bool:
        return key in self._earlier

    def restart(self, *key: Hashable) -> None:
        self.starts[key] = self._now
