"""A pod's affinity terms and spread constraints, as they are written."""

from collections.abc import Mapping
from typing import Literal

from pydantic import Field

from smartprop.api.schema import Foreign
from smartprop.workloads.pod.traits import Term, Test


class _Expression(Foreign):
    key: str
    operator: Literal["In", "NotIn", "Exists", "DoesNotExist"]
    values: list[str] = []


class _Selector(Foreign):
    match_labels: dict[str, str] = {}
    match_expressions: list[_Expression] = []

    @property
    def tests(self) -> tuple[Test, ...]:
        return tuple(Test(key, frozenset({value})) for key, value in self.match_labels.items()) + tuple(
            Test(rule.key, frozenset(rule.values), rule.operator in ("In", "Exists"))
            for rule in self.match_expressions
        )


class AffinityTerm(Foreign):
    topology_key: str
    label_selector: _Selector | None = None
    match_label_keys: list[str] = []
    mismatch_label_keys: list[str] = []
    namespaces: list[str] = []
    namespace_selector: _Selector | None = None

    @property
    def names_namespaces(self) -> bool:
        return bool(self.namespaces or self.namespace_selector)

    def of_pod(self, namespace: str, labels: Mapping[str, str]) -> Term:
        own = tuple(
            Test(key, frozenset({labels[key]}), key in self.match_label_keys)
            for key in (*self.match_label_keys, *self.mismatch_label_keys)
            if key in labels
        )
        return Term(
            self.topology_key,
            self.label_selector.tests + own if self.label_selector else None,
            frozenset(self.namespaces if self.names_namespaces else [namespace]),
            self.namespace_selector.tests if self.namespace_selector else None,
        )


class TopologySpread(AffinityTerm):
    max_skew: int = Field(1, ge=1, lt=2**31)
    min_domains: int = Field(1, ge=1, lt=2**31)
    when_unsatisfiable: Literal["DoNotSchedule", "ScheduleAnyway"] = "DoNotSchedule"
    node_affinity_policy: Literal["Honor", "Ignore"] = "Honor"
    node_taints_policy: Literal["Honor", "Ignore"] = "Ignore"
