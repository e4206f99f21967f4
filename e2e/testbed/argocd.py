"""The real Argo CD, with its Applications on one cluster of the bed, and a git repository for it to sync."""

import contextlib
import json
import os
import shutil
import subprocess
import tempfile
from urllib.parse import urlsplit

import yaml

from .enclosure import enclosed
from .objects import manifest
from .process import LOOPBACK, flags, free_port, listening
from .programs import ARGO_CD, path_with, program
from .waiting import wait_for

NAMESPACE = "argocd"
APPLICATION = "argoproj.io/v1alpha1", "Application"


class Repository:
    def __init__(self, folder):
        self.dir, self.url = folder, folder.as_uri()
        folder.mkdir()
        self._git("init", "--initial-branch=main")

    def copy(self, source, target):
        shutil.copytree(source, self.dir / target)

    def write(self, path, *objects):
        (self.dir / path).parent.mkdir(parents=True, exist_ok=True)
        (self.dir / path).write_text(yaml.safe_dump_all(objects))

    def commit(self):
        self._git("add", "--all")
        self._git("-c", "user.name=test", "-c", "user.email=test@example.com", "commit", "--message=Change")
        return self._git("rev-parse", "HEAD")

    def _git(self, *args):
        env = {"PATH": os.environ["PATH"]}  # Without HOME, so that no one's hooks or signing apply.
        return subprocess.check_output(["git", *args], cwd=self.dir, env=env, text=True).strip()


class ArgoCD:
    """`host` is the member that stands for the host cluster. It is `in-cluster`, and Karmada is `karmada`."""

    def __init__(self, bed, host, crds):
        self._bed, self.host, self._crds = bed, host, crds

    def __enter__(self):
        with contextlib.ExitStack() as stack:
            # Not in the bed's folder, whose path can be too long for a Unix socket.
            self._dir = stack.enter_context(tempfile.TemporaryDirectory())
            self._configure()
            redis = self._start_redis(stack)
            self._start_controller(stack, redis, self._start_repo_server(stack, redis))
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_):
        self._stack.close()

    def status(self, name):
        return self.host.api.get(*APPLICATION, NAMESPACE, name).get("status", {})

    def refresh(self, name):
        """What a webhook does after a push. Otherwise Argo CD looks every few minutes."""
        asked = {"metadata": {"annotations": {"argocd.argoproj.io/refresh": "normal"}}}
        self.host.api.patch(*APPLICATION, NAMESPACE, name, asked)
        wait_for(lambda: self.host.api.get(*APPLICATION, NAMESPACE, name), until=_is_refreshed)

    def _configure(self):
        self.host.install_crds(yaml.load(file.read_text(), yaml.CSafeLoader) for file in self._crds)
        self.host.api.apply(manifest("v1", "Namespace", NAMESPACE))
        anything = {"sourceRepos": ["*"], "destinations": [{"server": "*", "namespace": "*"}]}
        anything["clusterResourceWhitelist"] = [{"group": "*", "kind": "*"}]
        objects = [
            # Or it would look for its own cluster at kubernetes.default.svc.
            manifest("v1", "ConfigMap", "argocd-cm", data={"cluster.inClusterEnabled": "false"}),
            manifest("v1", "Secret", "argocd-secret", stringData={"server.secretkey": "unused"}),
            manifest(APPLICATION[0], "AppProject", "default", spec=anything),
        ]
        for item in objects:
            item["metadata"]["labels"] = {"app.kubernetes.io/part-of": "argocd"}
        clusters = self._cluster("in-cluster", self.host.api), self._cluster("karmada", self._bed.api)
        self.host.api.apply_all([*objects, *clusters], NAMESPACE)

    def _cluster(self, name, api):
        credentials = self._bed.credentials
        config = {"bearerToken": credentials.token, "tlsClientConfig": {"caData": credentials.ca_base64}}
        data = {"name": name, "server": api.url, "config": json.dumps(config)}
        secret = manifest("v1", "Secret", name, stringData=data)
        secret["metadata"]["labels"] = {"argocd.argoproj.io/secret-type": "cluster"}
        return secret

    def _start_redis(self, stack):
        port = free_port()
        command = [program("redis-server", ARGO_CD), "--bind", LOOPBACK, "--port", port, "--save", ""]
        return self._serve(stack, "redis", command, port)

    def _start_repo_server(self, stack, redis):
        port = free_port()
        options = {"address": LOOPBACK, "port": port, "redis": f"{LOOPBACK}:{redis}", "disable-tls": True}
        options |= {"metrics-address": LOOPBACK, "metrics-port": free_port()}
        return self._serve(stack, "argocd-repo-server", _argocd(options), port)

    def _start_controller(self, stack, redis, repo_server):
        options = {
            "kubeconfig": self.host.kubeconfig,
            "namespace": NAMESPACE,
            "redis": f"{LOOPBACK}:{redis}",
            "repo-server": f"{LOOPBACK}:{repo_server}",
            "repo-server-plaintext": True,
            "persist-resource-health": True,
        }
        ports = [redis, repo_server, *(urlsplit(api.url).port for api in (self.host.api, self._bed.api))]

        def spawn(command):
            return self._spawn("argocd-application-controller", command)

        # Its metrics listen on every interface, and no flag changes that.
        stack.enter_context(enclosed(spawn, _argocd(options), ports))

    def _serve(self, stack, name, command, port):
        process = self._spawn(name, command)
        stack.callback(process.stop)
        process.wait_until(lambda: listening(port))
        return port

    def _spawn(self, name, command):
        folders = (
            "HOME",
            "TMPDIR",
            "ARGOCD_TLS_DATA_PATH",
            "ARGOCD_SSH_DATA_PATH",
            "ARGOCD_PLUGINSOCKFILEPATH",
        )
        env = dict.fromkeys(folders, self._dir) | {
            "PATH": path_with(ARGO_CD),
            "ARGOCD_BINARY_NAME": name,
            "ARGOCD_GPG_ENABLED": "false",
            "ARGOCD_ASK_PASS_SOCK": f"{self._dir}/ask-pass",
        }
        return self._bed.spawn(name, command, env)


def _argocd(options):
    return [program("argocd", ARGO_CD), *flags(options)]


def _is_refreshed(application):
    return "argocd.argoproj.io/refresh" not in application["metadata"].get("annotations", {})
