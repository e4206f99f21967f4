"""Drains a cluster of 50 workloads whose pods take 10 s to start: python -m benchmarks.drain"""

import time

from e2e.lows import Lows
from e2e.test_moves import ROOMY, in_transit, taint
from e2e.testbed import Bed, KarmadaOptions, deployment, wait_for
from e2e.user import Operator, User, selector
from tests.shared import ROOT

REPLICAS = {f"app{number}": (1, 2, 3, 4, 8)[number % 5] for number in range(50)}


def main():
    with Bed() as bed:
        bed.install_crds(ROOT / "crds")
        bed.configure(KarmadaOptions(stock_timings=bed.real))
        bed.set_fleet(ROOMY | {"member2": [], "member3": []})
        user = User(bed, bed.namespace())
        Operator(bed, source="api")
        user.policy("all", selector())
        user.apply(*(deployment(name, count) for name, count in REPLICAS.items()))
        user.wait_ready({"member1": sum(REPLICAS.values())}, None, 300)
        bed.set_fleet(ROOMY)
        for member in bed.members.values():
            member.kubelet.start_seconds = 10
        with Lows(bed, user.namespace) as lows:
            started = time.monotonic()
            taint(bed, "member1", "NoExecute")
            wait_for(lambda: not bed.members["member1"].pod_mirror.all() and not in_transit(user), 900)
            seconds = time.monotonic() - started
        dipped = sum(lows.fewest[name] < count for name, count in REPLICAS.items())
        print(
            f"{'Real Karmada' if bed.real else 'Stand-in'}: {len(REPLICAS)} workloads and "
            f"{sum(REPLICAS.values())} pods left in {seconds:.0f} s. {dipped} were ever below their count."
        )


if __name__ == "__main__":
    main()
