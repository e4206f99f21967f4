"""Turns members' nodes into arrays, and pods into demands on them."""

from collections import Counter
from collections.abc import Iterable, Mapping

import numpy as np

from smartprop.api.selectors import label_passes
from smartprop.fleet.members import Member, Node
from smartprop.fleet.nodes import BASE_RESOURCES, Bools, Floats, Ints, Nodes
from smartprop.fleet.pods import NodeTerm, PodSpec
from smartprop.fleet.quantity import Amounts


class Layout:
    def __init__(self, members: Mapping[str, Member], resources: Iterable[str]) -> None:
        self.members = dict(sorted(members.items()))
        self.cluster_index = {name: index for index, name in enumerate(self.members)}
        self._usable = [
            (cluster, node)
            for cluster, member in self.members.items()
            for node in sorted(member.nodes, key=lambda node: node.name)
            if node.ready and not node.cordoned
        ]
        self.node_index = {(cluster, node.name): index for index, (cluster, node) in enumerate(self._usable)}
        self._admitted: dict[str, Bools] = {}
        self._resources = (*BASE_RESOURCES, *sorted(set(resources) - set(BASE_RESOURCES)))
        self.nodes = Nodes(
            clusters=tuple(self.members),
            resources=self._resources,
            cluster_of=np.array([self.cluster_index[cluster] for cluster, _ in self._usable], dtype=np.int64),
            allocatable=self.columns([node.allocatable for _, node in self._usable]),
            requested=self.columns([node.requested for _, node in self._usable]),
            excess=self.columns([_excess(member) for member in self.members.values()])[:2],
        )

    def columns(self, amounts: list[Amounts]) -> Floats:
        return np.array(
            [[part.get(name, 0) for part in amounts] for name in self._resources], dtype=np.float64
        )

    def per_cluster(self, counts: Mapping[str, int]) -> Ints:
        return np.array([counts.get(name, 0) for name in self.members], dtype=np.int64)

    def by_name(self, counts: Ints | Floats) -> dict[str, int]:
        return {self.nodes.clusters[index]: int(counts[index]) for index in np.flatnonzero(counts)}

    def per_node(self, pods: Iterable[tuple[str, Counter[str]]]) -> Ints:
        """Counts by cluster and node name, as one array. Pods on unusable nodes are left out."""
        counts = np.zeros(len(self._usable), dtype=np.int64)
        for cluster, by_node in pods:
            for name, count in by_node.items():
                if (index := self.node_index.get((cluster, name))) is not None:
                    counts[index] += count
        return counts

    def request(self, usual: Amounts, by_cluster: Mapping[str, Amounts]) -> Floats:
        column = self.columns([usual])
        if all(np.array_equal(self.columns([size]), column) for size in by_cluster.values()):
            return column
        return self.columns([by_cluster.get(name, usual) for name in self.members])[:, self.nodes.cluster_of]

    def admitted(self, pod: PodSpec) -> Bools:
        """The nodes whose taints and labels let this pod in."""
        rules = repr((pod.node_choices, pod.tolerations))
        if rules not in self._admitted:
            verdicts = [_admits(self.members[cluster], node, pod) for cluster, node in self._usable]
            self._admitted[rules] = np.array(verdicts, dtype=np.bool_)
        return self._admitted[rules]

    def hidden_labels(self, pod: PodSpec, clusters: Iterable[str]) -> list[str]:
        keys = {rule.key for term in pod.node_choices for rule in term.match_expressions}
        members = [self.members[name] for name in clusters if name in self.members]
        return sorted(key for key in keys if any(member.label_key(key) is None for member in members))


def _excess(member: Member) -> Amounts:
    usable = [node for node in member.nodes if node.ready and not node.cordoned]
    return {
        name: max(
            sum(
                node.measured[name] - node.requested.get(name, 0) for node in usable if name in node.measured
            ),
            0,
        )
        for name in ("cpu", "memory")
    }


def _admits(member: Member, node: Node, pod: PodSpec) -> bool:
    return all(map(pod.tolerates, node.taints)) and any(
        _passes(member, node, term) for term in pod.node_choices
    )


def _passes(member: Member, node: Node, term: NodeTerm) -> bool:
    """A label that the source cannot see is assumed to match."""
    return all(label_passes(node.name, rule.operator, rule.values) for rule in term.match_fields) and all(
        label_passes(node.labels.get(key), rule.operator, rule.values)
        for rule in term.match_expressions
        if (key := member.label_key(rule.key))
    )
