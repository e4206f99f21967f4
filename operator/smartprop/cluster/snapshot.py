"""Everything that one cycle plans from."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from smartprop.api.kinds import BUILT_IN, Served
from smartprop.api.policy import Object, PolicyRecord
from smartprop.api.propagation import Propagation
from smartprop.cluster.clusters import Cluster
from smartprop.cluster.members import Member
from smartprop.cluster.proposal import Proposal
from smartprop.cluster.usage.hourly import Learned
from smartprop.workloads.binding import Binding
from smartprop.workloads.restrictions import DisruptionBudget, Override
from smartprop.workloads.workload import Ref, Workload

Key = tuple[str, str]
_NOTHING_LEARNED = Learned()


@dataclass
class Snapshot:
    now: float
    members: Mapping[str, Member]
    # Why the API server last refused to write a generated policy.
    refusals: Mapping[Key, str] = field(default_factory=dict)
    learned: Learned = _NOTHING_LEARNED
    proposals: tuple[Proposal, ...] = ()
    served: Served = field(default_factory=lambda: BUILT_IN)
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
                    self.workloads[item.ref] = item
                case Binding():
                    self.bindings[item.ref] = item
                case Propagation():
                    self.propagations[item.key] = item
                case PolicyRecord():
                    self.policies[item.key] = item
                case Cluster():
                    self.clusters[item.name] = item
                case DisruptionBudget():
                    self.budgets.append(item)
                case Override():
                    self.overrides.append(item)
        return self
