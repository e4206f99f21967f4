"""Times `smartprop plan` and a quiet planning cycle on generated fleets: python -m benchmarks.scale"""

import json
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from e2e.testbed import Node, deployment
from smartprop.agent.table import Table
from smartprop.api.propagation import static_weights
from smartprop.cli.plan_input import gather
from smartprop.fleet.members import PodGroup
from smartprop.planner.cycle import Settings
from smartprop.planner.plan import plan
from smartprop.sources.kinds import BINDING, PROPAGATION

# Clusters, nodes in each, workloads.
SIZES = [(3, 10, 10), (10, 50, 100), (100, 125, 1000)]


def write_inputs(folder, clusters, nodes, workloads):
    choice, dumps = random.Random(0).choice, []
    for number in range(clusters):
        shapes = [Node(cpu, cpu * choice([2, 4, 8])) for cpu in (choice([4, 8]), choice([16, 32]))]
        items = [choice(shapes).manifest(f"c{number}", index) for index in range(nodes)]
        (folder / f"c{number}.json").write_text(json.dumps({"kind": "List", "items": items}))
        dumps.append(f"c{number}={folder / f'c{number}.json'}")
    items = [
        deployment(f"app{number}", choice(range(1, 30)), choice(["250m", "1", "3"]), choice(["512Mi", "4Gi"]))
        for number in range(workloads)
    ]
    (folder / "apps.json").write_text(json.dumps({"kind": "List", "items": items}))
    return folder / "apps.json", dumps


def quiet_cycle(manifests, dumps):
    """Seconds for one cycle in which every workload runs where it was placed."""
    snapshot, _ = gather([manifests], dumps, "default", None, [])
    for write in plan(snapshot, Table.empty(), Settings(printed=True)).writes:
        split = static_weights(write.body["spec"]["placement"])
        resource = {"kind": write.ref.kind, "name": write.ref.name}
        spec = write.body["spec"] | {"clusters": [{"name": name, "replicas": n} for name, n in split.items()]}
        binding = BINDING.parse({"metadata": write.body["metadata"], "spec": spec | {"resource": resource}})
        snapshot.including([PROPAGATION.parse(write.body), binding])
        for name, count in split.items():
            group = PodGroup(snapshot.workloads[write.ref].pod.size)
            group.bound[f"{name}-node0"] = count
            snapshot.members[name].pods[write.ref] = [group]
    timers = plan(snapshot, Table.empty(), Settings()).timers
    started = time.perf_counter()
    assert not any(write.needed for write in plan(snapshot, Table.empty(), Settings(), timers).writes)
    return time.perf_counter() - started


def command_seconds(*arguments):
    started = time.perf_counter()
    done = subprocess.run([sys.executable, "-m", "smartprop", *arguments], capture_output=True, text=True)
    assert done.returncode in (0, 1) and done.stdout, done.stderr
    return time.perf_counter() - started


if __name__ == "__main__":
    print(f"--help {command_seconds('--help'):.2f} s, demo {command_seconds('demo'):.1f} s")
    for clusters, nodes, workloads in SIZES:
        with tempfile.TemporaryDirectory() as folder:
            manifests, dumps = write_inputs(Path(folder), clusters, nodes, workloads)
            whole = command_seconds(
                "plan", "-f", manifests, "-o", "json", *(f"--cluster={item}" for item in dumps)
            )
            print(
                f"{clusters} clusters, {clusters * nodes} nodes, {workloads} workloads: "
                f"plan {whole:.1f} s, quiet cycle {1000 * quiet_cycle(manifests, dumps):.0f} ms"
            )
