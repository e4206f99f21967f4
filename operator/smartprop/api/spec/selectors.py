"""Karmada's and Kubernetes' ways to pick objects and clusters."""

import json
import re
from collections.abc import Iterable, Mapping
from typing import Annotated, Literal

from pydantic import Field

from smartprop.api.schema import Foreign, Json, Model, Rule, pruned

Name = Annotated[str, Field(max_length=253)]
# As Go reads them. Python would also take "1_0".
_INTEGER = re.compile(r"[+-]?[0-9]{1,19}")
# Another apiVersion for one of these is a slip, unless it is of another project's group.
_API_VERSIONS = {"Deployment": "apps/v1", "StatefulSet": "apps/v1", "Job": "batch/v1"}


# Something that all of a selector's objects have, to look them up by: a name, a label, or nothing.
type Anchor = str | tuple[str, str] | None


class Requirement(Model):
    """A test of one label."""

    key: Name = Field(description="The label's name.")
    operator: Literal["In", "NotIn", "Exists", "DoesNotExist"] = Field(description="How to test it.")
    values: list[Name] | None = Field(None, max_length=1000, description="The values for In and NotIn.")

    def matches(self, labels: Mapping[str, str]) -> bool:
        return label_passes(labels.get(self.key), self.operator, self.values or [])


def label_passes(value: str | None, operator: str, values: list[str]) -> bool:
    match operator:
        case "In" | "NotIn":
            return (value in values) == (operator == "In")
        case "Exists" | "DoesNotExist":
            return (value is not None) == (operator == "Exists")
    if not (value and values and _INTEGER.fullmatch(value) and _INTEGER.fullmatch(values[0])):
        return False
    difference = int(value) - int(values[0])
    return difference > 0 if operator == "Gt" else difference < 0


_VALUES_SUIT_OPERATOR = Rule(
    "(self.operator in ['In', 'NotIn']) == (has(self.values) && size(self.values) > 0)",
    lambda self: (self.operator in ("In", "NotIn")) == bool(self.values),
    "In and NotIn need values; Exists and DoesNotExist take none",
)


class LabelSelector(Model):
    """Picks objects by their labels. Every part must hold."""

    match_labels: dict[str, Name] | None = Field(None, description="Labels that must have these values.")
    match_expressions: list[Annotated[Requirement, _VALUES_SUIT_OPERATOR]] | None = Field(
        None, max_length=64, description="Further tests of labels."
    )

    def matches(self, labels: Mapping[str, str]) -> bool:
        return (self.match_labels or {}).items() <= labels.items() and all(
            requirement.matches(labels) for requirement in self.match_expressions or ()
        )


class ResourceSelector(Model):
    """Picks objects of one kind."""

    api_version: Name = Field(min_length=1, description="The objects' API version, such as apps/v1.")
    kind: Name = Field(pattern="^[A-Z]", description="The objects' kind, such as Deployment.")
    namespace: Name | None = Field(
        None, description="Only this namespace. A namespaced policy may name only its own."
    )
    name: Name | None = Field(None, description="One object's name. With no name or labels, all are picked.")
    label_selector: LabelSelector | None = Field(None, description="Picks by labels. Ignored beside a name.")

    @property
    def anchor(self) -> Anchor:
        labels = (self.label_selector and self.label_selector.match_labels) or {}
        return self.name or next(iter(labels.items()), None)

    def picks(self, name: str, labels: Mapping[str, str]) -> bool:
        if self.name:
            return name == self.name
        return self.label_selector is None or self.label_selector.matches(labels)

    @property
    def closeness(self) -> int:
        """Between equal priorities, Karmada prefers a name to labels, and labels to neither."""
        return 2 if self.name else int(self.label_selector is not None)


def selector_key(selector: Json) -> str:
    """Equal for equal resource selectors of one namespace."""
    return json.dumps(pruned(selector | {"namespace": None}), sort_keys=True)


PlaceableSelector = Annotated[
    ResourceSelector,
    Rule(
        f"!(self.kind in {list(_API_VERSIONS)}) || self.apiVersion.contains('.') "
        f"|| self.apiVersion == {_API_VERSIONS}[self.kind]",
        lambda self: (
            "." in self.api_version or self.api_version == _API_VERSIONS.get(self.kind, self.api_version)
        ),
        "a Deployment or StatefulSet needs apiVersion apps/v1, and a Job batch/v1",
    ),
]


class FieldRequirement(Model):
    """A test of one of a cluster's fields."""

    key: Literal["provider", "region", "zone"] = Field(description="The field of the Cluster object.")
    operator: Literal["In", "NotIn"] = Field(description="How to test it.")
    values: list[Name] = Field(min_length=1, max_length=1000, description="The values to test against.")


class FieldSelector(Model):
    """Picks clusters by provider, region or zone."""

    match_expressions: list[FieldRequirement] = Field([], max_length=64, description="All must hold.")


class ClusterAffinity(Model):
    """The clusters that may be used. Every part must hold."""

    cluster_names: list[Name] | None = Field(None, max_length=1000, description="Only these clusters.")
    exclude: list[Name] | None = Field(None, max_length=1000, description="Never these clusters.")
    label_selector: LabelSelector | None = Field(None, description="Only clusters with these labels.")
    field_selector: FieldSelector | None = Field(None, description="Only these providers, regions or zones.")


class Taint(Foreign):
    key: str
    value: str = ""
    effect: str


class Toleration(Model):
    """Permits a taint."""

    key: Name | None = Field(None, description="The taint's key. Empty, with Exists, permits every taint.")
    operator: Literal["Equal", "Exists", ""] | None = Field(None, description="Equal unless set.")
    value: Name | None = Field(None, description="The taint's value, for Equal.")
    effect: Literal["NoSchedule", "PreferNoSchedule", "NoExecute", ""] | None = Field(
        None, description="The taint's effect. Empty permits every effect."
    )
    toleration_seconds: int | None = Field(None, description="How long replicas stay under NoExecute.")

    def permits(self, taint: Taint) -> bool:
        return (
            self.effect in (None, "", taint.effect)
            and self.key in (None, "", taint.key)
            and (self.operator == "Exists" or (self.value or "") == taint.value)
        )


CheckedToleration = Annotated[
    Toleration,
    Rule(
        "(has(self.key) && self.key != '') || (has(self.operator) && self.operator == 'Exists')",
        lambda self: self.key or self.operator == "Exists",
        "a toleration with no key needs operator Exists",
    ),
]


def may_match(selectors: Iterable[Json], named: Json) -> bool:
    """Whether any could pick the object that `named` does, whose labels are not known."""
    return any(
        all(selector.get(field, named[field]) == named[field] for field in ("apiVersion", "kind", "name"))
        for selector in selectors
    )
