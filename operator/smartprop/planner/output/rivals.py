"""Other people's PropagationPolicies, which would claim an object the moment that ours lets go of it."""

from collections import defaultdict
from collections.abc import Iterable

from smartprop.api.propagation import Propagation
from smartprop.api.schema import MAX_INT32, Json


class Rivals:
    def __init__(self, policies: Iterable[Propagation]) -> None:
        # By namespace and kind, the highest priority for each name. No name means any.
        self._highest: dict[tuple[str, str], dict[str, int]] = defaultdict(dict)
        for policy in sorted((item for item in policies if not item.ours), key=lambda item: item.priority):
            for selector in policy.selectors:
                self._highest[policy.namespace, selector["kind"]][selector.get("name", "")] = policy.priority

    def outranking(self, namespace: str, selectors: list[Json], priority: int) -> int:
        """The lowest priority, from this one up, that wins every object of these selectors."""
        beaten = (
            theirs + 1
            for selector in selectors
            for name, theirs in self._highest[namespace, selector["kind"]].items()
            if not name or selector.get("name", name) == name
        )
        return min(max([priority, *beaten]), MAX_INT32)
