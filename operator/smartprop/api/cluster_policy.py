"""The ClusterSmartPropagationPolicy, and the delegates through which it acts in each namespace."""

from functools import cached_property
from typing import Any

from pydantic import Field

from smartprop.api.policy import DELEGATE_PREFIX, Object, Policy, PolicyRecord, Spec
from smartprop.api.spec.selectors import LabelSelector


class KarmadaNamespace(Object):
    """A namespace of the control plane."""


class ClusterSpec(Spec):
    """What to place, in which namespaces, and the rules for placing it."""

    namespace_selector: LabelSelector | None = Field(
        None, description="The namespaces to act in, by their labels. All, if unset."
    )


class ClusterPolicy(Policy):
    spec: ClusterSpec

    def covers(self, namespace: KarmadaNamespace) -> bool:
        return self.spec.namespace_selector is None or self.spec.namespace_selector.matches(namespace.labels)

    def delegate(self, namespace: str, selectors: tuple[int, ...]) -> Policy:
        """Has the selectors of these indexes. With no namespace it stands for cluster-scoped objects."""
        if selectors not in self._specs:
            chosen = [self.spec.resource_selectors[index] for index in selectors]
            self._specs[selectors] = self.spec.changed(resource_selectors=chosen)
        if (namespace, selectors) not in self._delegates:
            self._delegates[namespace, selectors] = Policy.model_construct(
                **_delegated(self, namespace), spec=self._specs[selectors]
            )
        return self._delegates[namespace, selectors]

    @cached_property
    def _specs(self) -> dict[tuple[int, ...], Spec]:
        return {}

    @cached_property
    def _delegates(self) -> dict[tuple[str, tuple[int, ...]], Policy]:
        return {}


def invalid_delegate(policy: PolicyRecord, namespace: str) -> PolicyRecord:
    return PolicyRecord.model_construct(**_delegated(policy, namespace))


def _delegated(policy: PolicyRecord, namespace: str) -> dict[str, Any]:
    fields = {name: getattr(policy, name) for name in PolicyRecord.model_fields}
    return fields | {"namespace": namespace, "name": DELEGATE_PREFIX + policy.name}
