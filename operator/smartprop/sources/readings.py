"""What each source says about one cluster, and the one picture that is planned from."""

from dataclasses import dataclass, field, replace

from smartprop.api.quantity import Amounts
from smartprop.cluster.members import Member


@dataclass(frozen=True)
class Measured:
    nodes: dict[str, Amounts] = field(default_factory=dict)
    problem: str = ""


@dataclass(frozen=True)
class Readings:
    """None where a source is not configured for the cluster, or was not asked."""

    api: Member | None = None
    prometheus: Member | None = None
    usage: Measured | None = None

    @property
    def member(self) -> Member:
        """One source's picture whole, since two taken at different times would count some pods twice."""
        asked = [member for member in (self.api, self.prometheus) if member]
        if best := next((member for member in asked if not member.problem), None):
            return _with_usage(best, self.usage) if self.usage and best.nodes else best
        problems = ", and ".join(member.problem for member in reversed(asked))
        return Member(problem=problems or "no source has data for it")


def _with_usage(member: Member, usage: Measured) -> Member:
    if usage.problem:
        return replace(member, usage_problem=usage.problem)
    return replace(
        member, nodes=[replace(node, measured=usage.nodes.get(node.name, {})) for node in member.nodes]
    )


def node_names(member: Member) -> set[str]:
    return {node.name for node in member.nodes}
