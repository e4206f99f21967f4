"""Random events against the planner in a simulated fleet: python -m benchmarks.chaos"""

import argparse
import time

from tests.world.chaos import Chaos

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=10_000)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    started = time.process_time()
    tally = Chaos(options.seed).run(options.steps)
    print(
        f"{options.steps} events, {tally['cycles']} cycles, {tally['writes']} writes, "
        f"{tally['moves']} changed splits, {tally['stops']} steps that stopped pods; "
        f"no rule broken, {time.process_time() - started:.0f} s"
    )
