"""Learns the table."""

from collections.abc import Sequence

from smartprop.agent.choice import Ask
from smartprop.agent.table import Table
from smartprop.fleet.nodes import Nodes


def train(nodes: Nodes, mix: Sequence[Ask], seed: int = 0) -> Table:
    return Table.empty()
