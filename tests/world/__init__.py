"""A fleet in memory around the real planner: Karmada, members' controllers, and a source that lags."""

from tests.world.world import JobWorld, World

__all__ = ["JobWorld", "World"]
