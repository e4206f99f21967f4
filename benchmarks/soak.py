"""Leaves the operator on a quiet fleet, and watches its memory and writes: python -m benchmarks.soak"""

import argparse
import time

from e2e.testbed import Bed, Node, deployment, wait_for
from e2e.user import Operator, User
from tests.shared import ROOT

POLICIES = 100
# Memory may grow by this much between the second minute and the last.
FLAT_MIB = 3


def settle(bed):
    bed.install_crds(ROOT / "crds")
    bed.set_fleet({name: [Node(2**number, 4 * 2**number)] * 6 for number, name in enumerate(bed.members, 1)})
    operator, user = Operator(bed), User(bed, bed.namespace())
    for number in range(POLICIES):
        user.apply(deployment(f"app{number}", 2, f"{100 + 50 * (number % 7)}m", "256Mi"))
        user.policy(f"app{number}", rebalance={"enabled": number % 2 == 0})
    wait_for(lambda: len(user.running(None)), 600, equals=2 * POLICIES)
    for number in range(POLICIES):
        user.wait_reason("Placed", f"app{number}")
    time.sleep(15)
    return operator, user


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=int, default=15, choices=range(3, 1441), metavar="N")
    minutes = parser.parse_args().minutes
    with Bed() as bed:
        print("On real Karmada" if bed.real else "On the stand-in", flush=True)
        operator, user = settle(bed)
        revisions, samples = user.revisions(), [operator.process.usage()]
        for minute in range(1, minutes + 1):
            time.sleep(60)
            samples.append(operator.process.usage())
            share = (samples[-1].cpu_seconds - samples[-2].cpu_seconds) / 60
            print(f"minute {minute:2}: {samples[-1].mib:.1f} MiB, {share:.1%} of a core", flush=True)
        assert user.revisions() == revisions, "the operator wrote while nothing changed"
        assert samples[-1].mib - samples[2].mib < FLAT_MIB, "memory grew"
        assert operator.probe("readyz") == "ok"
        print(f"No writes to {POLICIES} policies, and flat memory.")


if __name__ == "__main__":
    main()
