"""Real Karmada, run from a folder of its programs with the CRDs and webhooks of its release tree."""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path

import yaml

from .client import address
from .isolation import require_isolation
from .objects import BINDING, CLUSTER, POLICY_API, condition, manifest
from .process import LOOPBACK, free_port, listening
from .waiting import wait_for

SYSTEM = "karmada-system"
SECRETS = "karmada-cluster"
NO_LISTENERS = {"metrics-bind-address": "0", "health-probe-bind-address": "0"}
QUICK_TIMINGS = {
    "cluster-status-update-frequency": "1s",
    "cluster-failure-threshold": "1s",
    "cluster-success-threshold": "1s",
    "rate-limiter-max-delay": "1s",
}


@dataclass(frozen=True)
class KarmadaOptions:
    """Anything but the defaults needs real Karmada. The descheduler brings the estimator with it."""

    feature_gates: dict = field(default_factory=dict)
    estimator: bool = False
    descheduler: bool = False
    failover: bool = False
    stock_timings: bool = False

    @property
    def runs_estimator(self):
        return self.estimator or self.descheduler

    def gate_flags(self):
        gates = {**({"Failover": True} if self.failover else {}), **self.feature_gates}
        text = ",".join(f"{name}={str(on).lower()}" for name, on in gates.items())
        return {"feature-gates": text} if gates else {}


def release():
    """The folders that KARMADA_BIN and KARMADA_SRC name, or None when neither is set."""
    programs, source = os.environ.get("KARMADA_BIN"), os.environ.get("KARMADA_SRC")
    if not programs and not source:
        return None
    if not programs or not (Path(programs) / "karmada-controller-manager").exists():
        raise RuntimeError(f"KARMADA_BIN must name a folder of Karmada's programs, not {programs!r}")
    if not source or not (Path(source) / "charts/karmada/_crds").exists():
        raise RuntimeError(f"KARMADA_SRC must name Karmada's release tree, not {source!r}")
    return Path(programs).resolve(), Path(source).resolve()


