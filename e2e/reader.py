"""Runs the manual's commands against a bed."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from e2e.testbed.process import LOOPBACK
from e2e.testbed.programs import SERVERS, path_with
from tests.manual import commands
from tests.shared import ROOT


class Reader:
    """Follows the manual in a copy of the checkout. member3 is the host too, and Docker is left out."""

    def __init__(self, bed, folder):
        self.bed, self.dir, self.host = bed, folder, bed.members["member3"]
        for name in ("crds", "manifests", "examples"):
            shutil.copytree(ROOT / name, folder / name)
        for name, cluster in {"karmada": bed, "host": self.host, **bed.members}.items():
            shutil.copy(cluster.kubeconfig, folder / f"{name}.config")
        path = f"{Path(sys.executable).parent}{os.pathsep}{path_with(SERVERS)}"
        self.env = os.environ | {"PATH": path, "KUBECACHEDIR": str(folder / "cache")}
        if not bed.real:  # The stand-in has no cluster proxy.
            self.env["SMARTPROP_PROMETHEUS_URL"] = bed.prometheus.url

    def follow(self, page, heading=None):
        """Returns what the commands print. The manual's made-up servers become the bed's."""
        script = commands(page, heading)
        script = script.replace("https://thanos.example.com", self.bed.prometheus.url)
        script = script.replace("https://member1.example.com:6443", self.bed.members["member1"].url)
        assert script and set(re.findall(r"https?://([\w.-]+)", script)) <= {LOOPBACK}
        return self.run(script)

    def run(self, script):
        command = ["bash", "-euxo", "pipefail", "-c", f"docker() {{ :; }}\n{script}"]
        done = subprocess.run(
            command, cwd=self.dir, env=self.env, stdout=subprocess.PIPE, text=True, timeout=300
        )
        assert done.returncode == 0, done.stdout
        return done.stdout
