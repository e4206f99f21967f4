"""The interpreters that users give Karmada, which say what it can count and what it can divide."""

from collections.abc import Mapping
from itertools import product
from typing import Annotated

from pydantic import AliasPath, BeforeValidator, Field

from smartprop.api.policy import Object
from smartprop.api.schema import Foreign

# By apiVersion and kind, whether Karmada can divide it too. A webhook may name any version with a star.
type Taught = Mapping[tuple[str, str], bool]


class Interpreter(Object):
    @property
    def taught(self) -> Taught:
        raise NotImplementedError


class Customization(Interpreter):
    """A ResourceInterpreterCustomization."""

    api_version: str = Field(validation_alias=AliasPath("spec", "target", "apiVersion"))
    kind: str = Field(validation_alias=AliasPath("spec", "target", "kind"))
    hooks: Annotated[frozenset[str], BeforeValidator(frozenset)] = Field(
        frozenset(), validation_alias=AliasPath("spec", "customizations")
    )

    @property
    def taught(self) -> Taught:
        counts = self.hooks & {"replicaResource", "componentResource", "replicaRevision"}
        return {(self.api_version, self.kind): "replicaRevision" in self.hooks} if counts else {}


class _HookRule(Foreign):
    operations: frozenset[str] = frozenset()
    api_groups: list[str] = []
    api_versions: list[str] = []
    kinds: list[str] = []


class _Hook(Foreign):
    rules: list[_HookRule] = []


class InterpreterWebhooks(Interpreter):
    """A ResourceInterpreterWebhookConfiguration. A star for the kind does not say which kinds have pods."""

    webhooks: list[_Hook] = []

    @property
    def taught(self) -> Taught:
        rules = [*hook.rules for hook in self.webhooks]
        counting = (
            rule for rule in rules if rule.operations & {"*", "InterpretReplica", "InterpretComponent"}
        )
        revising = (rule for rule in rules if rule.operations & {"*", "ReviseReplica"})
        return {
            (f"{group}/{version}".lstrip("/"), kind): divides
            for divides, some in ((False, counting), (True, revising))
            for rule in some
            for group, version, kind in product(rule.api_groups, rule.api_versions, rule.kinds)
        }
