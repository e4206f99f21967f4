"""Workloads come and go on real Karmada: python -m benchmarks.churn [--seed N] [--strategy NAME]

It is `smartprop simulate --timed` on a generated `edge` scenario, with every wait 15 times shorter.
"""

import argparse
import statistics
import time
from collections import Counter
from dataclasses import replace

from benchmarks.bursts import STRATEGIES, imbalance, live_pods
from benchmarks.scenarios_generate import scenario
from e2e.testbed import Bed, Node, deployment, isolate
from e2e.testbed.objects import manifest
from e2e.user import DEPLOYMENT, GENERATED, Operator, User, selector
from smartprop.api.policy import Moves, Rebalance
from smartprop.simulate.timed.clock import EVENT_SECONDS
from smartprop.simulate.timed.members import START_SECONDS
from tests.shared import ROOT

SPEED, SAMPLES_PER_EVENT = 15, 8
KARMADA = "dynamic-best+descheduler"
SPECS = {
    "smartprop": {},
    "smartprop-rebalance": {
        "rebalance": {"enabled": True, "stableSeconds": Rebalance().stable_seconds // SPEED},
        "moves": {"cooldownSeconds": Moves().cooldown_seconds // SPEED},
    },
}


def prepared(bed, clusters, strategy):
    scheduling, options = STRATEGIES["smartprop" if strategy in SPECS else strategy]
    bed.configure(replace(options, stock_timings=True))
    fleet = {
        name: [
            Node(f"{pool['cpuMilli']}m", f"{pool['memoryMi']}Mi")
            for pool in pools
            for _ in range(pool["nodes"])
        ]
        for name, pools in zip(bed.members, clusters.values(), strict=True)
    }
    bed.set_fleet(fleet)
    for member in bed.members.values():
        member.kubelet.start_seconds = START_SECONDS / SPEED
    user = User(bed, bed.namespace())
    if scheduling:
        spec = {"resourceSelectors": [selector()], "placement": {"replicaScheduling": scheduling}}
        user.apply(manifest(*GENERATED, "all", spec=spec))
    else:
        Operator(bed, source="api")
        user.policy("all", selector(), **SPECS[strategy])
        user.wait_reason("WorkloadNotFound", "all")
    return user, fleet


def played(user, fleet, events):
    """Judged by the members' pods, from the first removal on."""
    wanted, samples, seen, stopped = {}, [], {}, set()
    for event in events:
        began = time.monotonic()
        if "add" in event:
            wanted[event["add"]] = event["replicas"]
            user.apply(
                deployment(event["add"], event["replicas"], f"{event['cpuMilli']}m", f"{event['memoryMi']}Mi")
            )
        else:
            del wanted[event["remove"]]
            user.delete(DEPLOYMENT, event["remove"])
        for number in range(SAMPLES_PER_EVENT if samples or "remove" in event else 0):
            time.sleep(
                max(began + (number + 1) / SAMPLES_PER_EVENT * EVENT_SECONDS / SPEED - time.monotonic(), 0)
            )
            pods = {
                name: [pod for pod in live_pods(member, user.namespace) if pod["spec"].get("nodeName")]
                for name, member in user.bed.members.items()
            }
            bound = {
                pod["metadata"]["uid"]: pod["metadata"]["labels"]["app"]
                for part in pods.values()
                for pod in part
            }
            stopped |= {uid for uid, name in seen.items() if uid not in bound and name in wanted}
            seen |= bound
            counts = Counter(bound.values())
            pending = (Counter(wanted) - counts).total()
            samples.append((sum(wanted.values()), pending, statistics.mean(imbalance(fleet, pods))))
        time.sleep(0 if samples else EVENT_SECONDS / SPEED / 2)
    asked, pending, points = map(statistics.mean, zip(*samples, strict=True))
    moved = 100 * len(stopped) / (len(seen) - len(stopped))
    return f"pod-time pending {100 * pending / asked:.2f}%, imbalance {points:.1f}, pods moved {moved:.1f}%"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1000)
    parser.add_argument("--events", type=int, default=100, help="to judge, once the fleet is full")
    parser.add_argument("--strategy", action="append", choices=[KARMADA, *SPECS], help="all by default")
    options = parser.parse_args()
    story = scenario("edge", options.seed)
    filling = ["remove" in event for event in story["events"]].index(True)
    isolate()
    with Bed(members=len(story["clusters"])) as bed:
        assert bed.real, "set KARMADA_BIN and KARMADA_SRC"
        bed.install_crds(ROOT / "crds")
        for strategy in options.strategy or [KARMADA, *SPECS]:
            user, fleet = prepared(bed, story["clusters"], strategy)
            print(
                f"{strategy:26}", played(user, fleet, story["events"][: filling + options.events]), flush=True
            )
            bed.reset()


if __name__ == "__main__":
    main()
