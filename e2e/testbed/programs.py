"""Programs from conda-forge, installed on first use. As a script, it runs a command with TOOLS on PATH."""

import asyncio
import fcntl
import functools
import hashlib
import os
import platform
import shutil
import sys
from pathlib import Path

KUBECTL = "kubernetes-client 1.34.*"
SERVERS = "etcd", KUBECTL, "kubernetes-server 1.34.*", "prometheus"
ARGO_CD = "argocd-cli 3.4.*", "kustomize", "redis-server"
TOOLS = "actionlint", KUBECTL, "kubernetes-kind 0.31.*", "shellcheck", "uv"


def program(name, specs=SERVERS):
    return installed(specs) / "bin" / name


def path_with(specs):
    """A PATH on which these programs come first."""
    return f"{installed(specs) / 'bin'}{os.pathsep}{os.environ['PATH']}"


@functools.cache
def installed(specs=SERVERS):
    """The prefix that holds the programs. Needs the network only the first time."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "smartprop"
    cache.mkdir(parents=True, exist_ok=True)
    digest = hashlib.sha256(repr((list(specs), sys.platform, platform.machine())).encode()).hexdigest()
    prefix = cache / f"testbed-{digest[:12]}"
    # Written last, so that an interrupted install starts over.
    complete = prefix / ".complete"
    with (cache / "install.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not complete.exists():
            shutil.rmtree(prefix, ignore_errors=True)
            print(f"Installing {', '.join(specs)} from conda-forge into {prefix}", file=sys.stderr)
            asyncio.run(_install(specs, prefix, cache / "downloads"))
            complete.touch()
    return prefix


async def _install(specs, prefix, downloads):
    import rattler  # Only here: a warm start need not load it.

    records = await rattler.solve(
        ["conda-forge"],
        specs,
        gateway=rattler.Gateway(cache_dir=downloads / "repodata"),
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    await rattler.install(records, prefix, cache_dir=downloads / "packages", show_progress=False)


if __name__ == "__main__":
    os.execvpe(sys.argv[1], sys.argv[1:], os.environ | {"PATH": path_with(TOOLS)})
