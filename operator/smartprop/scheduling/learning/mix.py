"""The workloads that the agent trains on, and the distinct rules among them."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from smartprop.cluster.arrays import Bools, Floats, Ints
from smartprop.cluster.filters.registry import admission_key
from smartprop.cluster.layout import Layout
from smartprop.cluster.nodes import Nodes, ReplicaRequirements
from smartprop.scheduling.request import PlacementRequest
from smartprop.scheduling.scoring.node_rules import ANYWHERE, NodeRules

MAX_RULES = 24


@dataclass(frozen=True, eq=False)
class RuledRequest(PlacementRequest):
    """A workload of the mix, with the rules that gave its replicas' `node_limit`."""

    rules: NodeRules = ANYWHERE


def ruled_mix(layout: Layout, workloads: Iterable[tuple[Floats, int, NodeRules]]) -> list[PlacementRequest]:
    """From each workload's request, replicas and rules. Like rules share one array, which keeps it small."""
    shared: dict[bytes, tuple[NodeRules, Floats]] = {}
    known: dict[object, tuple[NodeRules, Floats]] = {}
    mix: list[PlacementRequest] = []
    for request, replicas, own in workloads:
        key = own.barred, own.pod and admission_key(own.pod)
        if key not in known:
            admitted = own.admitted(layout)
            known[key] = shared.setdefault(admitted.tobytes(), (own, np.where(admitted, np.inf, 0)))
        rules, limit = known[key]
        mix.append(
            RuledRequest(
                ReplicaRequirements(request.max(axis=1, keepdims=True, initial=0), limit),
                replicas,
                rules=rules,
            )
        )
    return mix


@dataclass(frozen=True, eq=False)
class RuleSets:
    """Rules that admit the same nodes count as one set. The first set admits all."""

    rules: tuple[NodeRules, ...]
    admitted: Bools  # [sets, nodes]
    of_workload: Ints  # [workloads]

    @classmethod
    def of(cls, nodes: Nodes, mix: Sequence[PlacementRequest]) -> Self:
        everywhere = np.ones(len(nodes.cluster_of), dtype=np.bool_).tobytes()
        masks = _masks(mix)
        chosen = [
            masks.get(request.rules, everywhere) if isinstance(request, RuledRequest) else everywhere
            for request in mix
        ]
        kept = [everywhere, *_most_pressed([mask for mask in chosen if mask != everywhere])]
        rules = {mask: rules for rules, mask in masks.items()} | {everywhere: ANYWHERE}
        index = {mask: number for number, mask in enumerate(kept)}
        return cls(
            tuple(rules[mask] for mask in kept),
            np.array([np.frombuffer(mask, dtype=np.bool_) for mask in kept]),
            np.array([index.get(mask, 0) for mask in chosen], dtype=np.int64),
        )


def _masks(mix: Sequence[PlacementRequest]) -> dict[NodeRules, bytes]:
    limits = {
        request.rules: request.replica.node_limit for request in mix if isinstance(request, RuledRequest)
    }
    return {rules: (limit > 0).tobytes() for rules, limit in limits.items() if limit is not None}


def _most_pressed(masks: list[bytes]) -> list[bytes]:
    """Those with the most workloads for each node that they admit. The rest train as if they had no rules."""
    workloads = Counter(masks)
    return sorted(workloads, key=lambda mask: (mask.count(1) / workloads[mask], mask))[:MAX_RULES]
