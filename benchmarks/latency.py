"""From applying a workload to its policy being written, with member watches: python -m benchmarks.latency"""

import statistics
import time

from e2e.testbed import Bed, Node, deployment
from e2e.user import GENERATED, Operator, User, selector
from tests.shared import ROOT

WORKLOADS = 100


def seconds_to_policy(user, name, written):
    started = time.monotonic()
    user.apply(deployment(name, 2, "100m"))
    next(event for event in written if event["object"]["metadata"]["name"].endswith(f"-{name}"))
    seconds = time.monotonic() - started
    user.wait_reason("Placed", "all")
    time.sleep(0.5)
    return seconds


def main():
    with Bed() as bed:
        bed.install_crds(ROOT / "crds")
        bed.set_fleet({name: [Node(16, 64)] * 3 for name in bed.members})
        Operator(bed, source="api")
        user = User(bed, bed.namespace())
        user.policy("all", selector())
        user.wait_reason("WorkloadNotFound", "all")
        written = bed.api.watch(*GENERATED, "0")
        times = [1000 * seconds_to_policy(user, f"app{number}", written) for number in range(WORKLOADS)]
        worst = statistics.quantiles(times, n=100, method="inclusive")[-1]
        print(f"Median {statistics.median(times):.0f} ms, 99th percentile {worst:.0f} ms")


if __name__ == "__main__":
    main()
