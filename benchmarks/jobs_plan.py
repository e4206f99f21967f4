"""Time and peak memory of `smartprop plan` for more and more Jobs, on 12,500 nodes.

python -m benchmarks.jobs_plan
"""

import json
import os
import tempfile
from pathlib import Path

from benchmarks.commands import CLUSTERS, NODES, dump, measure, pod_spec


def job(number):
    spec = {"parallelism": 1 + number % 9, "template": {"spec": pod_spec(number)}}
    return {"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": f"job{number}"}, "spec": spec}


def main():
    Path("member.json").write_text(json.dumps(dump(NODES)))
    fleet = [f"--cluster=c{number}=member.json" for number in range(CLUSTERS)]
    for count in (1250, 2500, 5000):
        Path("jobs.json").write_text(json.dumps([job(number) for number in range(count)]))
        measure(f"plan, {count:,} Jobs", "plan", "-f", "jobs.json", "-o", "json", *fleet)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        main()
