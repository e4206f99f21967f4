"""Compares promised counts with the real kube-scheduler's: python -m benchmarks.fit [FIRST_SEED [COUNT]]"""

import sys

from e2e.referee import judge
from e2e.testbed.lone_member import lone_member


def outcomes(seeds):
    with lone_member() as member:
        for seed in seeds:
            outcome = judge(member.api, seed)
            if set(outcome.runs) != {outcome.promised}:
                print(outcome, flush=True)
            yield outcome


def main(first=10_000, count=330):
    results = list(outcomes(range(first, first + count)))
    steady = [each for each in results if len(set(each.runs)) == 1]
    figures = {
        "combinations": len(results),
        "with room for a replica": sum(each.runs[0] > 0 for each in results),
        "replicas promised": sum(each.promised for each in results),
        "with a promised replica refused in any run": sum(not each.safe for each in results),
        "promise equals the lowest run": sum(each.exact for each in results),
        "promise equals the run without preferences": sum(each.promised == each.runs[0] for each in results),
        "with the same count in every run": len(steady),
        "of those, promise equals it": sum(each.exact for each in steady),
    }
    print("\n".join(f"{figure:6} {name}" for name, figure in figures.items()))
    return not all(each.safe for each in results)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
