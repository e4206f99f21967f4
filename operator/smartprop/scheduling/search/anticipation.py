"""Defragments before anybody waits, for the class of pod that the table expects to fall short most."""

from collections.abc import Iterator, Sequence

import numpy as np

from smartprop.cluster.nodes import Nodes, ReplicaRequirements
from smartprop.scheduling.request import PlacementRequest
from smartprop.scheduling.scoring.table import Table
from smartprop.scheduling.search.defragmentation import defragment
from smartprop.scheduling.search.improvement import Improvement, assess
from smartprop.scheduling.search.tenants import Tenant

_CLASSES_TRIED, _SLOTS_AT_ONCE = 2, 3
# Below this expected shortfall, a class is not worth a search.
_LIKELY = 2.0


def anticipate(nodes: Nodes, tenants: Sequence[Tenant], table: Table) -> Iterator[Improvement | None]:
    table = table.for_resources(nodes.resources)
    if not len(table.values):
        return
    expected = table.value(table.capacity(nodes))
    for row in np.argsort(-expected)[:_CLASSES_TRIED]:
        if expected[row] < _LIKELY:
            return
        limit = None if table.admitted is None else np.where(table.admitted[row], np.inf, 0)
        need = PlacementRequest(ReplicaRequirements(table.requests[:, row, None], limit), _SLOTS_AT_ONCE)
        found = None
        for found in defragment(nodes, tenants, need, table, thoroughly=False):  # noqa: B007
            yield None
        if found and (improvement := assess(nodes, found.relocations, table)).averts:
            yield improvement
            return
