"""CPU time and peak memory of `plan`, `assess` and `simulate` on 12,500 nodes.

python -m benchmarks.large_files
"""

import argparse
import json
import os
import random
import tempfile
from pathlib import Path

from benchmarks.commands import CLUSTERS, NODES, PODS_PER_NODE, measure, scenario
from benchmarks.running_fleet import running_fleet

ZONE, ZONES = "topology.kubernetes.io/zone", 3
FLEET = [f"--cluster=c{number}=c{number}.json" for number in range(CLUSTERS)]


def pod_spec(draw):
    cpu = draw.choice([100, 150, 200, 250, 300, 500, 750, 1000, 1500, 2000])
    requests = {"cpu": f"{cpu}m", "memory": f"{cpu * draw.choice([1, 2, 3, 4, 6, 8])}Mi"}
    return {"containers": [{"name": "app", "image": "app", "resources": {"requests": requests}}]}


def member(draw):
    """Three shapes of node in three zones."""
    shapes = [(draw.choice([16, 32, 64]), draw.choice([4, 8])) for _ in range(3)]
    items = []
    for number in range(NODES):
        name, (cores, ratio) = f"node-{number}", draw.choice(shapes)
        labels = {"kubernetes.io/hostname": name, ZONE: f"zone-{number % ZONES}"}
        size = {"cpu": str(cores), "memory": f"{cores * ratio}Gi", "pods": "110"}
        items.append(
            {"kind": "Node", "metadata": {"name": name, "labels": labels}, "status": {"allocatable": size}}
        )
    for number in range(NODES * PODS_PER_NODE):
        spec = pod_spec(draw) | {"nodeName": f"node-{draw.randrange(NODES)}"}
        items.append(
            {"kind": "Pod", "metadata": {"name": f"pod-{number}", "namespace": "others"}, "spec": spec}
        )
    return {"kind": "List", "items": items}


def deployment(draw, name):
    labels = {"app": name}
    template = {"metadata": {"labels": labels}, "spec": pod_spec(draw)}
    spec = {"replicas": draw.randint(2, 12), "selector": {"matchLabels": labels}, "template": template}
    return {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": name}, "spec": spec}


def over_nodes_zones(draw, name):
    raw = deployment(draw, name)
    rule = {"topologyKey": ZONE, "maxSkew": 1, "whenUnsatisfiable": "DoNotSchedule"}
    spread = rule | {"labelSelector": raw["spec"]["selector"]}
    raw["spec"]["template"]["spec"]["topologySpreadConstraints"] = [spread]
    return raw


def job(draw, name):
    pods = draw.randint(1, 8)
    template = {"spec": pod_spec(draw) | {"restartPolicy": "Never"}}
    spec = {"parallelism": pods, "completions": pods, "template": template}
    return {"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": name}, "spec": spec}


def over_clusters_zones():
    clusters = [
        {"apiVersion": "cluster.karmada.io/v1alpha1", "kind": "Cluster", "metadata": {"name": f"c{number}"}}
        | {"spec": {"zones": [f"zone-{number % 10}"]}}
        for number in range(CLUSTERS)
    ]
    constraints = [
        {"spreadByField": "zone", "minGroups": 2, "maxGroups": 3},
        {"spreadByField": "cluster", "minGroups": 2, "maxGroups": 6},
    ]
    spec = {
        "resourceSelectors": [{"apiVersion": "apps/v1", "kind": "Deployment"}],
        "placement": {"spreadConstraints": constraints},
    }
    policy = {"apiVersion": "smartprop.io/v1alpha1", "kind": "SmartPropagationPolicy"}
    return [*clusters, policy | {"metadata": {"name": "all"}, "spec": spec}]


PLANS = {
    "plain": (deployment, []),
    "node-zones": (over_nodes_zones, []),
    "cluster-zones": (deployment, over_clusters_zones()),
    "jobs": (job, []),
}


def write(name, content):
    Path(name).write_text(json.dumps(content))
    return name


def main(cases, counts, seed):
    draw = random.Random(seed)
    for number in range(CLUSTERS):
        write(f"c{number}.json", member(draw))
    for case in cases:
        for count in counts:
            if case == "simulate":
                file = write("adds-0.json", scenario(CLUSTERS, NODES, count))
                measure(f"simulate, {count:,} adds", "simulate", file)
                continue
            if case == "assess":
                measure(f"assess, {count:,}", "assess", *running_fleet(CLUSTERS, NODES, count, seed))
                continue
            (workload, others), draw = PLANS[case], random.Random(seed)
            file = write("apps.json", [*others, *(workload(draw, f"app{n}") for n in range(count))])
            measure(f"plan, {count:,}, {case}", "plan", "-f", file, "-o", "json", *FLEET)


if __name__ == "__main__":
    parser, known = argparse.ArgumentParser(description=__doc__), [*PLANS, "assess", "simulate"]
    parser.add_argument("--cases", nargs="+", choices=known, default=known)
    parser.add_argument("--counts", nargs="+", type=int, default=[2500, 5000])
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        main(arguments.cases, arguments.counts, arguments.seed)
