"""A pod's node constraints as a value, and their one-hot encoding."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from smartprop.api.spec.selectors import label_passes
from smartprop.cluster.arrays import Bools
from smartprop.workloads.pod.spec import NodeTerm, PodSpec

# These bound the work of a fit. Rarer values share their key's column for any other value.
_MOST_KEYS, _MOST_VALUES = 24, 160
# No label can be spelt like these.
_TOLERATIONS, _RUNTIME, _OTHER = " tolerations", " runtime", " other"


class LabelCheck(NamedTuple):
    key: str
    operator: str
    values: tuple[str, ...]


NodeChecks = frozenset[LabelCheck]
# A node must pass every check of one term. Order and repetition in the manifest make no difference.
NodeConstraints = frozenset[NodeChecks]


def constraints_of(pod: PodSpec) -> NodeConstraints:
    """Tolerations and the runtime class count as labels, since they too narrow the nodes that may match."""
    tolerated = {f"{rule.key} {rule.operator} {rule.value} {rule.effect}" for rule in pod.tolerations}
    common = [LabelCheck(_TOLERATIONS, "In", ("", *sorted(tolerated)))]
    if pod.runtime_class_name:
        common.append(LabelCheck(_RUNTIME, "In", (pod.runtime_class_name,)))
    return frozenset(frozenset([*_checks(term), *common]) for term in pod.node_choices)


def _checks(term: NodeTerm) -> Iterator[LabelCheck]:
    for rule in (*term.match_expressions, *term.match_fields):
        yield LabelCheck(rule.key, rule.operator, tuple(sorted(set(rule.values))))


class Encoder:
    """A column for each value of each label, and for its absence: true where a term rules it out."""

    def __init__(self, terms: Iterable[NodeChecks]) -> None:
        checks = Counter(*term for term in terms)
        keys = set(_commonest(Counter(check.key for check in checks.elements()), _MOST_KEYS))
        named = Counter(
            (check.key, value) for check in checks if check.key in keys for value in _named(check)
        )
        self._values: dict[str, list[str | None]] = {key: [None, _OTHER] for key in sorted(keys)}
        for key, value in sorted(_commonest(named, _MOST_VALUES)):
            self._values[key].append(value)
        self.key_of = np.repeat(np.arange(len(keys)), [len(values) for values in self._values.values()])
        self._columns = {key: self.key_of == index for index, key in enumerate(self._values)}
        self._known = {check: self._ruled_out(check) for check in checks}

    def encode(self, term: NodeChecks) -> Bools:
        row = np.zeros(len(self.key_of), dtype=np.bool_)
        for check in term:
            row |= self._known[check] if check in self._known else self._ruled_out(check)
        return row

    def _ruled_out(self, check: LabelCheck) -> Bools:
        row = np.zeros(len(self.key_of), dtype=np.bool_)
        if values := self._values.get(check.key):
            passes = [label_passes(value, check.operator, list(check.values)) for value in values]
            passes[values.index(_OTHER)] |= check.operator == "In" and not set(check.values) <= set(values)
            row[self._columns[check.key]] = np.logical_not(passes)
        return row


def _named(check: LabelCheck) -> tuple[str, ...]:
    """A comparison names the numbers on both sides of its bound."""
    if check.operator not in ("Gt", "Lt"):
        return check.values
    bounds = [int(value) for value in check.values if re.fullmatch(r"-?[0-9]{1,18}", value)]
    return tuple(str(bound + step) for bound in bounds for step in (0, 1 if check.operator == "Gt" else -1))


def _commonest[Item: (str, tuple[str, str])](counts: Counter[Item], most: int) -> list[Item]:
    """Ties go by name, so that the order of a set never shows."""
    return sorted(counts, key=lambda item: (-counts[item], item))[:most]
