"""The control plane's resources that planning reads."""

from dataclasses import dataclass

from pydantic import ValidationError

from smartprop.api import policy
from smartprop.api.cluster_policy import ClusterPolicy, KarmadaNamespace
from smartprop.api.errors import describe
from smartprop.api.policy import Object, Policy, PolicyRecord
from smartprop.api.propagation import Propagation
from smartprop.api.schema import Json
from smartprop.cluster.clusters import Cluster
from smartprop.cluster.snapshot import Key
from smartprop.workloads.binding import Binding
from smartprop.workloads.custom.interpreters import Customization, InterpreterWebhooks
from smartprop.workloads.registry import BY_KIND
from smartprop.workloads.restrictions import DisruptionBudget, Override


@dataclass(frozen=True)
class Kind:
    api_version: str
    name: str
    plural: str
    model: type[Object] = Object
    namespaced: bool = True

    @property
    def group(self) -> str:
        return self.api_version.rpartition("/")[0]

    @property
    def resource(self) -> str:
        """As kubectl and RBAC's messages name it."""
        return f"{self.plural}.{self.group}".rstrip(".")

    def path(self, namespace: str = "", name: str = "") -> str:
        root = "/apis" if "/" in self.api_version else "/api"
        parts = (root, self.api_version, namespace and f"namespaces/{namespace}", self.plural, name)
        return "/".join(filter(None, parts))

    def parse(self, raw: Json) -> Object:
        return self.model.model_validate(raw | {"kind": self.name}, by_name=False)

    def parse_live(self, raw: Json) -> Object:
        """An invalid policy still has a status to report it in."""
        try:
            return self.parse(raw)
        except ValidationError as error:
            if not issubclass(self.model, Policy):
                raise
            return PolicyRecord.model_validate(raw | {"fault": describe(error)}, by_name=False)


_KARMADA_POLICY = "policy.karmada.io/v1alpha1"
POLICY = Kind(policy.API_VERSION, policy.KIND, policy.PLURAL, Policy)
PROPAGATION = Kind(_KARMADA_POLICY, "PropagationPolicy", "propagationpolicies", Propagation)
CLUSTER_POLICY = Kind(
    policy.API_VERSION, policy.CLUSTER_KIND, policy.CLUSTER_PLURAL, ClusterPolicy, namespaced=False
)
CLUSTER_PROPAGATION = Kind(
    _KARMADA_POLICY, "ClusterPropagationPolicy", "clusterpropagationpolicies", Propagation, namespaced=False
)
BINDING = Kind("work.karmada.io/v1alpha2", "ResourceBinding", "resourcebindings", Binding)
CLUSTER = Kind("cluster.karmada.io/v1alpha1", "Cluster", "clusters", Cluster, namespaced=False)
CLUSTER_BINDING = Kind(
    BINDING.api_version, "ClusterResourceBinding", "clusterresourcebindings", Binding, namespaced=False
)
NAMESPACE = Kind("v1", "Namespace", "namespaces", KarmadaNamespace, namespaced=False)
INTERPRETERS = tuple(
    Kind("config.karmada.io/v1alpha1", name, f"{name.lower()}s", model, namespaced=False)
    for name, model in (
        ("ResourceInterpreterCustomization", Customization),
        ("ResourceInterpreterWebhookConfiguration", InterpreterWebhooks),
    )
)
WORKLOADS = {name: Kind(each.api_version, name, each.plural, each) for name, each in BY_KIND.items()}
POLICIES = (POLICY, CLUSTER_POLICY)
WATCHED = (
    *POLICIES,
    PROPAGATION,
    CLUSTER_PROPAGATION,
    BINDING,
    CLUSTER_BINDING,
    CLUSTER,
    NAMESPACE,
    *INTERPRETERS,
    *WORKLOADS.values(),
    Kind("policy/v1", "PodDisruptionBudget", "poddisruptionbudgets", DisruptionBudget),
    Kind(_KARMADA_POLICY, "OverridePolicy", "overridepolicies", Override),
    Kind(_KARMADA_POLICY, "ClusterOverridePolicy", "clusteroverridepolicies", Override, namespaced=False),
)


def policy_kind(key: Key) -> Kind:
    return POLICY if key[0] else CLUSTER_POLICY


def propagation_kind(key: Key) -> Kind:
    return PROPAGATION if key[0] else CLUSTER_PROPAGATION
