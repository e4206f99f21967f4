"""Kubernetes, etcd and Prometheus from conda-forge, installed on first use."""

import asyncio
import fcntl
import functools
import hashlib
import os
import platform
import shutil
import sys
from pathlib import Path

SPECS = ["etcd", "kubernetes-client 1.34.*", "kubernetes-server 1.34.*", "prometheus"]


def program(name):
    return installed() / "bin" / name


@functools.cache
def installed():
    """The prefix that holds the programs. Needs the network only the first time."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "smartprop"
    cache.mkdir(parents=True, exist_ok=True)
    digest = hashlib.sha256(repr((SPECS, sys.platform, platform.machine())).encode()).hexdigest()
    prefix = cache / f"testbed-{digest[:12]}"
    # Written last, so that an interrupted install starts over.
    complete = prefix / ".complete"
    with (cache / "install.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not complete.exists():
            shutil.rmtree(prefix, ignore_errors=True)
            print(f"Installing {', '.join(SPECS)} from conda-forge into {prefix}", file=sys.stderr)
            asyncio.run(_install(prefix, cache / "downloads"))
            complete.touch()
    return prefix


async def _install(prefix, downloads):
    import rattler  # Only here: a warm start need not load it.

    records = await rattler.solve(
        ["conda-forge"],
        SPECS,
        gateway=rattler.Gateway(cache_dir=downloads / "repodata"),
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    await rattler.install(records, prefix, cache_dir=downloads / "packages", show_progress=False)
