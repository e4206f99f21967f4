"""The SmartPropagationPolicy that users write."""

import hashlib
import re
from functools import cached_property
from typing import Annotated, Literal, Self

from pydantic import AliasPath, Field, WithJsonSchema, model_validator

from smartprop.api.names import companion_name
from smartprop.api.schema import MAX_INT32, Foreign, Json, Model, Rule, pruned
from smartprop.api.sharing import SharedJson
from smartprop.api.spec.failover import Failover
from smartprop.api.spec.placement import CheckedPlacement, Placement
from smartprop.api.spec.profile import DeclaredProfile
from smartprop.api.spec.selectors import Anchor, Name, PlaceableSelector, selector_key

GROUP, VERSION, KIND, PLURAL = (
    "smartprop.io",
    "v1alpha1",
    "SmartPropagationPolicy",
    "smartpropagationpolicies",
)
API_VERSION = f"{GROUP}/{VERSION}"
CLUSTER_KIND, CLUSTER_PLURAL = f"Cluster{KIND}", f"cluster{PLURAL}"
# A cluster-scoped policy acts in each namespace as a policy of this name, which no real one can have.
DELEGATE_PREFIX = f"{CLUSTER_KIND}/"

Seconds = Annotated[int, Field(ge=0, le=MAX_INT32)]
_PERCENT = "^(100|[1-9]?[0-9])%$"
CountOrPercent = Annotated[
    int | str,
    WithJsonSchema({"x-kubernetes-int-or-string": True}),
    Rule(
        f"type(self) == int ? self >= 0 : self.matches('{_PERCENT}')",
        lambda self: self >= 0 if isinstance(self, int) else re.fullmatch(_PERCENT, self),
        "must be a count, or a percentage from 0% to 100%",
    ),
]


class Stateful(Model):
    """What may happen to StatefulSets, and to workloads that mount a PersistentVolumeClaim."""

    divide: bool = Field(False, description="Split them across clusters, each with its own volumes.")
    move: bool = Field(False, description="Move them like Deployments. Their volumes do not follow.")


class Moves(Model):
    """How running replicas move: after a change of this policy, and to rebalance."""

    # A factory keeps the default out of the CRD. Filled in, it would make 0.2.0 refuse every policy.
    max_surge: CountOrPercent = Field(
        default_factory=lambda: "25%",
        description="The most replicas that one step starts before it stops as many old ones. "
        "25% if unset, rounded up. With 0, old replicas stop first.",
    )
    max_unavailable: CountOrPercent = Field(
        "25%",
        description="Where old replicas must stop first, the most of a workload that may be unready. "
        "A percentage rounds up. Only 100% lets the last ready replica stop.",
    )
    ready_timeout_seconds: Seconds = Field(
        600, ge=1, description="A step whose replicas are not ready by then is undone."
    )
    cooldown_seconds: Seconds = Field(
        600,
        description="The pause after a rebalance or an undone step, and how long a cluster that failed to "
        "start replicas is first avoided.",
    )


class Rebalance(Model):
    """Moves running replicas: for the objective, to make room for others, and back after an outage."""

    enabled: bool = Field(False, description="Whether to rebalance.")
    min_gain_points: float = Field(
        1,
        gt=0,
        le=100,
        description="The least gain in the objective, in percentage points, worth a set of moves.",
    )
    stable_seconds: Seconds = Field(
        1800, description="How long a gain must last, and a cluster be Ready, before replicas move."
    )


class Jobs(Model):
    """How Jobs are queued."""

    expected_seconds: int | None = Field(
        None,
        ge=1,
        le=MAX_INT32,
        description="How long a Job runs at speed 1. Learned from earlier runs, if unset.",
    )


class SchedulePriority(Model):
    """Orders bindings in Karmada's scheduler."""

    priority_class_source: Literal["KubePriorityClass"] = Field(description="The kind of priority class.")
    priority_class_name: Name = Field(description="The name of a PriorityClass on the control plane.")


