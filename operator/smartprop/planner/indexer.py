"""A mapping with indexes that follow its changes, so that a cycle's work is in proportion to those."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sized
from functools import cache
from itertools import chain, compress
from operator import is_not
from typing import Any, Self

# The groups that a value belongs to, and what it adds to each group's count of something.
type _Index[Value] = Callable[[Value], Iterable[Hashable]]
type _Measure[Value] = Callable[[Value], Iterable[tuple[Hashable, Any, int]]]


class Indexer[Key, Value](dict[Key, Value]):
    """Never changed once it is made. An index is built at its first use, and is handed down from then on.

    It goes by its function, which must be one of a module and look only at the value. A group is in no order.
    """

    def __init__(self, items: Mapping[Key, Value] = frozendict()) -> None:
        super().__init__(items)
        # The keys that differ from the one that it was made from, with what they had there.
        self.changed: Mapping[Key, Value | None] = frozendict()
        self._indexes: dict[_Index[Value], dict[Any, dict[Key, Value]]] = {}
        self._tallies: dict[_Measure[Value], dict[Any, Counter[Any]]] = {}

    def following(self, items: Mapping[Key, Value]) -> Self:
        """With these items."""
        return self.with_changes(differing(self, items))

    def with_changes(self, changes: Mapping[Key, Value | None]) -> Self:
        """None removes a key."""
        later = type(self)(self)
        later.changed = {key: self.get(key) for key, value in changes.items() if self.get(key) is not value}
        for key in later.changed:
            if (value := changes[key]) is None:
                del later[key]
            else:
                later[key] = value
        # The optimiser's thread may be adding an index.
        later._indexes = {index: later._indexed(index, was) for index, was in list(self._indexes.items())}
        later._tallies = {
            measure: later._tallied(measure, was) for measure, was in list(self._tallies.items())
        }
        return later

    def versions(self) -> Iterator[Value]:
        """Every changed value, as it was and as it is."""
        return (
            each for key, was in self.changed.items() for each in (was, self.get(key)) if each is not None
        )

    def by[Group: Hashable](
        self, index: Callable[[Value], Iterable[Group]]
    ) -> Mapping[Group, Mapping[Key, Value]]:
        if index not in self._indexes:
            groups: dict[Hashable, dict[Key, Value]] = {}
            for key, value in self.items():
                for group in index(value):
                    groups.setdefault(group, {})[key] = value
            self._indexes[index] = groups
        return self._indexes[index]

    def under[Group: Hashable](
        self, index: Callable[[Value], Iterable[Group]], group: Group
    ) -> Mapping[Key, Value]:
        return self.by(index).get(group, frozendict())

    def where(self, test: Callable[[Value], object]) -> Mapping[Key, Value]:
        return self.under(_passing(test), True)

    def tally[Group: Hashable, Item](
        self, measure: Callable[[Value], Iterable[tuple[Group, Item, int]]], group: Group
    ) -> Counter[Item]:
        if measure not in self._tallies:
            tallies: dict[Hashable, Counter[Any]] = defaultdict(Counter)
            for each, item, amount in chain.from_iterable(map(measure, self.values())):
                tallies[each][item] += amount
            self._tallies[measure] = dict(tallies)
        return +self._tallies[measure].get(group, Counter())

    def _indexed(
        self, index: _Index[Value], earlier: dict[Any, dict[Key, Value]]
    ) -> dict[Any, dict[Key, Value]]:
        touched: dict[Hashable, dict[Key, Value]] = {}

        def own(group: Hashable) -> dict[Key, Value]:
            if group not in touched:
                touched[group] = dict(earlier.get(group, ()))
            return touched[group]

        for key, was in self.changed.items():
            for group in () if was is None else index(was):
                own(group).pop(key, None)
            for group in index(self[key]) if key in self else ():
                own(group)[key] = self[key]
        return _merged(earlier, touched)

    def _tallied(self, measure: _Measure[Value], earlier: dict[Any, Counter[Any]]) -> dict[Any, Counter[Any]]:
        touched: dict[Hashable, Counter[Any]] = {}
        for key, was in self.changed.items():
            for value, sign in ((was, -1), (self.get(key), 1)):
                for group, item, amount in () if value is None else measure(value):
                    if group not in touched:
                        touched[group] = Counter(earlier.get(group, ()))
                    touched[group][item] += sign * amount
        return _merged(earlier, {group: +counts for group, counts in touched.items()})


def differing[Key, Value](was: Mapping[Key, Value], now: Mapping[Key, Value]) -> dict[Key, Value | None]:
    """None for a key that is gone. Values are compared by identity, which takes a millisecond for 10,000."""
    others = compress(now.items(), map(is_not, now.values(), map(was.get, now), strict=True))
    changes: dict[Key, Value | None] = dict(others)
    if len(was) + sum(key not in was for key in changes) != len(now):
        changes |= dict.fromkeys(was.keys() - now.keys())
    return changes


def _merged[Content: Sized](
    earlier: dict[Any, Content], touched: Mapping[Any, Content]
) -> dict[Any, Content]:
    if not touched:
        return earlier
    merged = {**earlier, **touched}
    for group in (group for group, content in touched.items() if not content):
        del merged[group]
    return merged


@cache
def _passing[Value](test: Callable[[Value], object]) -> Callable[[Value], Iterable[bool]]:
    return lambda value: (True,) if test(value) else ()
