"""`smartprop run` on a large settled fleet behind a mock API server: python -m benchmarks.quiet"""

import argparse
import asyncio
import contextlib
import gc
import ssl
import statistics
import sys
import tempfile
import time
from pathlib import Path

import aiohttp
from aiohttp import web

from benchmarks import mock_objects
from benchmarks.mock_fleet import SHARE, SPREAD, Fleet
from benchmarks.mock_server import MockServer
from e2e.testbed import free_port
from e2e.testbed.credentials import Credentials
from e2e.testbed.process import LOOPBACK, Process

NAMESPACE, LONE_WORKLOADS = "new", 7


class Run:
    def __init__(self, server, kubeconfig):
        self.server, self.kubeconfig, self.address = server, kubeconfig, f"{LOOPBACK}:{free_port()}"
        command = [sys.executable, "-m", "smartprop", "run", "--kubeconfig", kubeconfig]
        self.process = Process([*command, "--listen", self.address], kubeconfig.with_name("operator.log"))

    async def until(self, condition, pause=0.005):
        async with asyncio.timeout(900):
            while not condition():
                assert self.process.running, self.process.output()[-2000:]
                await asyncio.sleep(pause)

    async def logged(self, text):
        await self.until(lambda: text in self.process.output(), 0.1)

    async def ready(self):
        async with aiohttp.ClientSession() as session:
            while self.process.running:
                with contextlib.suppress(aiohttp.ClientError):
                    async with session.get(f"http://{self.address}/readyz") as answer:
                        if answer.ok:
                            return
                await asyncio.sleep(0.1)

    def report(self, text):
        usage = self.process.usage()
        memory = f"{usage.mib:.0f} MiB, peak {usage.peak_mib:.0f}"
        print(f"{text}  [{usage.cpu_seconds:.1f} s of CPU so far, {memory}]")

    def apply(self, name, number):
        workload = mock_objects.workload(name, NAMESPACE, 2 + number % 9, f"{100 + 50 * (number % 19)}m")
        self.server.put("deployments", workload)


async def start_up(run):
    started = time.monotonic()
    run.process.start()
    await run.ready()
    run.report(f"Ready after {time.monotonic() - started:.1f} s")
    await run.logged("First plan")
    run.report(f"Every member read and every policy planned after {time.monotonic() - started:.1f} s")
    await run.logged("Trained on")
    run.report(f"Trained after {time.monotonic() - started:.1f} s")


async def stay_quiet(run, seconds):
    before = run.process.usage().cpu_seconds
    await asyncio.sleep(seconds)
    share = (run.process.usage().cpu_seconds - before) / seconds
    run.report(
        f"Quiet for {seconds} s: {share:.1%} of a core, {run.server.writes.total()} writes since the start"
    )


async def one_at_a_time(run):
    run.server.put("smartpropagationpolicies", mock_objects.policy("all", NAMESPACE, {}))
    written_at, waits = run.server.policy_written_at, []
    for number in range(LONE_WORKLOADS):
        # Uneven, or each arrival would meet the same moment of the operator's own two-second rhythm.
        await asyncio.sleep(2 + number * 0.618 % 1 * 2)
        name, applied_at = f"lone{number}", time.monotonic()
        run.apply(name, number)
        await run.until(lambda name=name: name in written_at)
        waits.append(1000 * (written_at[name] - applied_at))
    run.report(
        f"One new workload to its policy: median {statistics.median(waits):.0f} ms, worst {max(waits):.0f}"
    )


async def all_at_once(run, count):
    written_at, applied_at = run.server.policy_written_at, time.monotonic()
    written_at.clear()
    for number in range(count):
        run.apply(f"burst{number}", number)
    await run.until(lambda: len(written_at) >= count, 0.1)
    first, last = min(written_at.values()) - applied_at, max(written_at.values()) - applied_at
    run.report(
        f"{count} at once: first policy after {first:.1f} s, last {last:.1f} s, {count / last:.0f} a second"
    )


@contextlib.asynccontextmanager
async def operating(server):
    """The operator on this mock, once it has planned and trained. It must keep its Lease, and not warn."""
    sys.stdout.reconfigure(line_buffering=True)
    gc.disable()  # The mock's pauses would count against the operator.
    with tempfile.TemporaryDirectory() as folder:
        credentials = Credentials(Path(folder) / "credentials")
        tls, port = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), free_port()
        tls.load_cert_chain(credentials.cert, credentials.key)
        runner = web.AppRunner(server.application(), access_log=None, shutdown_timeout=0.1)
        await runner.setup()
        await web.TCPSite(runner, LOOPBACK, port, ssl_context=tls, backlog=1024).start()
        humming = asyncio.create_task(server.hum())
        run = Run(server, credentials.kubeconfig("mock", f"https://{LOOPBACK}:{port}", {"token": "none"}))
        try:
            await start_up(run)
            yield run
            log = run.process.output()
            assert " WARNING " not in log and " ERROR " not in log, log[-4000:]
            assert log.count("Leading as") == 1, "The Lease ran out"
        finally:
            run.process.stop()
            humming.cancel()
            await runner.cleanup()


async def measure(server, options):
    async with operating(server) as run:
        await stay_quiet(run, options.seconds)
        await one_at_a_time(run)
        if options.burst:
            await all_at_once(run, options.burst)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    defaults = {
        "clusters": 100,
        "policies": 5000,
        "nodes-each": 125,
        "share": SHARE,
        "seconds": 60,
        "burst": 1000,
    }
    for name, default in defaults.items():
        parser.add_argument(f"--{name}", type=int, default=default, metavar="N", help=f"default {default}")
    options = parser.parse_args()
    nodes, pods = options.clusters * options.nodes_each, options.policies * options.share * SPREAD
    print(f"Mock: {options.clusters} clusters, {options.policies} policies, {nodes} nodes, {pods} pods")
    fleet = Fleet(options.clusters, options.policies, options.nodes_each, options.share)
    asyncio.run(measure(MockServer(fleet), options))


if __name__ == "__main__":
    main()