class HeldClusters(Model):
    """Clusters that keep their copy and its count, and get no updates."""

    cluster_names: list[Name] | None = Field(None, max_length=1000, description="Their names.")


class Suspension(Model):
    """Holds back updates to the members, as in a PropagationPolicy."""

    dispatching: bool | None = Field(None, description="Holds every cluster.")
    dispatching_on_clusters: HeldClusters | None = Field(None, description="Holds some clusters.")


class Spec(Model):
    """What to place, and the rules for placing it."""

    resource_selectors: list[PlaceableSelector] = Field(
        min_length=1,
        max_length=1000,
        description="The objects to propagate. Workloads are split or go whole to one cluster, "
        "and other objects go to every eligible cluster.",
    )
    placement: CheckedPlacement = Field(Placement(), description="Where replicas may go.")
    objective: Literal["Balance", "Consolidate", "Cost"] = Field(
        "Balance",
        description="The aim once pods fit: even CPU and RAM load, the fewest nodes, or the lowest price.",
    )
    priority: int = Field(
        0,
        ge=-MAX_INT32,
        le=MAX_INT32,
        description="Higher goes first when room is short, and wins a workload that no policy holds yet.",
    )
    mode: Literal["Enforce", "Recommend"] = Field(
        "Enforce", description="Recommend shows the split in the status and writes no PropagationPolicy."
    )
    suspend: bool = Field(False, description="Freezes the generated policies as they are.")
    adopt_duplicated: bool = Field(
        False, description="Takes over a workload that is Duplicated over several clusters, stopping pods."
    )
    failover_after_seconds: Seconds = Field(
        300, description="How long a cluster may be not Ready before its replicas start elsewhere."
    )
    stateful: Stateful = Field(Stateful(), description="What may happen to workloads that have volumes.")
    moves: Moves = Field(Moves(), description="How running replicas move.")
    rebalance: Rebalance = Field(Rebalance(), description="Whether running replicas move unasked.")

    profile: DeclaredProfile | None = Field(
        None, description="What one replica uses. Learned from Prometheus, if unset."
    )
    peak_ceiling_percent: int | None = Field(
        None,
        ge=1,
        le=1000,
        description="A node's predicted peak above this share of any resource is penalised. "
        "90, if unset and any workload has a profile.",
    )
    jobs: Jobs | None = Field(None, description="How Jobs are queued.")

    propagate_deps: bool = Field(False, description="Karmada also propagates what a workload refers to.")
    conflict_resolution: Literal["Abort", "Overwrite"] = Field(
        "Abort", description="What Karmada does when a member already has the object."
    )
    dependent_overrides: list[Name] | None = Field(
        None, max_length=64, description="OverridePolicies that must exist before Karmada propagates."
    )
    schedule_priority: SchedulePriority | None = Field(None, description="Passed to Karmada's scheduler.")
    suspension: Annotated[
        Suspension | None,
        Rule(
            "!(has(self.dispatching) && self.dispatching && has(self.dispatchingOnClusters))",
            lambda self: not (self.dispatching and self.dispatching_on_clusters),
            "set dispatching or dispatchingOnClusters, not both",
        ),
    ] = Field(None, description="Holds back updates to the members.")

    scheduler_name: Name | None = Field(
        None, description="The karmada-scheduler for policies that are generated from now on."
    )
    preemption: Literal["Never", "Always"] | None = Field(
        None, description="With Always, Karmada hands over workloads that a lower policy holds, if it can."
    )
    association: bool | None = Field(None, description="Passed on. Karmada has deprecated it.")
    preserve_resources_on_deletion: Annotated[
        bool | None,
        Rule(
            "!self", lambda self: not self, "this would leave unmanaged pods in clusters that a split drops"
        ),
    ] = Field(None, description="Only false.")
    activation_preference: Literal["Lazy"] | None = Field(
        None, description="With Lazy, a change of placement moves a workload only once that next changes."
    )
    failover: Failover | None = Field(None, description="What happens when replicas or clusters fail.")

    @property
    def hands_off(self) -> bool:
        """Its generated policies are left as they are."""
        return self.suspend or self.mode == "Recommend"

    @property
    def holds_all(self) -> bool:
        return bool(self.suspension and self.suspension.dispatching)

    @cached_property
    def held_clusters(self) -> frozenset[str]:
        some = self.suspension and self.suspension.dispatching_on_clusters
        return frozenset(some.cluster_names or ()) if some else frozenset()

    @cached_property
    def fingerprint(self) -> bytes:
        """Equal for equal specs, and quicker to compare."""
        return hashlib.sha256(self.model_dump_json(exclude_defaults=True).encode()).digest()

    @property
    def digest(self) -> str:
        return self.fingerprint[:4].hex()

    @cached_property
    def selectors(self) -> list[Json]:
        """As Karmada stores them."""
        return [pruned(item.to_json()) for item in self.resource_selectors]

    @cached_property
    def anchored_selectors(self) -> dict[Anchor, list[PlaceableSelector]]:
        anchored: dict[Anchor, list[PlaceableSelector]] = {}
        for each in self.resource_selectors:
            anchored.setdefault(each.anchor, []).append(each)
        return anchored

    @cached_property
    def keyed_selectors(self) -> dict[str, Json]:
        return {selector_key(item): item for item in self.selectors}


