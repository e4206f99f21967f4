"""A pod's size and node rules, as kube-scheduler reads them."""

from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Literal

from pydantic import AliasPath, Field

from smartprop.api.quantity import Amounts, Quantities, add, largest
from smartprop.api.schema import Foreign, Json
from smartprop.api.spec.selectors import Taint, Toleration
from smartprop.workloads.pod.quotas import MANDATORY, Bill
from smartprop.workloads.pod.terms import AffinityTerm, TopologySpread
from smartprop.workloads.pod.traits import ANY_ADDRESS, Labels, Port, Traits

_REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
_PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"


class Resources(Foreign):
    requests: Quantities = {}
    limits: Quantities = {}


class _Port(Foreign):
    container_port: int = 0
    host_port: int = 0
    host_ip: str = Field("", alias="hostIP")
    protocol: str = ""


class _Preference(Foreign):
    pod_affinity_term: AffinityTerm


class Container(Foreign):
    resources: Resources = Resources()
    restart_policy: str = ""
    ports: list[_Port] = []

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
    pod_affinity: list[AffinityTerm] = Field(
        [], validation_alias=AliasPath("affinity", "podAffinity", _REQUIRED)
    )
    anti_affinity: list[AffinityTerm] = Field(
        [], validation_alias=AliasPath("affinity", "podAntiAffinity", _REQUIRED)
    )
    liked_pods: list[_Preference] = Field(
        [], validation_alias=AliasPath("affinity", "podAffinity", _PREFERRED)
    )
    disliked_pods: list[_Preference] = Field(
        [], validation_alias=AliasPath("affinity", "podAntiAffinity", _PREFERRED)
    )
    topology_spread_constraints: list[TopologySpread] = []
    host_network: bool = False
    runtime_class_name: str = ""
    priority_class_name: str = ""
    active_deadline_seconds: int | None = None
    scheduler_name: str = ""
    scheduling_gates: list[Json] = []
    resource_claims: list[Json] = []
    tolerations: list[PodToleration] = []
    volumes: list[Json] = []

    @cached_property
    def size(self) -> Amounts:
        containers = self._at_most(lambda container: container.requests)
        return add(self.resources.limits | containers | self.resources.requests, self.overhead, {"pods": 1})

    @cached_property
    def limits(self) -> Amounts:
        limits = self._at_most(lambda container: container.resources.limits) | self.resources.limits
        return {name: amount + self.overhead.get(name, 0) for name, amount in limits.items()}

    def _at_most(self, amounts: Callable[[Container], Amounts]) -> Amounts:
        """The most that the containers hold at one time."""
        sidecars: Amounts = {}
        start_up: Amounts = {}
        for container in self.init_containers:
            if container.restart_policy == "Always":
                sidecars = add(sidecars, amounts(container))
            else:
                start_up = largest(start_up, add(sidecars, amounts(container)))
        return largest(start_up, add(sidecars, *map(amounts, self.containers)))

    @cached_property
    def bill(self) -> Bill:
        amounts = {f"requests.{name}": amount for name, amount in self.size.items()}
        amounts |= {f"limits.{name}": amount for name, amount in self.limits.items()}
        return Bill(amounts | {"pods": 1, "count/pods": 1}, self._scopes(), self._unstated())

    def _scopes(self) -> Labels:
        parts = [self.resources, *(part.resources for part in self.all_containers)]
        sides = [side for part in parts for side in (part.requests, part.limits)]
        scopes = {
            "NotBestEffort"
            if any(side.get("cpu") or side.get("memory") for side in sides)
            else "BestEffort": "",
            "NotTerminating" if self.active_deadline_seconds is None else "Terminating": "",
        }
        if self.priority_class_name:
            scopes["PriorityClass"] = self.priority_class_name
        terms = [*self.pod_affinity, *self.anti_affinity]
        terms += [item.pod_affinity_term for item in (*self.liked_pods, *self.disliked_pods)]
        if any(term.names_namespaces for term in terms):
            scopes["CrossNamespacePodAffinity"] = ""
        return frozenset(scopes.items())

    def _unstated(self) -> frozenset[str]:
        if self.resources.requests or self.resources.limits:
            return frozenset()
        stated = (
            {f"requests.{name}" for name in part.requests}
            | {f"limits.{name}" for name in part.resources.limits}
            for part in self.all_containers
        )
        return MANDATORY - set.intersection(*stated)

    @property
    def all_containers(self) -> list[Container]:
        return self.containers + self.init_containers

    @cached_property
    def host_ports(self) -> frozenset[Port]:
        """On the host's network every port is one. An init container's is free again unless it stays."""
        staying = self.containers + [part for part in self.init_containers if part.restart_policy == "Always"]
        return frozenset(
            Port(number, port.protocol or "TCP", port.host_ip or ANY_ADDRESS)
            for part in staying
            for port in part.ports
            if (number := port.host_port or port.container_port * self.host_network)
        )

    @cached_property
    def spreads(self) -> list[TopologySpread]:
        return [
            rule for rule in self.topology_spread_constraints if rule.when_unsatisfiable == "DoNotSchedule"
        ]

    def traits(self, namespace: str, labels: Mapping[str, str]) -> Traits:
        repels = tuple(term.of_pod(namespace, labels) for term in self.anti_affinity)
        return Traits(namespace, frozenset(labels.items()), self.host_ports, repels)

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

    @cached_property
    def selection_key(self) -> str:
        """Equal for pods that select the same nodes, like the next for those that tolerate the same."""
        return repr((self.node_selector, self.node_name, self.node_terms))

    @cached_property
    def toleration_key(self) -> str:
        return repr(self.tolerations)

    def tolerates(self, taint: Taint) -> bool:
        return taint.effect == "PreferNoSchedule" or any(rule.permits(taint) for rule in self.tolerations)

    @property
    def mounts_claim(self) -> bool:
        return any("persistentVolumeClaim" in volume for volume in self.volumes)

    @cached_property
    def unmodelled_rules(self) -> list[str]:
        """Rules that no source lets us evaluate."""
        present = {
            "volume topology": self.mounts_claim or any("ephemeral" in volume for volume in self.volumes),
            "device claims": self.resource_claims,
            "scheduling gates": self.scheduling_gates,
            f"scheduler {self.scheduler_name}": self.scheduler_name not in ("", "default-scheduler"),
        }
        return [rule for rule, used in present.items() if used]
