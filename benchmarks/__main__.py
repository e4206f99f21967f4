"""Times every feature through the interfaces that users call: python -m benchmarks [NAME...]"""

import argparse
import os
import subprocess
import sys

RUNS = {
    "decisions": "decisions",
    "growth": "decisions --growth",
    "matching": "matching",
    "commands": "commands",
    "large-files": "large_files",
    "small-operator": "quiet --clusters 5 --policies 100 --nodes-each 50 --burst 100",
    "medium-operator": "quiet --clusters 10 --policies 500 --burst 100",
    "large-operator": "quiet",
    "largest-operator": "quiet --nodes-each 5000 --share 80 --burst 0",
    "neighbours": "neighbours",
    "small-features": "features --clusters 5 --policies 100",
    "large-features": "features",
    "prometheus": "answers",
    "profiles": "profiles_speed",
    "suitability": "suitability_speed",
    "jobs": "jobs_speed",
    "adoption": "adoption",
    "latency": "latency",
    "reactions": "reactions",
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"{', '.join(RUNS)}; all by default")
    names = parser.parse_args().names or list(RUNS)
    if unknown := set(names) - RUNS.keys():
        parser.error(f"no benchmark is called {min(unknown)}")
    for name in names:
        print(f"\n## {name}", flush=True)
        module, *arguments = RUNS[name].split()
        command = [sys.executable, "-m", f"benchmarks.{module}", *arguments]
        subprocess.run(command, env=os.environ | {"OPENBLAS_NUM_THREADS": "1"}, check=True)