class Object(Foreign):
    """The metadata that we read from any resource."""

    name: str = Field(validation_alias=AliasPath("metadata", "name"), min_length=1)
    namespace: str = Field("", validation_alias=AliasPath("metadata", "namespace"))
    uid: str = Field("", validation_alias=AliasPath("metadata", "uid"))
    resource_version: str = Field("", validation_alias=AliasPath("metadata", "resourceVersion"))
    generation: int = Field(0, validation_alias=AliasPath("metadata", "generation"))
    labels: dict[str, str] = Field({}, validation_alias=AliasPath("metadata", "labels"))
    deleted_at: str | None = Field(None, validation_alias=AliasPath("metadata", "deletionTimestamp"))

    @cached_property
    def key(self) -> tuple[str, str]:
        return self.namespace, self.name


def source_of(key: tuple[str, str]) -> tuple[str, str]:
    """The policy that users see: for a delegate, the cluster-scoped one."""
    return ("", key[1].removeprefix(DELEGATE_PREFIX)) if key[1].startswith(DELEGATE_PREFIX) else key


class PolicyRecord(Object):
    """A policy as far as its status goes, which is all that is known of an invalid one."""

    status: SharedJson = Field({})
    fault: str = ""

    @cached_property
    def source_key(self) -> tuple[str, str]:
        return source_of(self.key)

    @property
    def kind(self) -> str:
        return KIND if self.source_key[0] else CLUSTER_KIND

    @property
    def title(self) -> str:
        return f"{self.kind} {self.source_key[1]}"

    @cached_property
    def listed(self) -> dict[tuple[str, str], Json]:
        """The status's workloads in this namespace, by kind and name."""
        return {
            (item["kind"], item["name"]): item
            for item in self.status.get("workloads", ())
            if item.get("namespace", self.namespace) == self.namespace
        }


class Policy(PolicyRecord):
    spec: Spec

    @cached_property
    def companion_key(self) -> tuple[str, str]:
        return self.namespace, companion_name(self.name)

    @cached_property
    def claim_priority(self) -> int:
        """In Karmada any namespaced policy wins over a cluster-scoped one, so a delegate's is far below."""
        priority = self.spec.priority
        if self.namespace and self.kind == CLUSTER_KIND:
            return max(min(priority, 2**29), -(2**29)) - 2**30
        return priority

    @model_validator(mode="after")
    def _selects_its_own_namespace(self) -> Self:
        # CEL cannot see an object's namespace, so this one rule is not the API server's.
        for index, selector in enumerate(self.spec.resource_selectors):
            if selector.namespace and self.namespace not in ("", selector.namespace):
                raise ValueError(
                    f"spec.resourceSelectors[{index}].namespace: a policy selects only in its own "
                    f"namespace, {self.namespace}; create another in {selector.namespace}"
                )
        return self
