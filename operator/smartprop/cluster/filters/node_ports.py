"""Two pods cannot hold one host port on a node."""

import numpy as np

from smartprop.cluster.filters.interface import Newcomer, PodFilter
from smartprop.cluster.filters.verdict import Verdict
from smartprop.cluster.occupancy.ledger import Ledger


def _judge(newcomer: Newcomer, ledger: Ledger, verdict: Verdict) -> None:
    ports = ", ".join(sorted({f"{port.number}/{port.protocol}" for port in newcomer.traits.ports}))
    newcomer.bar(verdict, f"host port {ports}", newcomer.occupants.clashing_with(newcomer.traits, ledger) > 0)
    verdict.single.append(np.ones(len(newcomer.usable), np.bool_))


NODE_PORTS = PodFilter(applies=lambda newcomer: newcomer.traits.ports, judge=_judge)
