"""Plain Kubernetes programs: one etcd, and API servers with their controllers on top of it."""

import subprocess

from .client import Api
from .credentials import Credentials
from .process import LOOPBACK, Process, flags, free_port, listening
from .programs import program
from .waiting import wait_for


class Host:
    """What the servers of a bed share: a folder, credentials, etcd and the list of processes to stop."""

    def __init__(self, folder):
        self.dir = folder
        self.logs = folder / "logs"
        self.logs.mkdir()
        self.credentials = Credentials(folder / "credentials")
        self._etcd_port = free_port()
        self.etcd_url = f"http://{LOOPBACK}:{self._etcd_port}"
        self._processes = []

    def process(self, name, executable, options):
        self._processes.append(Process([executable, *flags(options)], self.logs / f"{name}.log"))
        return self._processes[-1]

    def start(self):
        peer = f"http://{LOOPBACK}:{free_port()}"
        options = {
            "data-dir": self.dir / "etcd",
            "listen-client-urls": self.etcd_url,
            "advertise-client-urls": self.etcd_url,
            "listen-peer-urls": peer,
            "initial-advertise-peer-urls": peer,
            "initial-cluster": f"default={peer}",
            "unsafe-no-fsync": True,
        }
        etcd = self.process("etcd", program("etcd"), options).start()
        etcd.wait_until(lambda: listening(self._etcd_port))

    def stop(self):
        for process in reversed(self._processes):
            process.stop()


class Kube:
    """An API server and a controller manager that runs only the named controllers."""

    def __init__(self, host, name, controllers, disabled_admission, feature_gates=""):
        self.host = host
        self._gates = {"feature-gates": feature_gates} if feature_gates else {}
        self.name = name
        port = free_port()
        self.url = f"https://{LOOPBACK}:{port}"
        credentials = host.credentials
        self.api = Api(self.url, credentials.ca, credentials.token)
        self.kubeconfig = credentials.kubeconfig(name, self.url, {"token": credentials.token})
        options = self._server_options(port) | {"disable-admission-plugins": ",".join(disabled_admission)}
        self.server = host.process(f"{name}-apiserver", program("kube-apiserver"), options | self._gates)
        signing = {"service-account-private-key-file": host.credentials.signing_key}
        self.controllers = self.client(
            "kube-controller-manager", {"controllers": ",".join(controllers), **signing}
        )

    def client(self, executable, options):
        """A Kubernetes component that talks to this server and listens on nothing."""
        common = {
            "kubeconfig": self.kubeconfig,
            "leader-elect": False,
            "secure-port": 0,
            "kube-api-qps": 200,
            "kube-api-burst": 400,
        }
        return self.host.process(
            f"{self.name}-{executable}", program(executable), common | self._gates | options
        )

    def start_server(self):
        self.server.start().wait_until(lambda: self.api.request("GET", "/readyz"))

    def install_crds(self, crds):
        for crd in self.api.apply_all(crds):
            spec = crd["spec"]
            version = next(version["name"] for version in spec["versions"] if version["storage"])
            served = f"{spec['group']}/{version}", spec["names"]["kind"]
            wait_for(lambda served=served: self.api.resource(*served), what=f"the CRD of {served[1]}")

    def kubectl(self, *args, input=None, check=True):
        """Returns what it printed. With `check=False`, the finished process instead, whatever its exit."""
        options = {"kubeconfig": self.kubeconfig, "cache-dir": self.host.dir / "kubectl-cache"}
        command = [program("kubectl"), *flags(options), *map(str, args)]
        done = subprocess.run(command, input=input or "", capture_output=True, text=True, timeout=180)
        if check and done.returncode:
            raise RuntimeError(f"kubectl {' '.join(map(str, args))}: {done.stderr.strip()}")
        return done.stdout if check else done

    def _server_options(self, port):
        credentials = self.host.credentials
        return {
            "bind-address": LOOPBACK,
            "advertise-address": LOOPBACK,
            "secure-port": port,
            "endpoint-reconciler-type": "none",  # The default refuses a loopback address.
            "etcd-servers": self.host.etcd_url,
            "etcd-prefix": f"/{self.name}",
            "tls-cert-file": credentials.cert,
            "tls-private-key-file": credentials.key,
            "client-ca-file": credentials.ca,
            "token-auth-file": credentials.token_file,
            "authorization-mode": "RBAC",
            "allow-privileged": True,
            "service-cluster-ip-range": "10.96.0.0/16",
            "service-account-issuer": f"https://{self.name}.invalid",
            "service-account-key-file": credentials.signing_key,
            "service-account-signing-key-file": credentials.signing_key,
            "proxy-client-cert-file": credentials.proxy_cert,
            "proxy-client-key-file": credentials.proxy_key,
            "requestheader-client-ca-file": credentials.proxy_ca,
            "requestheader-allowed-names": "front-proxy",
            "requestheader-username-headers": "X-Remote-User",
            "requestheader-group-headers": "X-Remote-Group",
            "requestheader-extra-headers-prefix": "X-Remote-Extra-",
        }
