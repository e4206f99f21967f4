"""How often the model names the real kube-scheduler's node: python -m benchmarks.node_predictions [FLEETS]"""

import sys
from collections import Counter
from itertools import product

from e2e.placements import predictions
from e2e.testbed import wait_for
from e2e.testbed.lone_member import lone_member
from e2e.testbed.objects import manifest
from smartprop.cluster.scoring import STRATEGIES

FIRST_SEED = 1000


def one_fleet(member, name, seed, zones):
    member.api.create(manifest("v1", "Namespace", name))
    wait_for(lambda: member.api.find("v1", "ServiceAccount", name, "default"))
    outcome = predictions(member, name, seed, zones=zones)
    member.api.delete("v1", "Namespace", None, name)
    wait_for(member.pods, equals=[])
    return outcome


def main(fleets=3):
    print(
        "| kube-scheduler runs | Zones | Pods |", " | ".join(f"Right as `{each}`" for each in STRATEGIES), "|"
    )
    print("|---" * 5 + "|")
    with lone_member() as member:
        for strategy, zones in product(STRATEGIES, (0, 3)):
            with member.scoring_by(strategy):
                seeds = range(FIRST_SEED, FIRST_SEED + fleets)
                runs = [
                    one_fleet(member, f"{strategy.lower()}-{zones}-{seed}", seed, zones) for seed in seeds
                ]
            pods, right = sum(run[0] for run in runs), sum((run[1] for run in runs), Counter())
            shares = " | ".join(f"{right[each] / pods:.0%}" for each in STRATEGIES)
            print(f"| `{strategy}` | {zones} | {pods} | {shares} |", flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
