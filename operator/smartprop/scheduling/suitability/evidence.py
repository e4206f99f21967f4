"""Which constraints were seen to start or fail in each cluster, and the ensembles fitted to that."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple, Self

from smartprop.scheduling.suitability.ensemble import Ensemble
from smartprop.scheduling.suitability.node_constraints import NodeConstraints

# Node pools come and go, so evidence lasts this long after it was last seen.
LIFETIME = 24 * 3600
# A failure where such pods have started is more likely full nodes than lost ones, and passes sooner.
SETBACK = 15 * 60
MOST_OUTCOMES = 512
# An outcome that lasts has its time renewed this often, which leaves most cycles nothing to do.
_RENEWAL = 60
# Clusters refitted in one cycle. The others answer from their last fit until their turn.
_MOST_FITS = 2
# Only trying shows that a guess is wrong, so a cluster is passed over only below this chance.
WORTH_TRYING = 0.2

# For each cluster, whether pods with these constraints started there.
Sightings = Mapping[str, Mapping[NodeConstraints, bool]]


class Sighting(NamedTuple):
    started: bool
    seen_at: float
    ever_started: bool

    @property
    def expires_at(self) -> float:
        return self.seen_at + (SETBACK if self.ever_started and not self.started else LIFETIME)


@dataclass(frozen=True, eq=False)
class ClusterRecord:
    """One cluster's evidence, oldest first. A set of constraints counts once, by its latest outcome."""

    outcomes: Mapping[NodeConstraints, Sighting] = field(default_factory=dict)
    ensemble: Ensemble | None = None
    # When the outcomes first differed from those that the ensemble was fitted to.
    changed_at: float | None = None

    def chance(self, constraints: NodeConstraints) -> float:
        if constraints in self.outcomes:
            return float(self.outcomes[constraints].started)
        return self.ensemble.chance(constraints) if self.ensemble else 1.0

    def including(self, sightings: Mapping[NodeConstraints, bool], now: float) -> Self:
        if now < self._first_expiry and all(self._has(*sighting, now) for sighting in sightings.items()):
            return self
        earlier = [
            (constraints, outcome)
            for constraints, outcome in self.outcomes.items()
            if constraints not in sightings and now < outcome.expires_at
        ]
        # A failure beside a stricter pod that runs is lack of capacity, so starts count as newer.
        seen = sorted(sightings.items(), key=lambda item: item[1])
        latest = [(constraints, self._outcome(constraints, started, now)) for constraints, started in seen]
        record = replace(self, outcomes=dict([*earlier, *latest][-MOST_OUTCOMES:]))
        unchanged = self.changed_at is not None or record._started == self._started
        return record if unchanged else replace(record, changed_at=now)

    def fitted(self) -> Self:
        """Where nothing has failed there is nothing to tell apart."""
        ensemble = None if all(self._started.values()) else Ensemble(self._started)
        return replace(self, ensemble=ensemble, changed_at=None)

    def _has(self, constraints: NodeConstraints, started: bool, now: float) -> bool:
        last = self.outcomes.get(constraints)
        return last is not None and last.started == started and now - last.seen_at < _RENEWAL

    def _outcome(self, constraints: NodeConstraints, started: bool, now: float) -> Sighting:
        last = self.outcomes.get(constraints)
        return Sighting(started, now, started or (last is not None and last.ever_started))

    @cached_property
    def _first_expiry(self) -> float:
        return min((outcome.expires_at for outcome in self.outcomes.values()), default=math.inf)

    @cached_property
    def _started(self) -> dict[NodeConstraints, bool]:
        return {constraints: outcome.started for constraints, outcome in self.outcomes.items()}


@dataclass(frozen=True, eq=False)
class Evidence:
    records: Mapping[str, ClusterRecord] = field(default_factory=dict)

    def chance(self, constraints: NodeConstraints, cluster: str) -> float:
        """That the cluster has a node for such a pod. Without evidence it is assumed to."""
        return self.records[cluster].chance(constraints) if cluster in self.records else 1.0

    def failure_chance(self, constraints: NodeConstraints, cluster: str) -> float:
        """From 0 for a cluster worth trying to 1 for one that is known to fail."""
        return max(1 - self.chance(constraints, cluster) / WORTH_TRYING, 0)

    def including(self, sightings: Sightings, now: float) -> Evidence:
        records = {
            name: self.records.get(name, ClusterRecord()).including(sightings.get(name, {}), now)
            for name in sorted({*self.records, *sightings})
        }
        return Evidence({name: record for name, record in records.items() if record.outcomes})

    def refitted(self, most: int = _MOST_FITS) -> Evidence:
        """Those that have waited longest go first."""
        waiting = sorted(
            (record.changed_at, name)
            for name, record in self.records.items()
            if record.changed_at is not None
        )
        return Evidence({**self.records, **{name: self.records[name].fitted() for _, name in waiting[:most]}})