class Karmada:
    def __init__(self, kube, members, programs, source):
        self._kube, self._api, self._credentials = kube, kube.api, kube.host.credentials
        self._members = members
        self._programs, self._source = programs, source
        self._webhook_port = free_port()
        self._configurable = []

    def install(self):
        """Everything that must be served before the garbage collector looks at what there is."""
        self._api.apply_all(manifest("v1", "Namespace", name) for name in (SYSTEM, SECRETS))
        self._kube.install_crds(self._crds())
        self._start_aggregated_api()
        self._api.apply_all(self._webhook_configurations())

    def configure(self, options):
        """Starts the controllers, or starts them again with other options."""
        if options.runs_estimator:
            require_isolation()
        self.stop()
        self._start_webhook(options)
        if options.runs_estimator:
            self._start_estimators(options)
        self._start_controllers(options)
        self._set_failover(options.failover)
        self._wait_until_scheduling()

    def stop(self):
        while self._configurable:
            self._configurable.pop().stop()

    def join(self, member):
        """What `karmadactl join` leaves behind, with the admin's token for Karmada's controllers."""
        data = {"token": self._credentials.token, "caBundle": self._credentials.ca.read_text()}
        self._api.apply(manifest("v1", "Secret", member.name, SECRETS, stringData=data))
        impersonator = f"{member.name}-impersonator"
        data = {"token": _impersonator_token(member)}
        self._api.apply(manifest("v1", "Secret", impersonator, SECRETS, stringData=data))
        spec = {"id": member.name, "syncMode": "Push", "apiEndpoint": member.url}
        spec |= {
            "secretRef": {"namespace": SECRETS, "name": member.name},
            "impersonatorSecretRef": {"namespace": SECRETS, "name": impersonator},
        }
        self._api.create(manifest(*CLUSTER, member.name, spec=spec))

    def _process(self, name, options, suffix=""):
        options = {"kubeconfig": self._kube.kubeconfig, **options}
        program = self._programs / f"karmada-{name}"
        return self._kube.host.process(f"karmada-{name}{suffix}", program, options).start()

    def _component(self, name, options, suffix=""):
        self._configurable.append(self._process(name, NO_LISTENERS | options, suffix))
        return self._configurable[-1]

    def _crds(self):
        for path in sorted((self._source / "charts/karmada/_crds/bases").glob("*/*.yaml")):
            crd = yaml.load(path.read_text(), getattr(yaml, "CSafeLoader", yaml.SafeLoader))
            if len(crd["spec"]["versions"]) > 1:
                client = {"url": f"{self._webhook_url}/convert", "caBundle": self._credentials.ca_base64}
                webhook = {"clientConfig": client, "conversionReviewVersions": ["v1"]}
                crd["spec"]["conversion"] = {"strategy": "Webhook", "webhook": webhook}
            yield crd

    @property
    def _webhook_url(self):
        return f"https://{LOOPBACK}:{self._webhook_port}"

    def _webhook_configurations(self):
        text = (self._source / "artifacts/deploy/webhook-configuration.yaml").read_text()
        text = text.replace("{{caBundle}}", self._credentials.ca_base64)
        text = re.sub(r"https://karmada-webhook[^/]*", self._webhook_url, text)
        # Three seconds is too few on a busy machine.
        return yaml.safe_load_all(re.sub(r"timeoutSeconds: \d+", "timeoutSeconds: 30", text))

    def _start_aggregated_api(self):
        name, port = "karmada-aggregated-apiserver", free_port()
        options = {
            "authentication-kubeconfig": self._kube.kubeconfig,
            "authorization-kubeconfig": self._kube.kubeconfig,
            "etcd-servers": self._kube.host.etcd_url,
            "bind-address": LOOPBACK,
            "secure-port": port,
            "tls-cert-file": self._credentials.cert,
            "tls-private-key-file": self._credentials.key,
        }
        server = self._process("aggregated-apiserver", options)
        self._api.apply(_local_service(name, port, port))
        server.wait_until(lambda: listening(port))
        group, version = CLUSTER[0].split("/")
        spec = {"group": group, "version": version, "groupPriorityMinimum": 2000, "versionPriority": 10}
        spec["service"] = {"namespace": SYSTEM, "name": name, "port": port}
        spec["caBundle"] = self._credentials.ca_base64
        self._api.apply(manifest("apiregistration.k8s.io/v1", "APIService", f"{version}.{group}", spec=spec))
        server.wait_until(lambda: self._api.list(*CLUSTER) == [])

    def _start_webhook(self, options):
        settings = {
            "bind-address": LOOPBACK,
            "secure-port": self._webhook_port,
            "cert-dir": self._credentials.dir,
            "allow-no-execute-taint-policy": options.failover,
        }
        webhook = self._component("webhook", settings | options.gate_flags())
        webhook.wait_until(lambda: listening(self._webhook_port))

    def _start_estimators(self, options):
        for member in self._members:
            port = free_port()
            settings = {"kubeconfig": member.kubeconfig, "cluster-name": member.name, "server-port": port}
            settings |= _loopback_listeners() | options.gate_flags()
            estimator = self._component("scheduler-estimator", settings, f"-{member.name}")
            self._api.apply(_local_service(f"karmada-scheduler-estimator-{member.name}", 10352, port))
            estimator.wait_until(lambda port=port: listening(port))

    def _start_controllers(self, options):
        common = {"leader-elect": False, **options.gate_flags()}
        timings = {} if options.stock_timings else QUICK_TIMINGS
        eviction = {"enable-no-execute-taint-eviction": options.failover}
        self._component("controller-manager", common | timings | eviction)
        estimates = {"enable-scheduler-estimator": options.runs_estimator}
        self._component("scheduler", common | estimates | _loopback_listeners())
        if options.descheduler:
            settings = {"leader-elect": False, "descheduling-interval": "5s", "unschedulable-threshold": "5s"}
            self._component("descheduler", settings | _loopback_listeners())

    def _wait_until_scheduling(self):
        """The controllers are at work once a probe that goes nowhere has been refused by the scheduler."""
        probe = manifest("v1", "ConfigMap", "probe")
        selector = {"apiVersion": "v1", "kind": "ConfigMap", "name": "probe"}
        spec = {"resourceSelectors": [selector], "placement": {"clusterAffinity": {"clusterNames": ["none"]}}}
        policy = manifest(POLICY_API, "PropagationPolicy", "probe", spec=spec)
        written = wait_for(lambda: self._api.apply_all([policy, probe], "default"))
        binding = *BINDING, "default", "probe-configmap"
        for process in self._configurable:
            process.wait_until(lambda: condition(self._api.get(*binding), "Scheduled"))
        for target in (*map(address, written), binding):
            self._api.delete(*target)
            wait_for(lambda target=target: self._api.find(*target), equals=None)

    def _set_failover(self, on):
        """Karmada evicts only for a NoExecute taint, and adds one only when a policy says so."""
        ready = {"conditionType": "Ready", "statusValues": ["True"]}
        spec = {
            "addOnConditions": [{**ready, "operator": "NotIn"}],
            "removeOnConditions": [{**ready, "operator": "In"}],
            "taints": [{"key": "testbed.smartprop.io/failed", "effect": "NoExecute"}],
        }
        policy = manifest(POLICY_API, "ClusterTaintPolicy", "karmada-failover", spec=spec)
        if on:
            self._api.apply(policy)
        else:
            self._api.delete(*address(policy))


def _impersonator_token(member):
    """The cluster proxy's account. It may act only as those whom Karmada names in the member's RBAC."""
    account = manifest("v1", "ServiceAccount", "karmada-impersonator", SECRETS)
    member.api.apply_all([manifest("v1", "Namespace", SECRETS), account])
    path = member.api.path(*address(account), "token")
    return member.api.request("POST", path, {"spec": {"expirationSeconds": 7 * 86400}})["status"]["token"]


def _loopback_listeners():
    """For the programs that do not take "0" to mean off."""
    return dict.fromkeys(NO_LISTENERS, f"{LOOPBACK}:{free_port()}")


def _local_service(name, port, target_port):
    ports = [{"port": port, "targetPort": target_port}]
    spec = {"type": "ExternalName", "externalName": "localhost", "ports": ports}
    return manifest("v1", "Service", name, SYSTEM, spec=spec)
