"""One endpoint's view of the members that it serves."""

import time
from collections import defaultdict
from collections.abc import Callable, Collection, Container, Iterable, Mapping

import msgspec

from smartprop.cluster.clusters import Cluster
from smartprop.cluster.members import Member
from smartprop.sources.prometheus.client import Answer, Client, QueryError
from smartprop.sources.prometheus.completeness import mismatch
from smartprop.sources.prometheus.endpoints import Endpoint
from smartprop.sources.prometheus.queries import RELABELLED, USAGE_METRICS, Queries
from smartprop.sources.prometheus.series import NodeUsage, member_from, parts_from, usage_from
from smartprop.sources.readings import Measured, Readings, node_names
from smartprop.workloads.binding import Binding

_CATCHING_UP = 60
_UNUSUAL = (KeyError, ValueError, TypeError)
# Answers grow with the fleet, so one with more nodes than this is asked that much less often.
_NODES_AT_FULL_RATE, _MOST_SLOWED = 2000, 6


class PrometheusSource:
    def __init__(self, endpoint: Endpoint, served_elsewhere: set[str], usage_every: float = 0) -> None:
        self._endpoint, self._served_elsewhere, self._usage_every = endpoint, served_elsewhere, usage_every
        self._client = Client(endpoint)
        self._label = None if endpoint.cluster else endpoint.cluster_label
        self._queries = Queries(self._label)
        self._whole: dict[str, Member] = {}
        self._cluster_of = _label_reader(endpoint.cluster_label)
        self._usage: dict[str, Measured] = {}
        self._usage_due = 0.0
        self._measured_nodes: dict[str, set[str]] = {}

    def survey(
        self,
        clusters: Mapping[str, Cluster],
        bindings: Collection[Binding],
        known_nodes: Mapping[str, set[str]],
        usage_only: Container[str],
    ) -> dict[str, Readings]:
        """Blocks. A failure is not raised: it becomes the `problem` of the readings that it affects."""
        served = {name: cluster for name, cluster in clusters.items() if self.serves(name)}
        members = self._state({name: served[name] for name in served if name not in usage_only}, bindings)
        nodes = {name: node_names(member) for name, member in members.items()} | dict(known_nodes)
        self._refresh_usage(
            {name: nodes[name] for name in served if nodes.get(name)}, slowdown(clusters.values())
        )
        return {name: Readings(None, members.get(name), self._usage.get(name)) for name in served}

    def _state(self, clusters: Mapping[str, Cluster], bindings: Collection[Binding]) -> dict[str, Member]:
        try:
            return self._read_state(clusters, bindings) if clusters else {}
        except QueryError as error:
            return dict.fromkeys(clusters, Member(problem=str(error)))
        except _UNUSUAL:
            return dict.fromkeys(clusters, Member(problem="the series lack kube-state-metrics' usual labels"))

    def serves(self, cluster: str) -> bool:
        own = self._endpoint.cluster
        return cluster == own if own else cluster not in self._served_elsewhere

    def _read_state(
        self, clusters: Mapping[str, Cluster], bindings: Collection[Binding]
    ) -> dict[str, Member]:
        asked_at = time.time()
        answer = self._client.query(self._queries.state())
        series = self._by_cluster(answer)
        members = {}
        for name, cluster in clusters.items():
            parts = parts_from(series[name])
            if parts.get(RELABELLED) and not self._queries.relabelled:
                self._queries = Queries(self._label, relabelled=True)
                return self._read_state(clusters, bindings)
            member = member_from(parts, cluster, bindings, asked_at)
            if not member.problem:
                member = self._checked(
                    name, member, mismatch(member, cluster, bindings, warned=answer.partial)
                )
            elif self._label and not series[name]:
                member = Member(problem=f'{member.problem} with the label {self._label}="{name}"')
            members[name] = member
        self._whole = {name: member for name, member in members.items() if not member.problem}
        return members

    def _checked(self, cluster: str, member: Member, difference: str) -> Member:
        """Either side may be a scrape behind the other, so the last whole picture stands for a while."""
        if not difference:
            return member
        last = self._whole.get(cluster)
        return (
            last
            if last and member.observed_at - last.observed_at < _CATCHING_UP
            else Member(problem=difference)
        )

    def _by_cluster(self, answer: Answer[msgspec.Raw]) -> dict[str, list[msgspec.Raw]]:
        clusters: dict[str, list[msgspec.Raw]] = defaultdict(list)
        for series in answer.series:
            clusters[self._endpoint.cluster or self._cluster_of(series)].append(series)
        return clusters

    def _refresh_usage(self, nodes: dict[str, set[str]], slowed: float) -> None:
        """Usage changes slowly and costs more to ask for."""
        if time.monotonic() < self._usage_due and nodes == self._measured_nodes:
            return
        self._usage_due, self._measured_nodes = time.monotonic() + slowed * self._usage_every, nodes
        usage: dict[str, NodeUsage] = {}
        problem = f"Prometheus has none of {USAGE_METRICS}"
        try:
            for query in (self._queries.node_exporter, self._queries.cadvisor):
                if lacking := [name for name in nodes if not usage.get(name)]:
                    series = self._by_cluster(self._client.query(query()))
                    usage |= {name: usage_from(parts_from(series[name]), nodes[name]) for name in lacking}
        except QueryError as error:
            problem = f"usage is unknown, since {error}"
        except _UNUSUAL:
            problem = "usage is unknown, since the series lack their usual labels or values"
        self._usage = {
            name: Measured(usage[name]) if usage.get(name) else Measured(problem=problem) for name in nodes
        }


def _label_reader(label: str) -> Callable[[msgspec.Raw], str]:
    labels = msgspec.defstruct("Labels", [("text", str, "")], rename={"text": label})
    decode = msgspec.json.Decoder(msgspec.defstruct("Series", [("metric", labels)])).decode
    return lambda series: decode(series).metric.text  # type: ignore[attr-defined]


def slowdown(clusters: Iterable[Cluster]) -> float:
    nodes = sum(cluster.node_count or 0 for cluster in clusters)
    return min(max(1, nodes / _NODES_AT_FULL_RATE), _MOST_SLOWED)


def sources_for(endpoints: list[Endpoint], usage_every: float = 0) -> list[PrometheusSource]:
    named = {endpoint.cluster for endpoint in endpoints if endpoint.cluster}
    return [PrometheusSource(endpoint, named, usage_every) for endpoint in endpoints]
