"""CPU time of learned suitability, and of classes with rules, on 100 clusters and 12,500 nodes.

python -m benchmarks.suitability_speed
"""

from dataclasses import replace
from statistics import median
from time import process_time

import numpy as np

from benchmarks.constrained_fleets import CLUSTERS, GPU, alibaba, generated
from benchmarks.suitability import learn
from smartprop.cluster.layout import Layout
from smartprop.cluster.members import Member, Node
from smartprop.scheduling.choice import choose
from smartprop.scheduling.learning.mix import ruled_mix
from smartprop.scheduling.learning.training import train
from smartprop.scheduling.request import PlacementRequest
from smartprop.scheduling.scoring.node_rules import NodeRules
from smartprop.scheduling.suitability.evidence import Evidence
from smartprop.scheduling.suitability.node_constraints import constraints_of

NAMES, NODES_EACH = [f"member{number:03}" for number in range(100)], 125


def report(what, action, items=range(9)):
    seconds = []
    for item in items:
        began = process_time()
        action(item)
        seconds.append(process_time() - began)
    print(f"| {what} | {1000 * median(seconds):.1f} ms |")


def time_evidence():
    fleet = generated(0)
    records = list(learn(fleet, fleet.workloads, np.random.default_rng(0))[0].records.values())
    evidence = Evidence({name: records[number % CLUSTERS].fitted() for number, name in enumerate(NAMES)})
    fresh = list(dict.fromkeys(constraints_of(pod) for pod, _ in generated(1).workloads))[:20]
    held = median(len(record.outcomes) for record in records)
    report(f"Fitting one cluster, {held:.0f} outcomes", lambda record: record.fitted(), records)
    report("Carrying the evidence into a cycle with no news", lambda _: evidence.including({}, 0).refitted())
    for what in ("A new set of constraints, all clusters", "The same set again"):
        report(what, lambda each: [evidence.failure_chance(each, name) for name in NAMES], fresh)


def time_classes():
    fleet, rng = alibaba(0), np.random.default_rng(0)
    shapes = [node for member in fleet.members.values() for node in member.nodes]
    members = {
        name: Member(nodes=[Node(f"n{n}", shape.allocatable, labels=shape.labels) for n in range(NODES_EACH)])
        for name, shape in zip(NAMES, rng.choice(shapes, len(NAMES)), strict=True)
    }
    layout = Layout(members, [GPU])
    mix = ruled_mix(
        layout, [(layout.columns([pod.size]), 20, NodeRules(pod)) for pod, _ in fleet.workloads[:1000]]
    )
    for kind, requests in (
        ("no rules", [PlacementRequest(request.replica, request.count) for request in mix]),
        ("rules", mix),
    ):
        table = train(layout.nodes, requests).matched(layout)
        what = f"A decision for 20 replicas, {len(table.values)} classes with {kind}"
        report(what, lambda request, table=table: choose(layout.nodes, request, replace(table)), mix[:50])


if __name__ == "__main__":
    print("| Work | Median |\n|---|---|")
    time_evidence()
    time_classes()
