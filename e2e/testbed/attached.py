"""A bed on clusters that already run, such as those of `make e2e-kind`."""

from pathlib import Path

import pytest

from .bed import Bed, in_parallel
from .cleanup import Sweeper
from .karmada import KarmadaOptions
from .kube import Host
from .objects import is_true
from .remote import RemoteKube, RemoteMember, RemotePrometheus, out_of_reach
from .waiting import wait_for

# The bed cordons nodes and deletes objects, so it touches only clusters that have this namespace.
MARK = "smartprop-disposable"
OPERATOR = "apps/v1", "Deployment", "smartprop", "smartprop"


class AttachedBed(Bed):
    """`fleet` is a folder: karmada.config, host.config, member1.config to member3.config, prometheus.url."""

    attached = True
    credentials = out_of_reach("the servers' keys")
    take_down = unjoin = out_of_reach("a member's outage")
    install_crds = out_of_reach("the garbage collector's process")

    def __init__(self, fleet, *, folder=None):
        super().__init__(folder=folder)
        self.real = True
        self._fleet = Path(fleet).resolve()

    def configure(self, options):
        if options != KarmadaOptions():
            pytest.skip("needs Karmada's flags, which an attached bed does not control")

    def reset(self):
        self._stop_spawned()
        for member in self.members.values():
            member.kubelet.reset()
        self._clear()

    def _assemble(self, stack):
        self._host = Host(self.dir)
        self._control, self.host_cluster = (self._connect(RemoteKube, name) for name in ("karmada", "host"))
        self.api, self.kubeconfig = self._control.api, self._control.kubeconfig
        self.members = {name: self._connect(RemoteMember, name) for name in self._names}
        self.prometheus = RemotePrometheus((self._fleet / "prometheus.url").read_text().strip(), self._names)
        for member in self.members.values():
            member.start()
            stack.callback(member.stop)
        stack.callback(self._stop_spawned)

    def _connect(self, kind, name):
        cluster = kind(self._host, self._fleet / f"{name}.config")
        if not cluster.api.find("v1", "Namespace", None, MARK):
            raise RuntimeError(f"{cluster.kubeconfig} is not a cluster for tests: it has no namespace {MARK}")
        return cluster

    def _start(self):
        self._sweepers = in_parallel(_sweeper, [self.api, *(member.api for member in self.members.values())])
        self.reset()


def _sweeper(api):
    """The cluster's own components come and go in the namespaces that it already has."""
    return Sweeper(api, {item["metadata"]["name"] for item in api.list("v1", "Namespace")} - {"default"})


class DeployedOperator:
    """The image, as manifests/host runs it on an attached bed's host cluster."""

    process = address = probe = has_led = out_of_reach("the operator's process")

    def __init__(self, bed):
        self._cluster = bed.host_cluster

    def start(self, source="prometheus"):
        """`source` is "prometheus", or "both" for members' APIs too."""
        setting = f"SMARTPROP_MEMBER_PROXY={source == 'both'}"
        self._cluster.kubectl("set", "env", "--namespace", OPERATOR[2], f"deployment/{OPERATOR[3]}", setting)
        self._scale(2)
        return self

    def stop(self):
        """Returns its log."""
        names = [pod["metadata"]["name"] for pod in self._pods()]
        log = "".join(self._cluster.kubectl("logs", "--namespace", OPERATOR[2], name) for name in names)
        self._scale(0)
        return log

    def _pods(self):
        return self._cluster.api.list("v1", "Pod", OPERATOR[2])

    def _scale(self, replicas):
        self._cluster.api.patch(*OPERATOR, {"spec": {"replicas": replicas}})
        wait_for(lambda: [is_true(pod, "Ready") for pod in self._pods()], equals=[True] * replicas)
