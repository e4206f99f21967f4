"""Times `smartprop adopt` on namespaces that a catch-all holds: python -m benchmarks.adoption"""

from benchmarks.commands import measure
from e2e.testbed import Bed, KarmadaOptions, Node, deployment, wait_for
from e2e.user import Operator, User, selector
from tests.shared import ROOT

COUNTS = 5, 100


def adopt(bed, user, count):
    user.apply(*(deployment(f"app{number}", 2, "100m") for number in range(count)))
    wait_for(lambda: len(user.running(None)), 600, equals=2 * count)
    pods = user.running(None)
    user.policy("all", selector())
    user.wait_reason("HeldByOtherPolicy", "all")
    measure(f"adopt, {count} workloads", "adopt", user.namespace, f"--kubeconfig={bed.kubeconfig}")
    user.wait_reason("Placed", "all")
    assert user.running(None) == pods


def main():
    with Bed() as bed:
        print("On real Karmada" if bed.real else "On the stand-in", flush=True)
        bed.install_crds(ROOT / "crds")
        bed.configure(KarmadaOptions(stock_timings=bed.real))
        bed.set_fleet({name: [Node(16, 64)] * 4 for name in bed.members})
        Operator(bed, source="api")
        for count in COUNTS:
            user = User(bed, bed.namespace())
            user.catch_all(selector(), weights={"member1": 1, "member2": 1})
            adopt(bed, user, count)


if __name__ == "__main__":
    main()
