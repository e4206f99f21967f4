"""How one namespace delays another's new workloads, on a large mock: python -m benchmarks.neighbours"""

import argparse
import asyncio
import itertools
import math
import statistics
import time

from benchmarks import mock_objects
from benchmarks.mock_fleet import Fleet
from benchmarks.mock_karmada import MockKarmada
from benchmarks.mock_server import MockServer
from benchmarks.quiet import NAMESPACE, operating

_NUMBERS = itertools.count()
_POLICIES = "smartpropagationpolicies"


async def newcomers(run, karmada, title, going_on):
    """One every few seconds, in a namespace of their own."""
    waits, ahead, written_at = [], [], run.server.policy_written_at
    while going_on(len(waits)):
        await asyncio.sleep(2.3)
        number, applied_at = next(_NUMBERS), time.monotonic()
        run.apply(name := f"lone{number}", number)
        await run.until(lambda name=name: name in written_at)
        waits.append(written_at[name] - applied_at)
        ahead.append(karmada.queue.qsize())
    run.report(
        f"{title}: to its policy in a median {statistics.median(waits):.2f} s, at worst {max(waits):.2f} s, "
        f"with up to {max(ahead)} in Karmada's queue"
    )


async def beside_absent_workloads(run, karmada):
    policy = mock_objects.policy("absent", "careless", {})
    (selector,) = policy["spec"]["resourceSelectors"]
    policy["spec"]["resourceSelectors"] = [selector | {"name": f"absent{number}"} for number in range(1000)]
    run.server.put(_POLICIES, policy)
    await newcomers(run, karmada, "Beside a policy that names 1,000 absent workloads", lambda done: done < 5)


async def beside_pods_never_created(run, karmada):
    """They fill one cluster so tightly that they go to Karmada in turns."""
    karmada.barren.add("barren")
    policy = mock_objects.policy("all", "barren", {})
    policy["spec"]["placement"] = {"clusterAffinity": {"clusterNames": ["member0"]}}
    run.server.put(_POLICIES, policy)
    for number in range(30):
        run.server.put(
            "deployments", mock_objects.workload(f"barren{number}", "barren", 9, f"{3000 + 600 * number}m")
        )
    await newcomers(run, karmada, "Beside 30 workloads whose pods are never created", lambda done: done < 5)


async def beside_a_flood(run, karmada, count, seconds, arrivals):
    written_at, began, bound = run.server.policy_written_at, time.monotonic(), karmada.bound()
    sizes = [(2 + number % 9, 1000 + 500 * (number % 23)) for number in range(count)]
    run.server.put(_POLICIES, mock_objects.policy("all", "flood", {}))

    async def pour():
        for number, (replicas, cpu) in enumerate(sizes):
            workload = mock_objects.workload(f"flood{number}", "flood", replicas, f"{cpu}m")
            run.server.put("deployments", workload)
            await asyncio.sleep(began + number / arrivals - time.monotonic())

    pouring = asyncio.create_task(pour())

    def released():
        return [at - began for name, at in written_at.items() if name.startswith("flood")]

    await newcomers(
        run,
        karmada,
        f"Beside a flood of {count:,}",
        lambda _: len(released()) < count and time.monotonic() < began + seconds,
    )
    pouring.cancel()
    run.report(
        f"{sum(at <= 90 for at in released()):,} were released within 90 s, and {len(released()):,} in "
        f"{time.monotonic() - began:.0f} s. "
        f"{karmada.bound() - bound:,} of {sum(each for each, _ in sizes):,} pods have a node"
    )


async def measure(options):
    fleet = Fleet(options.clusters, options.policies, 125)
    server = MockServer(fleet)
    karmada = MockKarmada(server, fleet, options.rate)
    async with operating(server) as run:
        scheduling = asyncio.create_task(karmada.run())
        server.put(_POLICIES, mock_objects.policy("all", NAMESPACE, {}))
        await beside_absent_workloads(run, karmada)
        await beside_pods_never_created(run, karmada)
        await beside_a_flood(run, karmada, options.flood, options.seconds, options.arrivals)
        assert not scheduling.done(), scheduling.exception()
        scheduling.cancel()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--clusters", type=int, default=100)
    parser.add_argument("--policies", type=int, default=5000)
    parser.add_argument(
        "--flood", type=int, default=10_000, help="workloads; the default overfills the fleet"
    )
    parser.add_argument("--seconds", type=int, default=600, help="to wait for the flood")
    parser.add_argument(
        "--rate", type=int, default=1000, help="bindings a second; real Karmada does 10 to 20"
    )
    parser.add_argument(
        "--arrivals", type=float, default=math.inf, help="workloads a second; all at once by default"
    )
    asyncio.run(measure(parser.parse_args()))
