"""Reads `smartprop simulate`'s scenarios. docs/reference/formats.md gives the formats."""

import json
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import BaseModel, ConfigDict, Discriminator, Field, Tag, ValidationError
from pydantic.alias_generators import to_camel

from smartprop.api.errors import InputError, describe
from smartprop.cluster.nodes import BASE_RESOURCES, Nodes, ReplicaRequirements
from smartprop.cluster.scoring import Scheduler, Scoring, ScoringStrategy
from smartprop.simulate.jobs.replay import BatchScenario, ScenarioJob, Trace
from smartprop.simulate.replay import Removal, Scenario, ScenarioWorkload

MAX_NODES = 1_000_000
_RESOURCES = (*BASE_RESOURCES, "nvidia.com/gpu")
_PODS_PER_NODE = 110

_Amount = Annotated[int, Field(ge=0, lt=2**31)]
_Seconds = Annotated[float, Field(ge=0, le=1e10)]


class _Strict(BaseModel):
    # A misspelt `gpu` would otherwise be read as none.
    model_config = ConfigDict(alias_generator=to_camel, extra="forbid", coerce_numbers_to_str=True)


class _Size(_Strict):
    cpu_milli: _Amount
    memory_mi: _Amount
    gpu: _Amount = 0

    def amounts(self, pods: int) -> list[float]:
        return [self.cpu_milli, self.memory_mi * 2**20, pods, self.gpu]


class _Pool(_Size):
    nodes: _Amount


class _Workload(_Size):
    replicas: _Amount

    def named(self, name: str) -> ScenarioWorkload:
        return ScenarioWorkload(
            name, ReplicaRequirements(np.array(self.amounts(pods=1), dtype=float)[:, None]), self.replicas
        )


class _Add(_Workload):
    add: str


class _Remove(_Strict):
    remove: str


def _kind_of(event: Any) -> str:
    return "remove" if isinstance(event, dict) and "remove" in event else "add"


_Event = Annotated[Annotated[_Add, Tag("add")] | Annotated[_Remove, Tag("remove")], Discriminator(_kind_of)]


class _Fleet(_Strict):
    name: str = ""
    clusters: dict[str, list[_Pool]] = Field(min_length=1)
    scoring_strategies: dict[str, ScoringStrategy] = {}


class _File(_Fleet):
    history: list[_Workload] = []
    events: list[_Event] = Field(min_length=1)


class _Job(_Size):
    name: str = ""
    replicas: Annotated[int, Field(ge=1, lt=2**31)] = 1
    release: _Seconds = 0
    duration: _Seconds
    priority: Annotated[int, Field(gt=-(2**31), lt=2**31)] = 0
    family: str = ""
    expected_duration: _Seconds | None = None


class _JobFile(_Fleet):
    speeds: dict[str, Annotated[float, Field(ge=0.001, le=1000)]] = {}
    history: list[_Job] = []
    jobs: list[_Job] = Field(min_length=1)


def read_scenario(path: Path) -> Scenario:
    scenario = read_any_scenario(path)
    if isinstance(scenario, BatchScenario):
        raise InputError(f"{path}: has `jobs`, where `events` are needed")
    return scenario


def read_any_scenario(path: Path) -> Scenario | BatchScenario:
    try:
        content = json.loads(path.read_bytes())
        if isinstance(content, dict) and "jobs" in content:
            return _batch(_JobFile.model_validate(content), path.stem)
        file = _File.model_validate(content)
        history = tuple(workload.named("") for workload in file.history)
        return Scenario(file.name or path.stem, _nodes(file), history, _events(file.events))
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    except ValidationError as error:
        raise InputError(f"{path}: not a scenario: {describe(error)}") from error
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: not valid JSON: {error}") from error


def _nodes(fleet: _Fleet) -> Nodes:
    clusters, names, strategies = fleet.clusters, tuple(sorted(fleet.clusters)), fleet.scoring_strategies
    _refuse_unknown("scoringStrategies", strategies, fleet)
    pools = [pool for name in names for pool in clusters[name]]
    sizes = [sum(pool.nodes for pool in clusters[name]) for name in names]
    if not 0 < sum(sizes) <= MAX_NODES:
        raise InputError(f"clusters: {sum(sizes):,} nodes in all; there must be 1 to {MAX_NODES:,}")
    shapes = np.array([pool.amounts(_PODS_PER_NODE) for pool in pools], dtype=float)
    allocatable = np.repeat(shapes.T, [pool.nodes for pool in pools], axis=1)
    cluster_of = np.repeat(np.arange(len(names)), sizes)
    excess = np.zeros((2, len(names)))
    scoring = Scoring.of(Scheduler(strategies[name]) if name in strategies else Scheduler() for name in names)
    return Nodes(
        names, _RESOURCES, cluster_of, allocatable, np.zeros_like(allocatable), excess, scoring=scoring
    )


def _refuse_unknown(field: str, named: Iterable[str], fleet: _Fleet) -> None:
    if unknown := sorted(set(named) - fleet.clusters.keys()):
        raise InputError(f"{field}: there is no cluster {unknown[0]!r}")


def _events(events: list[_Add | _Remove]) -> tuple[ScenarioWorkload | Removal, ...]:
    running: set[str] = set()
    for position, event in enumerate(events):
        if isinstance(event, _Add) and event.add in running:
            raise InputError(f"events[{position}]: adds {event.add!r}, which is already running")
        if isinstance(event, _Remove) and event.remove not in running:
            raise InputError(f"events[{position}]: removes {event.remove!r}, which is not running")
        running ^= {event.add if isinstance(event, _Add) else event.remove}
    return tuple(
        event.named(event.add) if isinstance(event, _Add) else Removal(event.remove) for event in events
    )


def _batch(file: _JobFile, stem: str) -> BatchScenario:
    nodes = _nodes(file)
    _refuse_unknown("speeds", file.speeds, file)
    speeds = np.array([file.speeds.get(name, 1.0) for name in nodes.clusters])
    return BatchScenario(file.name or stem, nodes, speeds, _trace(file.history), _trace(file.jobs))


def _trace(jobs: list[_Job]) -> Trace:
    # Pods of one size share their requirements, so that their capacity is counted once.
    @cache
    def replica(*amounts: float) -> ReplicaRequirements:
        return ReplicaRequirements(np.array(amounts, dtype=float)[:, None], spread_by_default=False)

    trace = {}
    for position, job in enumerate(sorted(jobs, key=lambda job: job.release)):
        size, name = job.amounts(pods=1), f"{position:09}-{job.name}"
        known = job.priority, job.family or str(size), job.expected_duration
        trace[ScenarioJob(name, replica(*size), job.replicas, job.release, *known)] = job.duration
    return trace
