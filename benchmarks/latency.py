"""What smartprop adds to a deployment, on the test bed with member watches: python -m benchmarks.latency"""

import contextlib
import statistics
import threading
import time

from e2e.testbed import Bed, KarmadaOptions, Node, deployment, wait_for
from e2e.testbed.objects import manifest
from e2e.user import GENERATED, Operator, User, selector
from tests.shared import ROOT

LONE, BURST, REPLICAS = 100, 200, 2
BINDING = "work.karmada.io/v1alpha2", "ResourceBinding"
BY_HAND = {"replicaSchedulingType": "Divided", "replicaDivisionPreference": "Weighted"}


class Stopwatch:
    """When each workload's policy was first seen, and when Karmada had scheduled it."""

    def __init__(self, bed):
        self.written, self.scheduled = {}, {}
        for kind, note in ((GENERATED, self._policy), (BINDING, self._binding)):
            threading.Thread(target=self._follow, args=(bed, kind, note), daemon=True).start()

    def _follow(self, bed, kind, note):
        with contextlib.suppress(Exception):  # The bed stops under it.
            while True:
                for event in bed.api.watch(*kind, "0"):
                    note(event["object"].get("spec", {}))

    def _policy(self, spec):
        for picked in spec.get("resourceSelectors", ()):
            self.written.setdefault(picked.get("name"), time.monotonic())

    def _binding(self, spec):
        if spec.get("clusters"):
            self.scheduled.setdefault(spec["resource"]["name"], time.monotonic())


def deploy(user, names):
    """When the workloads were applied, and the seconds until all their pods had nodes."""
    applied, wanted = time.monotonic(), bound(user) + REPLICAS * len(names)
    user.apply(*(deployment(name, REPLICAS, "100m") for name in names))
    while bound(user) < wanted:
        assert time.monotonic() - applied < 600
        time.sleep(0.01 if len(names) == 1 else 0.2)
    return applied, time.monotonic() - applied


def bound(user):
    pods = (pod for member in user.bed.members.values() for pod in member.pod_mirror.all())
    return sum("nodeName" in pod["spec"] for pod in pods if pod["metadata"]["namespace"] == user.namespace)


def measure(bed, title, smart):
    bed.configure(KarmadaOptions(stock_timings=bed.real))
    bed.set_fleet({name: [Node(16, 64)] * 4 for name in bed.members})
    user, watch = User(bed, bed.namespace()), Stopwatch(bed)
    if smart:
        Operator(bed, source="api")
        user.policy("all", selector())
        user.wait_reason("WorkloadNotFound", "all")
    else:
        spec = {"resourceSelectors": [selector()], "placement": {"replicaScheduling": BY_HAND}}
        user.apply(manifest(*GENERATED, "all", spec=spec))
    lone = {}
    for name in (f"lone{number}" for number in range(LONE)):
        time.sleep(0.7)
        lone[name] = deploy(user, [name])
    usual = statistics.median(seconds for _, seconds in lone.values())
    print(f"{title}: one workload is bound after a median of {usual:.3f} s")
    if smart:
        waits = [1000 * (watch.written[name] - applied) for name, (applied, _) in lone.items()]
        worst = statistics.quantiles(waits, n=100, method="inclusive")[-1]
        print(
            f"  Its policy is written after {statistics.median(waits):.0f} ms; 99th percentile {worst:.0f} ms"
        )
    names = [f"burst{number}" for number in range(BURST)]
    applied, seconds = deploy(user, names)
    done = watch.written if smart else watch.scheduled
    wait_for(lambda: done.keys() >= set(names))
    first, *_, last = sorted(done[name] - applied for name in names)
    print(f"  {BURST} at once are bound after {seconds:.1f} s")
    what = "Policies are written" if smart else "Karmada schedules them"
    print(f"  {what} from {first:.1f} to {last:.1f} s: {BURST / (last - first):.0f} a second", flush=True)


def main():
    for title, smart in (("A hand-written policy", False), ("smartprop", True)):
        with Bed() as bed:
            bed.install_crds(ROOT / "crds")
            measure(bed, f"{title}, on {'real Karmada' if bed.real else 'the stand-in'}", smart)


if __name__ == "__main__":
    main()
