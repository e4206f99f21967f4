"""Consolidate at 50% load: against karmada-aggregated, and on small fleets against an exact solver.

    python -m benchmarks.consolidate aggregated --seeds 1000 1005
    python -m benchmarks.consolidate exact --seeds 1000 1030

Its weights were tuned on seeds below 1000.
"""

import argparse
import json
import tempfile
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np
lazy from scipy.optimize import Bounds, LinearConstraint, milp

from benchmarks import scenarios_generate as generate
from smartprop.cluster.nodes import PODS
from smartprop.scheduling.burst import plan_burst
from smartprop.scheduling.choice import choose
from smartprop.scheduling.model.kube_scheduler import bind
from smartprop.scheduling.request import PlacementRequest
from smartprop.scheduling.scoring.objectives import Consolidate
from smartprop.simulate.contest import Contest
from smartprop.simulate.karmada import aggregated
from smartprop.simulate.scenarios import read_scenario
from smartprop.simulate.timed.clock import EVENT_SECONDS, play
from smartprop.simulate.timed.operated import Operated

LOAD = 0.5
FAMILIES = "edge", "azure", "alibaba-cpu", "alibaba-gpu"
generate.FAMILIES |= {f"{name}-half": replace(generate.FAMILIES[name], load=LOAD) for name in FAMILIES}
generate.FAMILIES["small"] = replace(generate.FAMILIES["edge-half"], cluster_size=(2, 7))


def contest_of(name, seed):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "scenario.json")
        path.write_text(json.dumps(generate.scenario(name, seed)))
        return Contest(read_scenario(path), seed=0)


def in_use(nodes):
    return nodes.requested[PODS] > 0


def consolidating(contest):
    return Consolidate(np.zeros(len(contest.scenario.nodes.cluster_of))).costs


def over_time(scenario, distributor):
    """Nodes in use and their load over the second half, then pod-minutes pending and pods moved."""
    seen = {}

    def turn(members, now):
        due = distributor.turn(members, now)
        nodes, used = members.nodes, in_use(members.nodes)
        load = (nodes.requested[:PODS] @ used) / np.maximum(nodes.allocatable[:PODS] @ used, 1)
        seen[now // EVENT_SECONDS] = used.sum(), 100 * load.mean()
        return due

    played = play(scenario, distributor, turn)
    return *np.mean(list(seen.values())[len(seen) // 2 :], axis=0), played.pending_pct, played.moved_pct


def against_aggregated(seeds):
    rows = defaultdict(lambda: defaultdict(list))
    for name in FAMILIES:
        for contest in (contest_of(f"{name}-half", seed) for seed in seeds):
            scenario = contest.scenario
            rows["`karmada-aggregated`"][name].append(
                over_time(scenario, contest.distributor("karmada-aggregated"))
            )
            for label, enabled in ("Consolidate", False), ("Consolidate, opted in", True):
                spec = {"objective": "Consolidate", "rebalance": {"enabled": enabled}}
                rows[label][name].append(
                    over_time(scenario, Operated(scenario.nodes, contest.tables[-1], spec))
                )
    means = {label: np.array([np.mean(runs, axis=0) for runs in row.values()]) for label, row in rows.items()}
    print("Each cell: nodes in use, their load %, pod-minutes pending %, pods moved %.\n")
    print("| Strategy |", " | ".join(FAMILIES), "| Nodes, ratio |\n" + "|---" * (len(FAMILIES) + 2) + "|")
    for label, mean in means.items():
        ratio = np.exp(np.log(mean[:, 0] / means["`karmada-aggregated`"][:, 0]).mean())
        print(
            f"| {label} |",
            " | ".join("{:.1f} / {:.0f} / {:.2f} / {:.0f}".format(*cell) for cell in mean),
            f"| {ratio:.2f} |",
        )


def fewest_nodes(nodes, workloads, group_of):
    """The proven optimum, when pods may go on any node and a group's nodes are in use together."""
    requests = np.hstack([each.replica.size for each in workloads])[: PODS + 1]
    size, groups = nodes.allocatable[: PODS + 1], np.eye(group_of.max() + 1)[group_of]
    # The variables are each workload's pods on each node, then whether each group is in use.
    fits = [
        np.hstack([np.kron(asked, np.diag(1 / held)), -groups])
        for asked, held in zip(requests, size, strict=True)
    ]
    placed = np.hstack(
        [np.kron(np.eye(len(workloads)), np.ones(len(group_of))), np.zeros((len(workloads), groups.shape[1]))]
    )
    replicas = [each.replicas for each in workloads]
    cost = np.concatenate([np.zeros(len(workloads) * len(group_of)), groups.sum(axis=0)])
    result = milp(
        cost,
        integrality=np.ones_like(cost),
        bounds=Bounds(0, np.where(cost > 0, 1, np.inf)),
        constraints=[LinearConstraint(np.vstack(fits), ub=0), LinearConstraint(placed, replicas, replicas)],
    )
    return round(result.fun) if result.success else None


def placements(contest):
    """Each way to place the scenario's first workloads, and the state that it leaves."""
    nodes, burst, table, costs = (
        contest.scenario.nodes,
        contest.scenario.burst,
        contest.tables[-1],
        consolidating(contest),
    )

    def one_by_one(nodes, replica, replicas, name):
        """With no default spread, which only Balance has."""
        return choose(nodes, PlacementRequest(replica, replicas), table, costs)

    for label, strategy in ("`karmada-aggregated`", aggregated), ("One by one", one_by_one):
        after = nodes
        for each in burst:
            counts = strategy(after, each.replica, each.replicas, each.name)
            after = after.with_pods(each.replica, bind(after, each.replica, counts))
        yield label, after
    after, requests = nodes, [PlacementRequest(each.replica, each.replicas, costs=costs) for each in burst]
    for placement in plan_burst(nodes, requests, table):
        after = after.with_pods(burst[placement.index].replica, placement.per_node)
    yield "As a burst", after


def against_exact(seeds):
    rows, optima = defaultdict(list), []
    for contest in (contest_of("small", seed) for seed in seeds):
        nodes, burst = contest.scenario.nodes, contest.scenario.burst
        best = [
            fewest_nodes(nodes, burst, groups)
            for groups in (np.arange(len(nodes.cluster_of)), nodes.cluster_of)
        ]
        if None in best:
            continue
        optima.append(best)
        for label, after in placements(contest):
            used = in_use(after)
            in_used_clusters = (nodes.per_cluster(used) > 0)[nodes.cluster_of].sum()
            rows[label].append(
                (
                    used.sum(),
                    in_used_clusters,
                    sum(each.replicas for each in burst) - after.requested[PODS].sum(),
                )
            )
    free, whole = np.sum(optima, axis=0)
    print(f"{len(optima)} fleets. The solver needs {free} nodes, or {whole} in whole clusters.\n")
    print("| Placement | Nodes in use | Gap | Nodes of clusters in use | Gap | Pods unplaced |")
    print("|---" * 6 + "|")
    for label, runs in rows.items():
        used, held, short = np.sum(runs, axis=0)
        print(f"| {label} | {used} | {used / free - 1:.1%} | {held} | {held / whole - 1:.1%} | {short} |")


if __name__ == "__main__":
    comparisons = {"aggregated": against_aggregated, "exact": against_exact}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("against", choices=comparisons)
    parser.add_argument("--seeds", type=int, nargs=2, default=(1000, 1005), metavar=("FIRST", "END"))
    args = parser.parse_args()
    comparisons[args.against](range(*args.seeds))
