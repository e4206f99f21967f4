"""All that the planner keeps from one cycle to the next. Losing it to a restart only makes it wait again."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from smartprop.planner.constrain.decision import Waits
from smartprop.planner.disruption.voluntary.state import QueueState
from smartprop.planner.isolation import Failures
from smartprop.planner.observe.history import History
from smartprop.planner.observe.owners.ownership import Ownership
from smartprop.planner.output.cache import CacheEntries
from smartprop.planner.output.conclusion import Handovers
from smartprop.planner.output.reports.reporter import StatusReports
from smartprop.workloads.workload import Ref


@dataclass(frozen=True)
class PlannerState:
    failures: Failures = frozendict()
    history: History = field(default_factory=History)
    waits: Mapping[Ref, Waits] = frozendict()
    queue: QueueState = field(default_factory=QueueState)
    handovers: Handovers = field(default_factory=Handovers)
    cache: CacheEntries = field(default_factory=CacheEntries)
    ownership: Ownership | None = None
    reports: StatusReports = field(default_factory=StatusReports)
