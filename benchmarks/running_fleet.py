"""Saved files of a fleet that Karmada runs, for `smartprop assess`."""

import json
import random
from pathlib import Path

PLACEMENT = {"replicaScheduling": {"replicaSchedulingType": "Divided"}}
CATCH_ALL = {
    "apiVersion": "policy.karmada.io/v1alpha1",
    "kind": "ClusterPropagationPolicy",
    "metadata": {"name": "all"},
    "spec": {"resourceSelectors": [{"apiVersion": "apps/v1", "kind": "Deployment"}], "placement": PLACEMENT},
}


def cluster(name):
    status = {"conditions": [{"type": "Ready", "status": "True"}]}
    return {
        "apiVersion": "cluster.karmada.io/v1alpha1",
        "kind": "Cluster",
        "metadata": {"name": name},
        "status": status,
    }


def node(name, cores):
    size = {"cpu": cores, "memory": f"{4 * cores}Gi", "pods": 110}
    return {"kind": "Node", "metadata": {"name": name}, "status": {"allocatable": size}}


def pod(app, number, spec, node_name):
    metadata = {"name": f"{app}-{number}", "namespace": "apps", "labels": {"pod-template-hash": "h"}}
    metadata["ownerReferences"] = [{"kind": "ReplicaSet", "name": f"{app}-h"}]
    waits = {"conditions": [{"type": "PodScheduled", "status": "False", "reason": "Unschedulable"}]}
    return {
        "kind": "Pod",
        "metadata": metadata,
        "spec": spec | {"nodeName": node_name},
        "status": {} if node_name else waits,
    }


def propagated(app, spec, split, ready):
    """A Deployment and its binding."""
    claim = {"clusterpropagationpolicy.karmada.io/name": "all"}
    metadata = {"name": app, "namespace": "apps", "uid": app, "generation": 1, "annotations": claim}
    resource = {"apiVersion": "apps/v1", "kind": "Deployment"}
    yield resource | {
        "metadata": metadata,
        "spec": {"replicas": sum(split.values()), "template": {"spec": spec}},
    }
    seen = dict.fromkeys(("generation", "observedGeneration", "resourceTemplateGeneration"), 1)
    reports = [
        {"clusterName": name, "applied": True}
        | {"status": seen | {"replicas": count, "updatedReplicas": count, "readyReplicas": ready[name]}}
        for name, count in split.items()
    ]
    clusters = [{"name": name, "replicas": count} for name, count in split.items()]
    yield {
        "apiVersion": "work.karmada.io/v1alpha2",
        "kind": "ResourceBinding",
        "metadata": metadata | {"name": f"{app}-deployment"},
        "spec": {
            "resource": resource | {"name": app, "uid": app},
            "clusters": clusters,
            "placement": PLACEMENT,
        },
        "status": {"schedulerObservedGeneration": 1, "aggregatedStatus": reports},
    }


def running_fleet(clusters, nodes, workloads, seed=0):
    """Each workload is in three clusters, whatever their room. Returns the arguments for `assess`."""
    draw, names = random.Random(seed), [f"c{number}" for number in range(clusters)]
    cores = {name: [draw.choice([4, 8, 16])] * nodes for name in names}
    items = {name: [node(f"node-{n}", size) for n, size in enumerate(cores[name])] for name in names}
    # On average the workloads ask for 80% of the CPU.
    most = round(2 * 0.8 * sum(map(sum, cores.values())) / workloads / 3 / 1.5)
    saved = [cluster(name) for name in names] + [CATCH_ALL]
    for number in range(workloads):
        app, cpu = f"app{number}", draw.choice([0.5, 0.5, 1, 1, 1, 2, 2, 4])
        split = dict.fromkeys(draw.sample(names, 3), draw.randint(1, max(most - 1, 1)))
        spec = {"containers": [{"resources": {"requests": {"cpu": cpu, "memory": f"{3 * cpu}Gi"}}}]}
        ready = dict.fromkeys(split, 0)
        for name in (*[name] * count for name, count in split.items()):
            free, place = max((free, place) for place, free in enumerate(cores[name]))
            fits = free >= cpu
            cores[name][place] -= cpu * fits
            ready[name] += fits
            items[name].append(pod(app, len(items[name]), spec, f"node-{place}" if fits else None))
        saved += propagated(app, spec, split, ready)
    for name, content in {"karmada": saved, **items}.items():
        Path(f"running-{name}.json").write_text(json.dumps(content))
    return ["-f", "running-karmada.json", *(f"--cluster={name}=running-{name}.json" for name in names)]
