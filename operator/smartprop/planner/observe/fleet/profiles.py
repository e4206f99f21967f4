"""Each workload's usage profile, and what the profiles make of the nodes."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from pydantic import ValidationError

from smartprop.api.policy import Policy, PolicyRecord, Spec
from smartprop.api.schema import Json
from smartprop.api.spec.profile import DEFAULT_CEILING_PERCENT, HOURS, ProfileStatus
from smartprop.cluster.layout import Layout
from smartprop.cluster.nodes import Nodes
from smartprop.cluster.snapshot import Snapshot
from smartprop.cluster.usage.forms import as_status, from_declared, parse_amounts, still_describes
from smartprop.cluster.usage.hourly import (
    REQUESTED,
    USES,
    Hourly,
    Profile,
    Usage,
    less_requests,
    summed_by_node,
)
from smartprop.planner.observe.owners.ownership import Ownership
from smartprop.scheduling.scoring.costs import Costs
from smartprop.scheduling.scoring.crowding import crowding_costs
from smartprop.workloads.workload import Ref

# Kubernetes knows no I/O capacity, so a Cluster may state its nodes', in bytes a second.
BANDWIDTHS = {"smartprop.io/node-disk-bandwidth": 250e6, "smartprop.io/node-network-bandwidth": 1250e6}
_REQUESTS = ProfileStatus(origin="Requests")


class Profiles:
    def __init__(self, snapshot: Snapshot, ownership: Ownership, layout: Layout) -> None:
        self._snapshot, self._policies, self._layout = snapshot, ownership.winners, layout
        self._profiles = dict(snapshot.learned.profiles)
        # What is wrong with a cluster's annotations.
        self.faults: dict[str, str] = {}
        self._bandwidth = np.array(
            [[self._bandwidth_of(name, key) for name in layout.members] for key in BANDWIDTHS]
        )
        self._has_ceiling = any(ownership.won_by(_sets_ceiling))
        for ref, policy in ownership.won_by(_declares if snapshot.learned.complete else _declares_or_shows):
            for figures in (self._remembered(ref), policy.spec.profile):
                if figures and (workload := snapshot.workloads.get(ref)):
                    cpu = workload.pod.size.get("cpu", 0)
                    self._profiles[ref] = from_declared(figures, self.of(ref), cpu, self._largest_node)

    @cached_property
    def _largest_node(self) -> tuple[float, ...]:
        sizes = self._layout.nodes.allocatable[:REQUESTED], self._bandwidth
        return tuple(float(size or np.inf) for each in sizes for size in each.max(axis=1, initial=0))

    def of(self, ref: Ref) -> Profile | None:
        return self._profiles.get(ref)

    def onto(self, nodes: Nodes) -> Nodes:
        """The layout's nodes with their predicted use, unless nothing would read it."""
        if not self._profiles and not self._has_ceiling:
            return nodes
        residents = _Residents(self._layout, self._profiles)
        return replace(nodes, usage=Usage.of(self._bandwidth, residents, len(nodes.cluster_of)))

    def costs(self, spec: Spec) -> Costs:
        if not self._profiles and not spec.peak_ceiling_percent:
            return {}
        ceiling = (spec.peak_ceiling_percent or DEFAULT_CEILING_PERCENT) / 100
        return crowding_costs(ceiling, packing=spec.objective != "Balance")

    def status(self, ref: Ref) -> ProfileStatus:
        """What the status shows already, for as long as that is close: learned figures never stand still."""
        policy, profile, shown = self._policies[ref], self.of(ref), self._shown(ref)
        if profile is None:
            return _REQUESTS
        current = as_status(profile, "Declared" if policy.spec.profile else "Learned")
        return shown if shown and not _edited(policy) and still_describes(shown, current) else current

    def _remembered(self, ref: Ref) -> ProfileStatus | None:
        """After a restart, the status stands in until Prometheus has answered."""
        if self._snapshot.learned.complete or ref in self._profiles:
            return None
        origins = ("Learned",) if _edited(self._policies[ref]) else ("Learned", "Declared")
        return self._shown(ref) if self._listed(ref).get("origin") in origins else None

    def _listed(self, ref: Ref) -> Json:
        profile: Json = self._policies[ref].listed.get((ref.kind, ref.name), {}).get("profile", {})
        return profile

    def _shown(self, ref: Ref) -> ProfileStatus | None:
        shown = self._listed(ref)
        try:
            return ProfileStatus.model_validate(shown) if shown else None
        except ValidationError:
            return None

    def _bandwidth_of(self, cluster: str, key: str) -> float:
        text = self._snapshot.clusters[cluster].annotations.get(key)
        if text is None:
            return BANDWIDTHS[key]
        try:
            if amount := parse_amounts({"bytes": text})["bytes"]:
                return amount
        except ValidationError:
            pass
        self.faults[cluster] = f"annotation {key} must be bytes a second above zero, such as 500M"
        return BANDWIDTHS[key]


def _sets_ceiling(policy: PolicyRecord) -> bool:
    return isinstance(policy, Policy) and bool(policy.spec.peak_ceiling_percent)


def _declares(policy: PolicyRecord) -> bool:
    return isinstance(policy, Policy) and bool(policy.spec.profile)


def _declares_or_shows(policy: PolicyRecord) -> bool:
    shown = (each.get("profile", {}).get("origin") for each in policy.status.get("workloads", ()))
    return _declares(policy) or any(origin in ("Learned", "Declared") for origin in shown)


def _edited(policy: Policy) -> bool:
    return bool(policy.status.get("observedGeneration") != policy.generation)


@dataclass(frozen=True, eq=False)
class _Residents:
    layout: Layout
    profiles: Mapping[Ref, Profile]

    @cached_property
    def beyond_requests(self) -> Hourly:
        groups = [
            (cluster, self.profiles[ref], group)
            for cluster, member in self.layout.members.items()
            for ref in sorted(member.pods.keys() & self.profiles.keys())
            for group in member.pods[ref]
        ]
        index = self.layout.node_index
        pods = [
            (index[cluster, name], number, count)
            for number, (cluster, _, group) in enumerate(groups)
            for name, count in group.bound.items()
            if (cluster, name) in index
        ]
        hourly = np.array([profile.hourly for _, profile, _ in groups], np.float32)
        sizes = self.layout.columns([group.size for _, _, group in groups])
        each = less_requests(hourly.reshape(-1, len(USES), HOURS), sizes)
        node, number, count = np.array(pods, np.int64).reshape(-1, 3).T
        return summed_by_node(each, number, node, count, len(self.layout.nodes.cluster_of))
