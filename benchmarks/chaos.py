"""Random stories against the planner in a simulated fleet: python -m benchmarks.chaos"""

import argparse
import contextlib
import time
from collections import Counter

from tests.world.chaos import Chaos
from tests.world.faults import WITHOUT
from tests.world.stories import search


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--stories", type=int, default=2000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--without", choices=WITHOUT, help="a safeguard to take out")
    options = parser.parse_args()
    started, tally, failures = time.process_time(), Counter(), []

    def play(story):
        try:
            tally.update(Chaos().play(story), stories=1, events=len(story))
        except AssertionError:
            failures.append((tally["stories"] + 1, story))
            raise

    try:
        with WITHOUT.get(options.without, contextlib.nullcontext)():
            search(play, start=options.seed, examples=options.stories)
    except AssertionError as error:
        print(
            f"Story {failures[0][0]} broke a rule. At its shortest: {error}", *failures[-1][1], sep="\n    "
        )
        raise SystemExit(1) from None
    print(
        f"{tally['stories']} stories, {tally['events']} events, {tally['cycles']} cycles, "
        f"{tally['writes']} writes, {tally['moves']} changed splits, {tally['stops']} deliveries that "
        f"stopped ready pods ({tally['excused']} of them overtaken by events); no rule broken, "
        f"{time.process_time() - started:.0f} s"
    )


if __name__ == "__main__":
    main()
