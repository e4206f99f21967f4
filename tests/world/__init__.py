"""A fleet in memory around the real planner: Karmada, members' controllers, and a source that lags."""

from tests.world.world import World

__all__ = ["World"]
