"""How soon the operator acts, on the test bed with default settings: python -m benchmarks.reactions"""

import signal
import statistics
import time

from e2e.testbed import Bed, Node, deployment, wait_for
from e2e.user import DEPLOYMENT, Operator, User, cores, only, selector
from tests.shared import ROOT

REPEATS = 5


def seconds_until(happened):
    started = time.monotonic()
    while not happened():
        if time.monotonic() - started > 120:
            raise TimeoutError(happened)
        time.sleep(0.01)
    return time.monotonic() - started


def rewritten(user, name):
    generation = user.generated(name)["metadata"]["generation"]
    return lambda: user.generated(name)["metadata"]["generation"] > generation


def first_placement(bed, user, name):
    user.policy(name, selector(labelSelector={"matchLabels": {"app": name}}))
    user.wait_reason("WorkloadNotFound", name)
    user.apply(deployment(name, 3, 1))
    return seconds_until(lambda: user.generated(name))


def scale_up(bed, user, name):
    user.deploy({"member1": 2}, name, placement=only("member1"))
    user.policy(name)
    time.sleep(4)  # The source has seen the pods, as it would have in any running fleet.
    redirected = rewritten(user, name)
    user.scale(12, name)
    return seconds_until(redirected)


def unschedulable(bed, user, name):
    user.apply(deployment(name, 6, 1, nodeSelector={"disk": "ssd"}))
    user.policy(name, placement=only("member1"))
    wait_for(lambda: user.generated(name))
    user.policy(name)
    redirected = rewritten(user, name)
    wait_for(lambda: bed.prometheus.query(f'kube_pod_status_unschedulable{{pod=~"{name}-.*"}}'))
    return seconds_until(redirected)


def takeover(bed, leader):
    standby = Operator(bed)
    time.sleep(3)
    leader.process.signal(signal.SIGSTOP)
    seconds = seconds_until(lambda: standby.has_led)
    leader.process.stop()
    return seconds, standby


def show(title, seconds):
    print(f"{title:62} median {statistics.median(seconds):5.2f} s, longest {max(seconds):5.2f} s", flush=True)


def main():
    cases = {
        "Workload applied, to policy written": first_placement,
        "Scaled past a cluster's room, to redirect written": scale_up,
        "Prometheus shows unschedulable pods, to redirect written": unschedulable,
    }
    with Bed() as bed:
        print("On real Karmada" if bed.real else "On the stand-in")
        bed.install_crds(ROOT / "crds")
        bed.set_fleet(cores(8, 0, 0) | {"member2": [Node(32, 64, labels={"disk": "ssd"})]})
        leader, user = Operator(bed), User(bed, bed.namespace())
        for title, case in cases.items():
            seconds = []
            for number in range(REPEATS):
                name = f"{case.__name__.replace('_', '')}{number}"
                seconds.append(case(bed, user, name))
                user.delete(DEPLOYMENT, name)
                wait_for(lambda: not user.pods(None))
                time.sleep(4)
            show(title, seconds)
        seconds = []
        for _ in range(3):
            taken, leader = takeover(bed, leader)
            seconds.append(taken)
        show("Leader paused, to standby leading", seconds)


if __name__ == "__main__":
    main()
