"""ResourceQuotas, and what they charge for a pod."""

from typing import NamedTuple

from smartprop.api.quantity import Amounts, is_bytes
from smartprop.workloads.pod.traits import Labels, Test

# A quota on one of these refuses a pod unless every container states it.
MANDATORY = frozenset({"requests.cpu", "requests.memory", "limits.cpu", "limits.memory"})


class Bill(NamedTuple):
    """One pod as a quota sees it."""

    amounts: Amounts  # by `quota_key`
    scopes: Labels  # each scope that the pod is in, with its value if it has one
    unstated: frozenset[str]  # those of MANDATORY that some container leaves out


class Quota(NamedTuple):
    namespace: str
    name: str
    hard: Amounts  # both by `quota_key`
    used: Amounts
    scopes: tuple[Test, ...] = ()
    scopes_known: bool = True

    def covers(self, bill: Bill) -> bool:
        return all(scope.passes(bill.scopes) for scope in self.scopes)


def quota_key(name: str) -> str:
    """One spelling for each thing that a quota can limit."""
    return f"requests.{name}" if name == "cpu" or is_bytes(name) else name


def by_quota_key(amounts: list[tuple[str, float]]) -> Amounts:
    """From a quota's own names. Where it limits one thing under two, the lower limit holds."""
    return {quota_key(name): amount for name, amount in sorted(amounts, key=lambda item: -item[1])}
