"""Everything that one cycle plans from."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property

from smartprop.api.cluster_policy import KarmadaNamespace
from smartprop.api.kinds import BUILT_IN, Served
from smartprop.api.policy import Object, PolicyRecord
from smartprop.api.propagation import Propagation
from smartprop.cluster.clusters import Cluster
from smartprop.cluster.members import Member
from smartprop.cluster.proposal import Proposal
from smartprop.cluster.usage.hourly import Learned
from smartprop.workloads.binding import Binding
from smartprop.workloads.custom.interpreters import Interpreter
from smartprop.workloads.registry import BY_KIND, Adapters, KindName
from smartprop.workloads.restrictions import DisruptionBudget, Override
from smartprop.workloads.workload import Ref, Workload

Key = tuple[str, str]
_NOTHING_LEARNED = Learned()
_LISTS = "interpreters", "budgets", "overrides"
# The fields that `including` fills.
OBJECT_FIELDS = "namespaces", "clusters", "policies", "propagations", "workloads", "bindings", *_LISTS


@dataclass
class Snapshot:
    now: float
    members: Mapping[str, Member]
    # Why the API server last refused to write a generated policy.
    write_errors: Mapping[Key, str] = field(default_factory=dict)
    learned: Learned = _NOTHING_LEARNED
    proposals: tuple[Proposal, ...] = ()
    served: Served = field(default_factory=lambda: BUILT_IN)
    # The selected kinds whose objects we do not have, and why. With no cause, the first list is on its way.
    unread: Mapping[KindName, str] = field(default_factory=dict)
    interpreters: list[Interpreter] = field(default_factory=list)
    namespaces: dict[str, KarmadaNamespace] = field(default_factory=dict)
    clusters: dict[str, Cluster] = field(default_factory=dict)
    policies: dict[Key, PolicyRecord] = field(default_factory=dict)
    propagations: dict[Key, Propagation] = field(default_factory=dict)
    workloads: dict[Ref, Workload] = field(default_factory=dict)
    bindings: dict[Ref, Binding] = field(default_factory=dict)
    budgets: list[DisruptionBudget] = field(default_factory=list)
    overrides: list[Override] = field(default_factory=list)

    def including(self, objects: Iterable[Object]) -> Snapshot:
        for item in objects:
            match item:
                case Workload():
                    self._put_workload(item)
                case Binding():
                    self.bindings[item.ref] = item
                    if item.ref.kind not in BY_KIND:
                        self._count(item.ref)
                case Propagation():
                    self.propagations[item.key] = item
                case PolicyRecord():
                    self.policies[item.key] = item
                case Cluster():
                    self.clusters[item.name] = item
                case _:
                    self._put_other(item)
        vars(self).pop("adapters", None)
        return self

    def excluding(self, objects: Iterable[Object]) -> None:
        listed = set[int]()
        for item in objects:
            match item:
                case Workload():
                    self.workloads.pop(item.ref, None)
                case Binding():
                    self.bindings.pop(item.ref, None)
                case Propagation():
                    del self.propagations[item.key]
                case PolicyRecord():
                    del self.policies[item.key]
                case Cluster():
                    del self.clusters[item.name]
                case KarmadaNamespace():
                    del self.namespaces[item.name]
                case _:
                    listed.add(id(item))
        for name in _LISTS if listed else ():
            setattr(self, name, [item for item in getattr(self, name) if id(item) not in listed])

    @cached_property
    def adapters(self) -> Adapters:
        return Adapters(self.interpreters)

    def _put_workload(self, workload: Workload) -> None:
        self.workloads[workload.ref] = workload
        if not workload.is_counted:
            self._count(workload.ref)

    def _put_other(self, item: Object) -> None:
        match item:
            case DisruptionBudget():
                self.budgets.append(item)
            case Override():
                self.overrides.append(item)
            case KarmadaNamespace():
                self.namespaces[item.name] = item
            case Interpreter():
                self.interpreters.append(item)

    def _count(self, ref: Ref) -> None:
        workload, binding = self.workloads.get(ref), self.bindings.get(ref)
        if workload and binding and binding.resource_uid == workload.uid:
            self.workloads[ref] = workload.counted_by(binding.replicas, binding.requirements)
