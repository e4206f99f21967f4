"""Times new constraint sets on 12,500 nodes with 150,000 pods: python -m benchmarks.matching"""

import gc
import json
import random
import time
from collections import defaultdict

import numpy as np

from smartprop.api.spec.selectors import label_passes
from smartprop.cluster.member_arrays import arrays_of
from smartprop.planner.indexer import Indexer
from smartprop.planner.observe.requirements import layout_of, requirements_of
from smartprop.planner.observe.workloads import WorkloadInfo
from smartprop.scheduling.mask import capacity
from smartprop.sources.member.assembly import member_of
from smartprop.workloads.pod.spec import PodSpec
from tests.combinations import HOST, POOL, RACK, REQUIRED, ZONE, Draw, combination, named
from tests.fitting import PARSE, workload

CLUSTERS, NODES, PODS, APPS, SETS = 100, 125, 1500, 300, 600


def member_objects(cluster):
    draw = Draw(cluster)
    nodes = [draw.node(f"c{cluster}-n{number}") for number in range(NODES)]
    for node in nodes:
        node["status"]["allocatable"] |= {"cpu": "32", "memory": "128Gi", "pods": "110"}
    apps = random.Random(cluster).sample(range(5000), APPS)
    return nodes + [
        running(apps[number % APPS], draw.choice(nodes)["metadata"]["name"]) for number in range(PODS)
    ]


def running(number, node):
    """One workload in ten keeps its replicas apart, and one in a hundred is picked by the new rules."""
    labels = {"app": {0: "db", 1: "cache"}.get(number % 200, f"app{number}"), "pod-template-hash": "a"}
    spec = {"nodeName": node, "containers": [{"resources": {"requests": {"cpu": f"{number % 9 + 1}00m"}}}]}
    if number % 10 == 5:
        spec["affinity"] = {
            "podAntiAffinity": {REQUIRED: [{"topologyKey": HOST, "labelSelector": {"matchLabels": labels}}]}
        }
    pod = named("Pod", "pod", f"team{number % 47}", labels, spec=spec)
    pod["metadata"]["ownerReferences"] = [{"kind": "ReplicaSet", "name": f"app{number}-a"}]
    return pod


def timed(function, *arguments):
    start = time.process_time()
    return function(*arguments), (time.process_time() - start) * 1000


def admits(node, pod):
    """The node rules, one node at a time."""
    tolerated = all(map(pod.tolerates, node.taints))
    return tolerated and any(
        all(
            label_passes(node.labels.get(rule.key), rule.operator, rule.values)
            for rule in term.match_expressions
        )
        and all(label_passes(node.name, rule.operator, rule.values) for rule in term.match_fields)
        for term in pod.node_choices
    )


def new_workloads():
    for seed in range(SETS):
        pod = combination(seed).pod
        pod["spec"].pop("runtimeClassName", None)
        pod["metadata"]["namespace"] = f"team{seed % 47}"
        yield WorkloadInfo(workload(pod), None, None, {}, [])


def indexed_layout(members):
    """Has served another workload, as within a cycle, but holds no answer that a set could reuse."""
    layout = layout_of(members, Indexer())
    selector = dict.fromkeys((ZONE, RACK, POOL, "disk", "generation"), "other")
    spec = {"containers": [{}], "nodeSelector": selector, "tolerations": [{"key": "other"}]}
    layout.admitted(PodSpec.model_validate(spec))
    return layout


def index_pods(members):
    """A member keeps these until it changes."""
    for part in map(arrays_of, members.values()):
        pods = part.pods
        _ = part.residents, part.hosts, part.names
        _ = pods.by_label, pods.by_namespace_label, pods.by_anchor, pods.with_ports, pods.terminating


def room_of(info, layout):
    return capacity(layout.nodes, requirements_of(info, layout))


def show(name, times):
    median, high, most = np.percentile(times, [50, 99, 100])
    print(f"{name:52} median {median:6.2f}  p99 {high:6.2f}  max {most:6.2f} ms  ({len(times)} runs)")


def read_fleet():
    members, parsing, building = {}, 0, []
    for cluster in range(CLUSTERS):
        objects = json.loads(json.dumps(member_objects(cluster)))
        records, spent = timed(list, (PARSE[item["kind"]](item) for item in objects))
        members[f"c{cluster}"], built = timed(member_of, records, 0, "memberApi")
        parsing += spent
        building.append(built)
    print(f"Parsing all objects: {parsing:.0f} ms")
    show("One Member from its records", building)
    return members


def main():
    members = read_fleet()
    show("Layout of members that are all new", [timed(layout_of, members, Indexer())[1]])
    show("Layout of a later cycle", [timed(layout_of, members, Indexer())[1] for _ in range(50)])
    nodes = [
        node for _, each in sorted(members.items()) for node in sorted(each.nodes, key=lambda node: node.name)
    ]
    nodes = [node for node in nodes if node.ready and not node.cordoned]
    gc.freeze()  # Or the collector's passes over the fleet would be charged to one set or another.
    show("Indexing the members' labels and taints", [timed(indexed_layout, members)[1]])
    show("Indexing the members' pods", [timed(index_pods, members)[1]])
    gc.freeze()
    times = defaultdict(list)
    for info in new_workloads():
        pod = info.workload.pod
        admitted, spent = timed(indexed_layout(members).admitted, pod)
        assert admitted.tolist() == [admits(node, pod) for node in nodes]
        times["Matching selector, node affinity and taints"].append(spent)
        terms = min(len(pod.pod_affinity + pod.anti_affinity + pod.spreads), 3)
        name = f"Room in each cluster, with {terms}{'+' * (terms == 3)} terms about pods"
        times[name].append(timed(room_of, info, indexed_layout(members))[1])
    for name, spent in sorted(times.items()):
        show(name, spent)


if __name__ == "__main__":
    main()
