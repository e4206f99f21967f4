"""The control plane's resources that planning reads."""

from dataclasses import dataclass

from pydantic import ValidationError

from smartprop.api import policy
from smartprop.api.errors import describe
from smartprop.api.policy import Object, Policy, PolicyRecord
from smartprop.api.propagation import Propagation
from smartprop.api.schema import Json
from smartprop.cluster.clusters import Cluster
from smartprop.workloads.binding import Binding
from smartprop.workloads.registry import BY_KIND
from smartprop.workloads.restrictions import DisruptionBudget, Override


@dataclass(frozen=True)
class Kind:
    api_version: str
    name: str
    plural: str
    model: type[Object] = Object
    namespaced: bool = True

    def path(self, namespace: str = "", name: str = "") -> str:
        parts = ("/apis", self.api_version, namespace and f"namespaces/{namespace}", self.plural, name)
        return "/".join(filter(None, parts))

    def parse(self, raw: Json) -> Object:
        return self.model.model_validate(raw | {"kind": self.name}, by_name=False)

    def parse_live(self, raw: Json) -> Object:
        """An invalid policy still has a status to report it in."""
        try:
            return self.parse(raw)
        except ValidationError as error:
            if self.model is not Policy:
                raise
            return PolicyRecord.model_validate(raw | {"fault": describe(error)}, by_name=False)


_KARMADA_POLICY = "policy.karmada.io/v1alpha1"
POLICY = Kind(policy.API_VERSION, policy.KIND, policy.PLURAL, Policy)
PROPAGATION = Kind(_KARMADA_POLICY, "PropagationPolicy", "propagationpolicies", Propagation)
BINDING = Kind("work.karmada.io/v1alpha2", "ResourceBinding", "resourcebindings", Binding)
CLUSTER = Kind("cluster.karmada.io/v1alpha1", "Cluster", "clusters", Cluster, namespaced=False)
WORKLOADS = {name: Kind(each.api_version, name, each.plural, each) for name, each in BY_KIND.items()}
WATCHED = (
    POLICY,
    PROPAGATION,
    BINDING,
    CLUSTER,
    *WORKLOADS.values(),
    Kind("policy/v1", "PodDisruptionBudget", "poddisruptionbudgets", DisruptionBudget),
    Kind(_KARMADA_POLICY, "OverridePolicy", "overridepolicies", Override),
    Kind(_KARMADA_POLICY, "ClusterOverridePolicy", "clusteroverridepolicies", Override, namespaced=False),
)
