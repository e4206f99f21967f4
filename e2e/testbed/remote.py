"""The parts of a fleet that something else runs. A test that needs to control one is skipped."""

import time

import pytest
import requests
from kubernetes.client import Configuration
from kubernetes.config import load_kube_config

from .client import Api, address
from .kube import Kube
from .kubelet import Kubelet
from .member import Member
from .mirror import Mirror
from .prometheus import Prometheus
from .waiting import wait_for


def out_of_reach(what):
    return property(lambda _: pytest.skip(f"needs {what}, which an attached bed does not control"))


def _api_of(kubeconfig):
    settings = Configuration()
    load_kube_config(str(kubeconfig), client_configuration=settings)
    token = next(iter(settings.api_key.values()), "").removeprefix("Bearer ")
    certificate = {"cert_file": settings.cert_file, "key_file": settings.key_file}
    return Api(settings.host, settings.ssl_ca_cert, token, **certificate)


class RemoteKube(Kube):
    server = controllers = scheduler = out_of_reach("a control plane's processes")

    def __init__(self, host, kubeconfig):
        self.host, self.name, self.kubeconfig = host, kubeconfig.stem, kubeconfig
        self.api = _api_of(kubeconfig)
        self.url = self.api.url


class _PretendPods(Mirror):
    """The pods that no real kubelet looks after."""

    def __init__(self, api, real_nodes):
        super().__init__(api, "v1", "Pod")
        self._real_nodes = real_nodes

    def all(self):
        return [pod for pod in super().all() if pod["spec"].get("nodeName") not in self._real_nodes]


class RemoteMember(RemoteKube, Member):
    """Its own nodes are cordoned, and a test's nodes are added beside them with a pretend kubelet."""

    exporter = out_of_reach("the exporter of a member's metrics")
    is_up = True

    def start(self):
        self._real_nodes = {node["metadata"]["name"] for node in self.api.list("v1", "Node")}
        self.node_mirror = Mirror(self.api, "v1", "Node").start()
        self.pod_mirror = _PretendPods(self.api, self._real_nodes).start()
        self.kubelet = Kubelet(self.pod_mirror)
        self.kubelet.loop.start()

    def stop(self):
        for part in (self.node_mirror, self.pod_mirror, self.kubelet.loop):
            part.stop()
        self.cordon(False)

    def cordon(self, on):
        for name in self._real_nodes:
            self.api.patch("v1", "Node", None, name, {"spec": {"unschedulable": on}})

    def set_nodes(self, nodes):
        """Returns the real nodes too, since Karmada's totals count them."""
        self.cordon(True)
        wanted = [node.manifest(self.name, number) for number, node in enumerate(nodes, 1)]
        kept = self._real_nodes | {node["metadata"]["name"] for node in wanted}
        existing = {node["metadata"]["name"]: node for node in self.api.list("v1", "Node")}
        for name in existing.keys() - kept:
            self._remove_node(name)
        for node in wanted:
            self._write_node(node, existing.get(node["metadata"]["name"]))
        return self.api.list("v1", "Node")

    def _write_node(self, node, existing):
        # Or the real nodes would route to an address that is not ours.
        del node["status"]["addresses"]
        if existing is None:
            self.api.create(node)
        else:
            allocated = self.api.get(*address(node))["spec"]
            node["spec"] |= {key: allocated[key] for key in ("podCIDR", "podCIDRs") if key in allocated}
            self._replace_node(node)


class RemotePrometheus(Prometheus):
    process = start = stop = freeze = out_of_reach("the Prometheus process")
    scraping = True

    def __init__(self, url, members):
        self.url, self._members, self._client = url, set(members), {}
        self._session = requests.Session()
        self._session.trust_env = False

    def wait_for_scrape(self):
        """Also waits for the recording rules, which follow the scrape."""
        for metric in ("kube_node_info", "node_cpu_seconds_total"):
            fresh = f"timestamp({metric}) > {time.time()}"
            wait_for(lambda q=fresh: {labels["cluster"] for labels, _ in self.query(q)}, equals=self._members)
