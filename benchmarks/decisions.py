"""CPU time of decisions on generated fleets: python -m benchmarks.decisions [--growth]

With KARMADA_BIN and KARMADA_SRC set, the real karmada-scheduler is timed on the same fleet.
"""

import gc
import random
import sys
from dataclasses import replace
from statistics import median

from benchmarks.karmada_decisions import karmada_milliseconds
from benchmarks.matching import timed
from e2e.testbed import deployment
from e2e.testbed.karmada import release
from smartprop.cluster.clusters import ready_cluster
from smartprop.cluster.members import Member, Node, PodGroup
from smartprop.cluster.snapshot import Snapshot
from smartprop.offline.preview import default_policies
from smartprop.planner.experience import experience_of
from smartprop.planner.observe.cycle import Settings, start_cycle
from smartprop.planner.observe.owners.ownership import settle_ownership
from smartprop.planner.observe.requirements import requirements_of
from smartprop.planner.plan import plan
from smartprop.scheduling.choice import choose
from smartprop.scheduling.learning.training import train
from smartprop.scheduling.model.kube_scheduler import bind
from smartprop.scheduling.request import PlacementRequest
from smartprop.workloads.registry import BY_KIND
from tests.combinations import HOST, REQUIRED

POOLS = 8
DECISIONS = 200
NODE_RULES, POD_RULES = ", node rules", ", node and pod rules"


def member(draw, nodes):
    """Three shapes of node in two pools, half full on average."""
    shapes = [(draw.choice([8, 16, 32, 64]), draw.choice([2, 4, 8])) for _ in range(3)]
    sizes = [{"cpu": cores * 1000, "memory": cores * ratio * 2**30, "pods": 110} for cores, ratio in shapes]
    pools = [{"pool": f"pool{draw.randrange(POOLS)}"} for _ in range(2)]
    return Member(
        nodes=[node(draw, f"node{n}", draw.choice(sizes), draw.choice(pools)) for n in range(nodes)],
        source="memberApi",
        occupants={},
    )


def node(draw, name, size, labels):
    requested = {resource: int(amount * draw.uniform(0.2, 0.8)) for resource, amount in size.items()}
    return Node(name, size, requested, labels=labels)


def workload(draw, name, rules):
    """With node rules, one in three selects a pool. With pod rules, one in three keeps its replicas apart."""
    cpu = draw.choice([100, 250, 500, 1000, 2000, 4000])
    raw = deployment(name, draw.randint(2, 40), f"{cpu}m", f"{cpu * draw.choice([1, 2, 3, 4, 6, 8])}Mi")
    raw["metadata"]["namespace"] = "default"
    spec, lot = raw["spec"]["template"]["spec"], draw.random()
    if rules and lot < 1 / 3:
        spec["nodeSelector"] = {"pool": f"pool{draw.randrange(POOLS)}"}
    if rules == POD_RULES and lot > 2 / 3:
        spec |= kept_apart(raw["spec"]["selector"], by_host=lot > 5 / 6)
    return BY_KIND[raw["kind"]].model_validate(raw, by_name=False)


def kept_apart(selector, by_host):
    if by_host:
        return {
            "affinity": {"podAntiAffinity": {REQUIRED: [{"topologyKey": HOST, "labelSelector": selector}]}}
        }
    spread = {"topologyKey": "pool", "labelSelector": selector, "maxSkew": 1}
    return {"topologySpreadConstraints": [spread | {"whenUnsatisfiable": "DoNotSchedule"}]}


