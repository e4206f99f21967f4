"""What replicas and nodes are expected to use, hour by hour."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Protocol, Self

import numpy as np
from numpy.typing import NDArray

from smartprop.api.spec.profile import HOURS
from smartprop.workloads.workload import Ref

# Millicores, bytes, and bytes a second. Only the first two can be requested.
USES = ("cpu", "memory", "disk", "network")
REQUESTED = 2
# Single precision, since only prices depend on it, never the mask.
Hourly = NDArray[np.float32]
_Ints = NDArray[np.int64]

# Each update copies the changed rows, so beyond this many they are folded into the rest.
_MOST_CHANGED_ROWS = 512


@dataclass(frozen=True, eq=False)
class Profile:
    """One replica's use."""

    hourly: Hourly  # [uses, hours from 00:00 UTC]. A row of NaN is unknown, and counts as requested.

    def beyond(self, request: NDArray[np.float64]) -> Hourly:
        """[pods, uses, hours]: use less the request, which is [resources, pods]."""
        return less_requests(np.tile(self.hourly, (request.shape[1], 1, 1)), request)


def less_requests(hourly: Hourly, request: NDArray[np.float64]) -> Hourly:
    """Changes `hourly`, which is [pods, uses, hours], in place."""
    hourly[:, :REQUESTED] -= request[:REQUESTED].T[..., None]
    hourly[np.isnan(hourly)] = 0
    return hourly


def summed_by_node(each: Hourly, kind: _Ints, node: _Ints, count: _Ints, nodes: int) -> Hourly:
    """[nodes, uses, hours], when `count[i]` pods that use `each[kind[i]]` run on `node[i]`."""
    columns = np.ascontiguousarray(each.reshape(len(each), len(USES) * HOURS).T)
    sums = np.array([np.bincount(node, column[kind] * count, nodes) for column in columns], np.float32)
    return np.ascontiguousarray(sums.T).reshape(nodes, len(USES), HOURS)


@dataclass(frozen=True, eq=False)
class Learned:
    profiles: Mapping[Ref, Profile] = field(default_factory=dict)
    # Every source has answered, so a workload without a profile really has too little history.
    complete: bool = False


class Residents(Protocol):
    @property
    def beyond_requests(self) -> Hourly:
        """[nodes, uses, hours]. Read only when a decision needs it, so it may be computed late."""


@dataclass(frozen=True, eq=False)
class Summed:
    beyond_requests: Hourly


@dataclass(frozen=True, eq=False)
class Usage:
    """Each node's use beyond its requests, so pods without a profile need no entry. May be negative."""

    bandwidth: NDArray[np.float64]  # [disk and network, clusters]: what one node sustains
    residents: Residents
    # A node's change since then is row `row_of[node]` of `changes`. Row 0 is no change.
    row_of: NDArray[np.int32]
    changes: Hourly

    @classmethod
    def of(cls, bandwidth: NDArray[np.float64], residents: Residents, nodes: int) -> Self:
        no_change = np.zeros((1, len(USES), HOURS), np.float32)
        return cls(bandwidth, residents, np.zeros(nodes, np.int32), no_change)

    def on(self, node: _Ints) -> Hourly:
        """[len(node), uses, hours]"""
        use = self.residents.beyond_requests.take(node, axis=0)
        changed = np.flatnonzero(self.row_of[node])
        use[changed] += self.changes[self.row_of[node[changed]]]
        return use

    def with_pods(self, profile: Profile | None, request: NDArray[np.float64], per_node: _Ints) -> Self:
        if profile is None:
            return self
        node = np.flatnonzero(per_node)
        each = profile.beyond(request if request.shape[1] == 1 else request[:, node])
        rows = self.changes[self.row_of[node]] + each * per_node[node, None, None].astype(np.float32)
        row_of = self.row_of.copy()
        row_of[node] = len(self.changes) + np.arange(len(node))
        changed = type(self)(self.bandwidth, self.residents, row_of, np.concatenate([self.changes, rows]))
        return changed if len(changed.changes) <= _MOST_CHANGED_ROWS else changed._folded()

    def _folded(self) -> Self:
        nodes = len(self.row_of)
        return self.of(self.bandwidth, Summed(self.on(np.arange(nodes))), nodes)
