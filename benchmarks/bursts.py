"""The recorded bursts through the operator and through Karmada's own strategies: python -m benchmarks.bursts

Needs KARMADA_BIN and KARMADA_SRC for anything but `smartprop` and `equal`.
"""

import argparse
import json
import statistics
import time
from dataclasses import dataclass, replace

from e2e.testbed import Bed, KarmadaOptions, Node, deployment, isolate
from e2e.testbed.objects import manifest, quantity
from e2e.user import GENERATED, Operator, User, selector
from tests.shared import RECORDED, ROOT

QUIET_SECONDS = 13
_DIVIDED = {"replicaSchedulingType": "Divided", "replicaDivisionPreference": "Weighted"}
_DYNAMIC = _DIVIDED | {"weightPreference": {"dynamicWeight": "AvailableReplicas"}}
_NO_GRADES = {"CustomizedClusterResourceModeling": False}
_BEST = KarmadaOptions(_NO_GRADES | {"SchedulingOvercommitProtection": True}, estimator=True)
STRATEGIES = {
    "smartprop": (None, KarmadaOptions()),
    "equal": (_DIVIDED, KarmadaOptions()),
    "dynamic-stock": (_DYNAMIC, KarmadaOptions()),
    "dynamic-summary": (_DYNAMIC, KarmadaOptions(_NO_GRADES)),
    "dynamic-best": (_DYNAMIC, _BEST),
    "dynamic-best+descheduler": (_DYNAMIC, replace(_BEST, descheduler=True)),
}


@dataclass(frozen=True)
class Result:
    wanted: int
    running: int
    cpu_points: float
    memory_points: float
    half_bound_seconds: float
    all_bound_seconds: float


def run_burst(bed, burst, strategy):
    scheduling, options = STRATEGIES[strategy]
    bed.configure(replace(options, stock_timings=bed.real))
    pools = zip(bed.members, burst["nodes"].values(), strict=True)
    fleet = {name: [Node(f"{cpu}m", f"{memory}Mi") for cpu, memory in nodes] for name, nodes in pools}
    bed.set_fleet(fleet)
    user = User(bed, bed.namespace())
    if scheduling:
        spec = {"resourceSelectors": [selector()], "placement": {"replicaScheduling": scheduling}}
        user.apply(manifest(*GENERATED, "all", spec=spec))
    else:
        Operator(bed)
        user.policy("all", selector())
        user.wait_reason("WorkloadNotFound", "all")

    workloads = [
        deployment(f"app{number}", replicas, f"{cpu}m", f"{memory}Mi")
        for number, (replicas, cpu, memory) in enumerate(burst["workloads"])
    ]
    applied = time.monotonic()
    user.apply(*workloads)
    pods, bound_at = _when_quiet(bed, user.namespace)
    waits = sorted(bound_at[pod["metadata"]["uid"]] - applied for member in pods.values() for pod in member)
    wanted = sum(item["spec"]["replicas"] for item in workloads)
    return Result(wanted, len(waits), *imbalance(fleet, pods), statistics.median(waits), waits[-1])


def _when_quiet(bed, namespace):
    """The bound pods of each member once no pod has come, gone or bound for a while, and when each bound."""
    bound_at, state, changed = {}, None, time.monotonic()
    while time.monotonic() - changed < QUIET_SECONDS or not bound_at:
        time.sleep(0.1)
        pods = {name: live_pods(member, namespace) for name, member in bed.members.items()}
        nodes = {
            pod["metadata"]["uid"]: pod["spec"].get("nodeName") for part in pods.values() for pod in part
        }
        bound_at = {uid: bound_at.get(uid, time.monotonic()) for uid, node in nodes.items() if node}
        # The descheduler replaces Pending pods for ever, so only their number counts.
        if (set(bound_at), len(nodes)) != state:
            state, changed = (set(bound_at), len(nodes)), time.monotonic()
    return {
        name: [pod for pod in part if pod["spec"].get("nodeName")] for name, part in pods.items()
    }, bound_at


def live_pods(member, namespace):
    pods = (pod for pod in member.pod_mirror.all() if pod["metadata"]["namespace"] == namespace)
    return [pod for pod in pods if "deletionTimestamp" not in pod["metadata"]]


def imbalance(fleet, pods):
    return [_spread(fleet, pods, resource) for resource in ("cpu", "memory")]


def _spread(fleet, pods, resource):
    shares = [
        sum(quantity(pod["spec"]["containers"][0]["resources"]["requests"][resource]) for pod in pods[name])
        / sum(quantity(getattr(node, resource)) for node in nodes)
        for name, nodes in fleet.items()
    ]
    return 100 * statistics.pstdev(map(float, shares))


def _row(name, results):
    def mean(field):
        return statistics.mean(getattr(result, field) for result in results)

    cpu, memory = mean("cpu_points"), mean("memory_points")
    return (
        f"{name:36}{sum(r.running for r in results):4} of {sum(r.wanted for r in results):3} running   "
        f"imbalance {(cpu + memory) / 2:4.1f} (CPU {cpu:4.1f}, RAM {memory:4.1f})   "
        f"half bound {mean('half_bound_seconds'):4.1f} s, last {mean('all_bound_seconds'):4.1f} s"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--strategy", action="append", choices=STRATEGIES, help="repeatable; all by default")
    strategies = parser.parse_args().strategy or list(STRATEGIES)
    if any(STRATEGIES[name][1].runs_estimator for name in strategies):
        isolate()
    with Bed(members=5) as bed:
        bed.install_crds(ROOT / "crds")
        print("On real Karmada" if bed.real else "On the stand-in")
        for strategy in strategies:
            results = []
            for burst in json.loads((RECORDED / "bursts.json").read_text()):
                results.append(run_burst(bed, burst, strategy))
                print(_row(f"  {burst['name']}", results[-1:]), flush=True)
                bed.reset()
            print(_row(strategy, results), flush=True)


if __name__ == "__main__":
    main()
