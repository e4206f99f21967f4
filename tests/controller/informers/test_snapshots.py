import random

import pytest

from smartprop.cluster.snapshot import Snapshot
from smartprop.controller.informers.snapshots import Snapshots
from smartprop.controller.informers.store import Store
from smartprop.kube.resources import BINDING, POLICY, WATCHED, WORKLOADS, Kind
from smartprop.workloads.registry import Adapters

TEMPLATE = {"spec": {"containers": [{}]}}
CLONE_SET = {"apiVersion": "apps.kruise.io/v1alpha1", "kind": "CloneSet"}
CUSTOM = Kind(*CLONE_SET.values(), "clonesets", Adapters().of(*CLONE_SET.values()))
BUDGET = next(kind for kind in WATCHED if kind.name == "PodDisruptionBudget")


def specs(name, number):
    return {
        WORKLOADS["Deployment"]: {"replicas": number, "template": TEMPLATE},
        CUSTOM: {"replicas": number, "template": TEMPLATE},
        BINDING: {"resource": CLONE_SET | {"name": name, "uid": name}, "replicas": number},
        POLICY: {"resourceSelectors": [CLONE_SET | {"name": name}]},
        BUDGET: {"minAvailable": number, "selector": {}},
    }


@pytest.mark.parametrize("seed", range(3))
def test_a_snapshot_from_marked_keys_equals_one_of_the_whole_store(seed):
    rng, store, taken = random.Random(seed), Store(), []
    snapshots = Snapshots(store)
    for revision in range(1, 200):
        name = rng.choice("abc")
        kind, spec = rng.choice(list(specs(name, revision).items()))
        metadata = {"name": name, "namespace": "shop", "uid": name, "resourceVersion": str(revision)}
        if (roll := rng.random()) < 0.65:
            store.put(kind, kind.parse({"metadata": metadata, "spec": spec}))
        elif roll < 0.97:
            store.remove(kind, ("shop", name), revision)
        else:
            store.forget(kind)
        if rng.random() < 0.5:
            whole = Snapshot(0, {}).including(*store.of(each).values() for each in specs("", 0))
            taken.append((snapshots.take(), whole))
            assert snapshots.selected_kinds() == ({tuple(CLONE_SET.values())} if store.of(POLICY) else set())
    for snapshot, whole in taken:
        for each in (snapshot, whole):
            each.budgets.sort(key=lambda budget: budget.name)
        assert snapshot == whole
