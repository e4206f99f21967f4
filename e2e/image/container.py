"""A pod's one container in namespaces of its own, with the user, mounts and settings of its spec."""

import base64
import contextlib
import http.client
import os
import shlex
import shutil
import signal
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import urlsplit

from e2e.testbed.enclosure import enclosed
from e2e.testbed.objects import quantity
from e2e.testbed.process import LOOPBACK

_UNSHARE = shutil.which("unshare"), "--mount", "--uts", "--pid", "--fork"


class Container:
    """Its program is process 1, and of the network it reaches only Karmada's API server. It needs root."""

    def __init__(self, bed, host, pod, images):
        self._host, self._pod, self._namespace = host, pod["spec"], pod["metadata"]["namespace"]
        (self._spec,) = self._pod["containers"]
        self.name, self.image = pod["metadata"]["name"], self._spec["image"]
        self._image, self._folder = images[self.image], bed.dir / self.name
        self._security, self._stack = (
            self._pod["securityContext"] | self._spec["securityContext"],
            contextlib.ExitStack(),
        )
        steps = ["hostname", self.name], *self._mounts(), ["exec", *self._command()]
        command = [*_UNSHARE, "sh", "-ec", "\n".join(shlex.join(map(str, step)) for step in steps)]
        self.process = self._stack.enter_context(
            enclosed(lambda words: bed.spawn(self.name, words), command, [urlsplit(bed.api.url).port])
        )

    @property
    def pid(self):
        parent = self.process.popen.pid
        return int(Path(f"/proc/{parent}/task/{parent}/children").read_text())

    def passes(self, probe):
        # Entering a network namespace changes a thread for good, so each probe has a new one.
        with ThreadPoolExecutor(1) as thread, contextlib.suppress(OSError, http.client.HTTPException):
            return thread.submit(self._status, self._spec[probe]).result() == 200
        return False

    def signal(self, number):
        if self.process.running:
            os.kill(self.pid, number)

    def kill(self):
        self.signal(signal.SIGKILL)
        self._stack.close()

    def _status(self, probe):
        target = probe["httpGet"]
        port = next(each["containerPort"] for each in self._spec["ports"] if each["name"] == target["port"])
        with Path(f"/proc/{self.process.popen.pid}/ns/net").open() as network:
            os.setns(network, os.CLONE_NEWNET)
        connection = http.client.HTTPConnection(LOOPBACK, port, timeout=probe["timeoutSeconds"])
        with contextlib.closing(connection):
            connection.request("GET", target["path"])
            return connection.getresponse().status

    def _command(self):
        """A user other than root has no capabilities."""
        maps = (self._data("ConfigMap", each["configMapRef"]["name"]) for each in self._spec["envFrom"])
        settings = [f"{name}={value}" for each in maps for name, value in each.items()]
        user = f"--userspec={self._security['runAsUser']}:{self._security['runAsGroup']}"
        yield from [] if self._security["allowPrivilegeEscalation"] else ["setpriv", "--no-new-privs"]
        # A runtime gives this home to a user that /etc/passwd does not know.
        yield from ("env", "--ignore-environment", "HOME=/", *self._image.environment, *settings)
        yield from (shutil.which("chroot"), user, "--groups=", self._image.root)
        yield from (*self._image.entrypoint, *self._spec["args"])

    def _mounts(self):
        root, volumes = self._image.root, {each["name"]: each for each in self._pod["volumes"]}
        yield "mount", "--bind", root, root
        yield "mount", "--types=proc", "proc", root / "proc"
        yield "mount", "--types=tmpfs", "--options=mode=755", "dev", root / "dev"
        yield "cp", "--archive", "/dev/null", "/dev/urandom", root / "dev"
        for mount in self._spec["volumeMounts"]:
            volume, target = volumes[mount["name"]], root / mount["mountPath"].lstrip("/")
            target.mkdir(parents=True, exist_ok=True)
            if "emptyDir" in volume:
                size = quantity(volume["emptyDir"]["sizeLimit"])
                yield "mount", "--types=tmpfs", f"--options=size={size}", "empty", target
            else:
                yield "mount", "--bind", "--read-only", self._written(volume), target
        if self._security["readOnlyRootFilesystem"]:
            yield "mount", "--options=remount,bind,ro", root

    def _written(self, volume):
        folder, secret = self._folder / volume["name"], volume["secret"]
        folder.mkdir(parents=True, exist_ok=True)
        for name, text in self._data("Secret", secret["secretName"]).items():
            (folder / name).write_bytes(base64.b64decode(text))
            (folder / name).chmod(secret["defaultMode"])
        return folder

    def _data(self, kind, name):
        return self._host.api.get("v1", kind, self._namespace, name)["data"]
