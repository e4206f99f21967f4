"""The nodes that a cluster's autoscaler could add."""

from pydantic import Field, TypeAdapter, ValidationError

from smartprop.api.errors import describe
from smartprop.api.quantity import Quantities
from smartprop.api.schema import Model
from smartprop.api.spec.selectors import Taint
from smartprop.cluster.members import Member, Node

ANNOTATION = "smartprop.io/node-pools"
# Kubernetes' own limit for one cluster, and the kubelet's default.
MOST_NODES, _POD_SLOTS = 5000, 110


class Pool(Model):
    allocatable: Quantities = Field(min_length=1)
    max_nodes: int = Field(ge=0, le=MOST_NODES)
    labels: dict[str, str] = {}
    taints: list[Taint] = []
    ready_seconds: int = Field(900, ge=1)

    def has(self, node: Node, member: Member) -> bool:
        """A node whose labels are hidden counts toward the ceiling, so that no capacity is invented."""
        visible = ((member.label_key(key), value) for key, value in self.labels.items())
        return all(node.labels.get(key) == value for key, value in visible if key)

    def nodes_to_come(self, member: Member) -> int:
        """A node that has joined and is not Ready yet is still to come."""
        return max(self.max_nodes - sum(node.ready and self.has(node, member) for node in member.nodes), 0)

    def node(self, name: str) -> Node:
        labels = {"kubernetes.io/os": "linux", "kubernetes.io/hostname": name} | self.labels
        return Node(name, {"pods": _POD_SLOTS} | self.allocatable, taints=self.taints, labels=labels)


_POOLS = TypeAdapter(list[Pool])


def read_pools(annotation: str) -> list[Pool]:
    """Raises ValueError with a message for the user."""
    try:
        pools = _POOLS.validate_json(annotation)
    except ValidationError as error:
        raise ValueError(f"its annotation {ANNOTATION} is invalid: {describe(error)}") from None
    if sum(pool.max_nodes for pool in pools) > MOST_NODES:
        raise ValueError(f"its annotation {ANNOTATION} allows more than {MOST_NODES} nodes")
    return pools
