"""Each feature through the operator or a live command, on a mock fleet: python -m benchmarks.features"""

import argparse
import asyncio
import time
from collections import Counter

from benchmarks import mock_objects
from benchmarks.commands import measure
from benchmarks.mock_fleet import Fleet
from benchmarks.mock_karmada import MockKarmada
from benchmarks.mock_server import MockServer
from benchmarks.quiet import operating

_KARMADA = "policy.karmada.io/v1alpha1"
_PART_OF, _GROUP, _JOBS = "app.kubernetes.io/part-of", 12, 200
# The operator has done what it can once it has written nothing for this long.
_STILL = 3
_COMMANDS = ["fleet"], ["explain", "team0/app0"], ["plan"], ["plan", "--lose=member1"], ["export"], ["doctor"]


async def timed(run, title, change):
    """From the change to the first and the last generated policy that it causes."""
    writes, began, cpu = run.server.writes, time.monotonic(), run.process.usage().cpu_seconds
    before, times = Counter(writes), []
    change()
    seen = before["propagationpolicies"]
    while not times or time.monotonic() - began - times[-1] < _STILL:
        assert time.monotonic() - began < 900 and run.process.running, title
        if writes["propagationpolicies"] != seen:
            seen = writes["propagationpolicies"]
            times.append(time.monotonic() - began)
        await asyncio.sleep(0.005)
    print(
        f"{title:44} first policy {times[0]:6.2f} s, last of {seen - before['propagationpolicies']:5,} "
        f"{times[-1]:6.2f} s, {run.process.usage().cpu_seconds - cpu:5.1f} s of CPU"
    )


def group(server):
    policy = mock_objects.policy("shop", "shop", {})
    policy["spec"]["placement"] = {
        "workloadAffinity": {"affinity": {"groupByLabelKey": _PART_OF}},
        "spreadConstraints": [{"spreadByField": "cluster", "maxGroups": 1}],
    }
    server.put("smartpropagationpolicies", policy)
    for number in range(_GROUP):
        workload = mock_objects.workload(f"part{number}", "shop", 1 + number % 3, f"{100 + 100 * number}m")
        workload["metadata"]["labels"][_PART_OF] = "shop"
        server.put("deployments", workload)


def jobs(server):
    policy = mock_objects.policy("jobs", "batch", {"apiVersion": "batch/v1", "kind": "Job"})
    server.put("smartpropagationpolicies", policy)
    for number in range(_JOBS):
        template = {"spec": mock_objects.pod_spec("job", f"{500 + 250 * (number % 7)}m")}
        spec = {"parallelism": 1 + number % 4, "completions": 1 + number % 4, "template": template}
        server.put("jobs", mock_objects.stored("batch/v1", "Job", f"job{number}", "batch", spec=spec))


def cluster_policy(server):
    for number in range(50):
        name = f"tenant{number}"
        server.put("namespaces", mock_objects.stored("v1", "Namespace", name, labels={"tenant": "true"}))
        server.put("deployments", mock_objects.workload(f"site{number}", name, 3, "250m"))
    spec = mock_objects.policy("all", "", {})["spec"] | {
        "namespaceSelector": {"matchLabels": {"tenant": "true"}}
    }
    policy = mock_objects.stored("smartprop.io/v1alpha1", "ClusterSmartPropagationPolicy", "all", spec=spec)
    server.put("clustersmartpropagationpolicies", policy)


def drain(server):
    cluster = server.get("clusters", "", "member0")
    cluster["spec"]["taints"] = [
        {"key": "maintenance", "effect": "NoExecute", "timeAdded": mock_objects.TIME}
    ]
    server.put("clusters", cluster)


def catch_all(server):
    spec = mock_objects.policy("all", "", {})["spec"] | {"placement": {}}
    policy = mock_objects.stored(_KARMADA, "ClusterPropagationPolicy", "catch-all", spec=spec)
    server.put("clusterpropagationpolicies", policy)


async def main(options):
    fleet = Fleet(options.clusters, options.policies, 125)
    server = MockServer(fleet)
    async with operating(server) as run:
        for command in _COMMANDS:
            await asyncio.to_thread(measure, " ".join(command), *command, f"--kubeconfig={run.kubeconfig}")
        scheduling = asyncio.create_task(MockKarmada(server, fleet, 1000).run())
        await timed(run, f"A new group of {_GROUP}", lambda: group(server))
        await timed(run, "A cluster policy over 50 new workloads", lambda: cluster_policy(server))
        # From here on nothing is carried out, so each is timed up to its first step.
        scheduling.cancel()
        await timed(run, f"{_JOBS} Jobs", lambda: jobs(server))
        await timed(run, "A catch-all, to an intake for every policy", lambda: catch_all(server))
        await timed(run, "A cluster is tainted, to the first steps", lambda: drain(server))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--clusters", type=int, default=100)
    parser.add_argument("--policies", type=int, default=5000)
    asyncio.run(main(parser.parse_args()))
