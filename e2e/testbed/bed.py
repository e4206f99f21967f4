"""The whole fleet behind one object."""

import contextlib
import itertools
import shutil
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import yaml

from .cleanup import Sweeper
from .karmada import Karmada, KarmadaOptions, release
from .kube import Host, Kube
from .member import Member
from .nodes import reported_totals, totals
from .objects import BINDING, CLUSTER, is_true, manifest
from .process import START_TIMEOUT, Process
from .prometheus import Prometheus
from .standin import StandIn
from .waiting import wait_for

MAX_MEMBERS = 5
CONTROLLERS = ["clusterrole-aggregation", "garbagecollector", "namespace", "serviceaccount-token"]


class Bed:
    """A control plane, members named member1 to memberN with no nodes yet, and a Prometheus.

    Without `folder` it works in a temporary one, which is kept only after a failure.
    """

    attached = False

    def __init__(self, members=3, options=None, *, folder=None):
        if not 1 <= members <= MAX_MEMBERS:
            raise ValueError(f"a bed has 1 to {MAX_MEMBERS} members, not {members}")
        self._names = [f"member{number}" for number in range(1, members + 1)]
        self._release = release()
        self.real = self._release is not None
        self.options = self._first_options = self._checked(options or KarmadaOptions())
        self._folder = folder
        self._serial = itertools.count(1)
        self._spawned = []
        self._had_outage = False

    def __enter__(self):
        with contextlib.ExitStack() as stack:
            self.dir = Path(self._folder or tempfile.mkdtemp(prefix="smartprop-bed-")).resolve()
            self.dir.mkdir(parents=True, exist_ok=True)
            stack.push(self._remove_folder)
            self._assemble(stack)
            self._start()
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *failure):
        self._stack.__exit__(*failure)

    # Setting the scene

    def namespace(self, name=None):
        """Creates a namespace, and returns its name once the members can run pods in it."""
        name = name or f"test-{next(self._serial)}"
        self.api.apply(manifest("v1", "Namespace", name))
        for member in filter(self._is_serving, self.members.values()):
            wait_for(lambda m=member: m.api.get("v1", "ServiceAccount", name, "default"))
        return name

    def set_fleet(self, fleet):
        """Replaces the nodes of the members named, and waits until Karmada and Prometheus show them."""
        self._wait_until_shown({name: self.members[name].set_nodes(nodes) for name, nodes in fleet.items()})

    def install_crds(self, *paths):
        """Installs the CRDs in these files or folders for the life of the bed."""
        files = [f for p in map(Path, paths) for f in (sorted(p.glob("*.yaml")) if p.is_dir() else [p])]
        crds = [crd for file in files for crd in yaml.safe_load_all(file.read_text()) if crd]
        self._control.install_crds(crds)
        self._sweepers[0].keep(crds)
        # The garbage collector looks for new kinds only every 30 s.
        self._control.controllers.restart()

    def configure(self, options):
        """Restarts Karmada's controllers with other options, until the next reset."""
        if self._checked(options) != self.options:
            self._karmada.configure(options)
            self.options = options

    def spawn(self, name, command, env=None):
        """Starts a process that logs beside the bed's own, and is killed by the next reset."""
        self._spawned.append(Process(command, self._host.logs / f"{name}-{next(self._serial)}.log", env))
        return self._spawned[-1].start()

    # Access

    def kubectl(self, *args, input=None, check=True):
        return self._control.kubectl(*args, input=input, check=check)

    def token(self, namespace, service_account, seconds=3600):
        """A token for an existing ServiceAccount of the control plane."""
        path = self.api.path("v1", "ServiceAccount", namespace, service_account, "token")
        return self.api.request("POST", path, {"spec": {"expirationSeconds": seconds}})["status"]["token"]

    def kubeconfig_for(self, *, service_account=None, token_file=None, url=None):
        """`service_account` is (namespace, name). `url` replaces the server's, for a proxy in between."""
        if service_account and token_file:
            raise ValueError("give service_account or token_file, not both")
        token = self.token(*service_account) if service_account else self.credentials.token
        user = {"tokenFile": str(token_file)} if token_file else {"token": token}
        return self.credentials.kubeconfig(f"user-{next(self._serial)}", url or self.api.url, user)

    # Looking

    def cluster(self, name):
        return self.api.get(*CLUSTER, None, name)

    def binding(self, namespace, workload, kind="Deployment"):
        return self.api.find(*BINDING, namespace, f"{workload}-{kind}".lower())

    def split(self, namespace, workload, kind="Deployment"):
        """What Karmada has assigned: replicas by cluster."""
        binding = self.binding(namespace, workload, kind) or {"spec": {}}
        return {target["name"]: target.get("replicas", 0) for target in binding["spec"].get("clusters", [])}

    def pods(self, namespace, workload=None):
        """Pods by member, for every member that is up. Terminating pods are included."""
        return {name: m.pods(namespace, workload) for name, m in self.members.items() if m.is_up}

    def ready(self, namespace, workload=None):
        """The number of ready pods by member. Members with none are left out."""
        counts = {
            name: sum(pod.ready for pod in pods) for name, pods in self.pods(namespace, workload).items()
        }
        return {name: count for name, count in counts.items() if count}

    # Outages

    def take_down(self, name, *, wait=True):
        """Kills a member's control plane, and waits for its Cluster to be not Ready and tainted."""
        self.members[name].down()
        self._had_outage = True
        if wait:
            self._wait_for_cluster(name, ready=False)

    def bring_up(self, name, *, wait=True):
        self.members[name].up()
        if wait:
            self._wait_for_cluster(name, ready=True)

    def stop_api_server(self):
        self._control.server.stop()

    def start_api_server(self):
        self._control.start_server()
        self._control.server.wait_until(lambda: self.api.list(*CLUSTER) is not None)

    def restart_api_server(self):
        self.stop_api_server()
        self.start_api_server()

    def unjoin(self, name):
        self.api.delete(*CLUSTER, None, name)
        wait_for(lambda: self.api.find(*CLUSTER, None, name), START_TIMEOUT, equals=None)

    def join(self, name):
        self._karmada.join(self.members[name])
        self._wait_for_cluster(name, ready=True)

    def reset(self):
        """Back to how the bed started, except for CRDs from `install_crds`."""
        self._stop_spawned()
        self.prometheus.start(wait=False)
        self.start_api_server()
        in_parallel(self._restore_member, self._names)
        if self._had_outage and self.real:
            # Karmada's watches on a member that was down back off for up to a minute.
            self._karmada.configure(self.options)
        self._had_outage = False
        self._clear()

    def _clear(self):
        in_parallel(self._restore_cluster, self._names)
        # The control plane first, or Karmada would put back what we delete in the members.
        self._sweepers[0].sweep()
        in_parallel(Sweeper.sweep, self._sweepers[1:])
        self.configure(self._first_options)
        nodes = {name: member.set_nodes([]) for name, member in self.members.items()}
        emptied = time.time()
        self._wait_until_shown(nodes)
        self.prometheus.forget(before=emptied)

    def _assemble(self, stack):
        self._host = Host(self.dir)
        stack.callback(self._host.stop)
        self.credentials = self._host.credentials
        self._control = Kube(
            self._host, "control", CONTROLLERS, ["ServiceAccount", "StorageObjectInUseProtection"]
        )
        self.api, self.kubeconfig = self._control.api, self._control.kubeconfig
        stack.callback(self.api.close)
        self.members = {name: Member(self._host, name) for name in self._names}
        members = list(self.members.values())
        targets = [member.exporter.target(cluster=member.name) for member in members]
        self.prometheus = Prometheus(self.dir / "prometheus", targets)
        parts = self._control, members
        self._karmada = Karmada(*parts, *self._release) if self.real else StandIn(*parts)
        for part in (*members, self.prometheus, self._karmada):
            stack.callback(part.stop)
        stack.callback(self._stop_spawned)

    def _start(self):
        self._host.start()
        self.prometheus.start(wait=False)
        in_parallel(lambda start: start(), [self._start_control, *(m.start for m in self.members.values())])
        self._karmada.configure(self.options)
        in_parallel(self.join, self._names)
        self._sweepers = in_parallel(Sweeper, [self.api, *(m.api for m in self.members.values())])
        self.prometheus.wait_for_scrape()

    def _start_control(self):
        self._control.start_server()
        self._karmada.install()
        self._control.controllers.start()

    def _checked(self, options):
        if not self.real and options != KarmadaOptions():
            raise RuntimeError(f"{options} needs real Karmada: set KARMADA_BIN and KARMADA_SRC")
        return options

    def _restore_member(self, name):
        member = self.members[name]
        member.kubelet.reset()
        member.exporter.reset()
        member.up()
        cluster = self.api.find(*CLUSTER, None, name)
        if cluster is None or "deletionTimestamp" in cluster["metadata"]:
            self.unjoin(name)
            self.join(name)
        wait_for(lambda: is_true(self.cluster(name), "Ready"), START_TIMEOUT)

    def _restore_cluster(self, name):
        blank = dict.fromkeys(["taints", "provider", "region", "zone", "zones"])
        self.api.patch(
            *CLUSTER, None, name, {"metadata": {"labels": None, "annotations": None}, "spec": blank}
        )
        self._wait_for_cluster(name, ready=True)

    def _is_serving(self, member):
        return member.is_up and is_true(self.api.find(*CLUSTER, None, member.name) or {}, "Ready")

    def _wait_until_shown(self, nodes):
        if self.prometheus.scraping:
            self.prometheus.wait_for_scrape()
        for name, written in nodes.items():
            if self._is_serving(self.members[name]):
                wait_for(lambda name=name: reported_totals(self.cluster(name)), equals=totals(written))

    def _wait_for_cluster(self, name, ready):
        def state():
            cluster = self.cluster(name)
            taints = {taint["key"] for taint in cluster["spec"].get("taints", [])}
            return {"ready": is_true(cluster, "Ready"), "tainted": "cluster.karmada.io/not-ready" in taints}

        wait_for(state, START_TIMEOUT, equals={"ready": ready, "tainted": not ready})

    def _stop_spawned(self):
        while self._spawned:
            self._spawned.pop().stop()

    def _remove_folder(self, failed, *_):
        shutil.rmtree(self.dir / "etcd", ignore_errors=True)
        if failed:
            print(f"The test bed's logs are in {self.dir}", file=sys.stderr)
        elif self._folder is None:
            shutil.rmtree(self.dir)


def in_parallel(function, items):
    with ThreadPoolExecutor(len(items)) as pool:
        return list(pool.map(function, items))
