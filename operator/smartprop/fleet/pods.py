"""A pod's size and node rules, as kube-scheduler reads them."""

from functools import cached_property
from typing import Literal

from pydantic import AliasPath, Field

from smartprop.api.schema import Foreign, Json
from smartprop.api.selectors import Taint, Toleration
from smartprop.fleet.quantity import Amounts, Quantities, add, largest

_REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"


class Resources(Foreign):
    requests: Quantities = {}
    limits: Quantities = {}


class Container(Foreign):
    resources: Resources = Resources()
    restart_policy: str = ""
    ports: list[Json] = []

    @property
    def requests(self) -> Amounts:
        return self.resources.limits | self.resources.requests


class NodeRequirement(Foreign):
    key: str
    operator: Literal["In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt"]
    values: list[str] = []


class NodeTerm(Foreign):
    match_expressions: list[NodeRequirement] = []
    match_fields: list[NodeRequirement] = []


class PodToleration(Toleration, Foreign):
    """Wider than a policy's, so that no pod that a member accepts is unreadable."""

    operator: str | None = None  # type: ignore[assignment]
    key: str | None = None


class PodSpec(Foreign):
    containers: list[Container] = Field(min_length=1)
    init_containers: list[Container] = []
    overhead: Quantities = {}
    resources: Resources = Resources()
    node_name: str = ""
    node_selector: dict[str, str] = {}
    node_terms: list[NodeTerm] = Field(
        [], validation_alias=AliasPath("affinity", "nodeAffinity", _REQUIRED, "nodeSelectorTerms")
    )
    pod_affinity: list[Json] = Field([], validation_alias=AliasPath("affinity", "podAffinity", _REQUIRED))
    anti_affinity: list[Json] = Field(
        [], validation_alias=AliasPath("affinity", "podAntiAffinity", _REQUIRED)
    )
    topology_spread_constraints: list[Json] = []
    resource_claims: list[Json] = []
    tolerations: list[PodToleration] = []
    volumes: list[Json] = []

    @cached_property
    def size(self) -> Amounts:
        sidecars: Amounts = {}
        start_up: Amounts = {}
        for container in self.init_containers:
            if container.restart_policy == "Always":
                sidecars = add(sidecars, container.requests)
            else:
                start_up = largest(start_up, add(sidecars, container.requests))
        containers = largest(start_up, add(sidecars, *(container.requests for container in self.containers)))
        return add(self.resources.limits | containers | self.resources.requests, self.overhead, {"pods": 1})

    @cached_property
    def node_choices(self) -> list[NodeTerm]:
        """A node must pass one of these: each affinity term, with the selector and node name added."""
        labels = [
            NodeRequirement(key=key, operator="In", values=[value])
            for key, value in self.node_selector.items()
        ]
        names = [NodeRequirement(key="metadata.name", operator="In", values=[self.node_name])] * bool(
            self.node_name
        )
        # An empty term matches no node.
        terms = [term for term in self.node_terms if term.match_expressions or term.match_fields]
        return [
            NodeTerm(
                match_expressions=term.match_expressions + labels, match_fields=term.match_fields + names
            )
            for term in (terms if self.node_terms else [NodeTerm()])
        ]

    def tolerates(self, taint: Taint) -> bool:
        return taint.effect == "PreferNoSchedule" or any(rule.permits(taint) for rule in self.tolerations)

    @property
    def mounts_claim(self) -> bool:
        return any("persistentVolumeClaim" in volume for volume in self.volumes)

    @cached_property
    def unmodelled_rules(self) -> list[str]:
        spreads = self.topology_spread_constraints
        present = {
            "pod affinity": self.pod_affinity,
            "pod anti-affinity": self.anti_affinity,
            "topology spread": any(rule.get("whenUnsatisfiable") == "DoNotSchedule" for rule in spreads),
            "host ports": any(port.get("hostPort") for part in self.containers for port in part.ports),
            "volume topology": self.mounts_claim,
            "device claims": self.resource_claims,
        }
        return [rule for rule, used in present.items() if used]