def fleet(clusters, nodes, workloads, rules=""):
    draw = random.Random(f"{clusters} {nodes}")
    members = {f"member{number}": member(draw, nodes // clusters) for number in range(clusters)}
    waiting = [workload(draw, f"app{number}", rules) for number in range(workloads)]
    return Snapshot(0, members).including(
        [*map(ready_cluster, members), *waiting, *default_policies(waiting)]
    )


def running(snapshot):
    """Every replica is on some node."""
    draw, members = random.Random(0), list(snapshot.members.values())
    for ref, item in snapshot.workloads.items():
        for home in draw.choices(draw.sample(members, 10), k=item.replicas):
            home.pods.setdefault(ref, [PodGroup(item.pod.size)])[0].bound[draw.choice(home.nodes).name] += 1
    return snapshot


def trained(snapshot):
    experience = experience_of(snapshot, Settings())
    gc.freeze()  # Or the collector's passes over the generated objects would be charged to one decision.
    return train(experience.nodes, experience.mix)


def decision_milliseconds(snapshot, replicas=None, decisions=DECISIONS):
    """Medians from workload to split: for the first decision of a cycle, and for one that follows another.

    The first must count the room for each class of pod on every node. The rest count what has changed.
    """
    cycle, first, later = (
        start_cycle(snapshot, settle_ownership(snapshot), trained(snapshot), Settings()),
        [],
        [],
    )

    def decide(info, nodes, table):
        request = PlacementRequest(requirements_of(info, cycle.layout), replicas or info.workload.replicas)
        return request.replica, choose(replace(nodes), request, table)

    for info in cycle.infos[:decisions]:
        first.append(timed(decide, info, cycle.layout.nodes, replace(cycle.table))[1])
    for info in cycle.infos[:decisions]:
        (replica, split), spent = timed(decide, info, cycle.nodes, cycle.table)
        cycle.free.take(info.ref, replica, bind(cycle.nodes, replica, split))
        later.append(spent)
    return median(first), median(later)


def row(case, figure):
    print(f"| {case} | {figure} |", flush=True)


def one_decision(clusters, nodes, rules, karmada=None):
    first, later = (
        f"{spent:.1f} ms" + (f" ({spent / karmada:.1f} x Karmada)" if karmada else "")
        for spent in decision_milliseconds(fleet(clusters, nodes, DECISIONS, rules))
    )
    row(f"One decision, {clusters} clusters, {nodes:,} nodes{rules}", f"{first} first, then {later}")


def huge_decision(replicas, nodes):
    first, later = decision_milliseconds(fleet(100, nodes, DECISIONS, NODE_RULES), replicas, decisions=7)
    row(f"{replicas:,} replicas, 100 clusters, {nodes:,} nodes", f"{first:.0f} ms first, then {later:.0f} ms")


def burst(workloads, nodes, rules):
    """One cycle of the operator's planner, from the snapshot to the policies, with no ration."""
    snapshot = fleet(100, nodes, workloads, rules)
    result, spent = timed(plan, snapshot, trained(snapshot), Settings(max_new_workloads=workloads))
    released = sum(case.split.total() == case.workload.replicas for case in result.decisions)
    case = f"{workloads:,} waiting workloads, 100 clusters, {nodes:,} nodes{rules}"
    row(case, f"{spent / 1000:.1f} s, {released:,} released")


def experience(workloads):
    spent = timed(experience_of, running(fleet(100, 12_500, workloads, NODE_RULES)), Settings())[1]
    row(f"What training needs of {workloads:,} running workloads", f"{spent / 1000:.1f} s")


def targets():
    karmada = karmada_milliseconds(fleet(100, 12_500, DECISIONS)) if release() else None
    row("karmada-scheduler by cluster totals, 100 clusters", f"{karmada:.2f} ms" if karmada else "not run")
    for rules in ("", NODE_RULES):
        one_decision(100, 12_500, rules, karmada)
    one_decision(10, 500, NODE_RULES)
    burst(1000, 12_500, POD_RULES)
    for clusters, nodes in ((10, 500), (100, 12_500)):
        spent = timed(trained, fleet(clusters, nodes, DECISIONS, NODE_RULES))[1]
        row(f"Training, {clusters} clusters, {nodes:,} nodes", f"{spent / 1000:.1f} s")
    huge_decision(1000, 500_000)


def growth():
    """Pairs that differ tenfold in nodes, in replicas and in workloads."""
    for nodes in (12_500, 125_000):
        one_decision(100, nodes, NODE_RULES)
    for replicas, nodes in ((1000, 50_000), (1000, 500_000), (10_000, 500_000)):
        huge_decision(replicas, nodes)
    for workloads in (100, 1000, 10_000):
        burst(workloads, 12_500, POD_RULES)
    for workloads in (500, 5000):
        experience(workloads)


if __name__ == "__main__":
    print("| Case | Time |\n|---|---|")
    growth() if "--growth" in sys.argv else targets()
