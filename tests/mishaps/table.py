"""Ordinary mishaps, each with what the status must say. The troubleshooting guide has a row for each."""

from collections.abc import Callable
from typing import NamedTuple


class Mishap(NamedTuple):
    topic: str
    title: str
    condition: str
    reason: str
    # Both are parts of that condition's message.
    cause: str
    fix: str
    # A generator: it brings the mishap about, yields, and then applies the fix.
    play: Callable

    def is_told_by(self, condition):
        """Whether a condition, as JSON, names the cause and the fix."""
        holds, message = condition["status"] == str(self.condition != "Ready"), condition["message"]
        told = self.cause in message and self.fix.lower() in message.lower()
        return holds and condition["reason"] == self.reason and told

    @property
    def row(self):
        reason = f"`{self.reason}`" + " (Degraded)" * (self.condition == "Degraded")
        return f"| {self.title} | {reason} | `{self.cause}` | {self.fix} |"


class Table(list[Mishap]):
    def add(self, topic, title, reason, cause, fix, condition="Ready"):
        def adding(play):
            self.append(Mishap(topic, title, condition, reason, cause, fix, play))
            return play

        return adding


IMAGES, ADMISSION, VOLUMES = "Images and containers", "Admission and quotas", "Volumes"
NODES, CLUSTERS, POLICIES = "Nodes", "Clusters and their data", "Policies and other objects"
TOPICS = IMAGES, ADMISSION, VOLUMES, NODES, CLUSTERS, POLICIES
PROPAGATE = "on Karmada, and add it to spec.resourceSelectors"
