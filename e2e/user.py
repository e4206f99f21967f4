"""What the tests do as a user would: run the operator, apply policies, and look at pods."""

import base64
import contextlib
import copy
import json
import math
import subprocess
import sys
import threading
import time

import requests

from e2e.testbed import ApiError, Node, deployment, free_port, static_policy, wait_for
from e2e.testbed.objects import POLICY_API, condition, manifest
from e2e.testbed.waiting import PATIENCE
from smartprop.sources.member.routes import READER
from tests.shared import ROOT

SMART = "smartprop.io/v1alpha1", "SmartPropagationPolicy"
CLUSTER_SMART = SMART[0], "ClusterSmartPropagationPolicy"
GENERATED = POLICY_API, "PropagationPolicy"
DEPLOYMENT = "apps/v1", "Deployment"
LEASE = "coordination.k8s.io/v1", "Lease", "kube-system", "smartprop"
SERVICE_ACCOUNT = "kube-system", "smartprop"
MIXED_FLEET = {"member1": [Node(2, 4)] * 8, "member2": [Node(8, 16)] * 2, "member3": [Node(4, 32)] * 2}


def cores(*totals):
    """Members of one node each, where a pod of 1 CPU has this many places."""
    return {f"member{number}": [Node(total, 64)] if total else [] for number, total in enumerate(totals, 1)}


def stateful_set(name, replicas, cpu=1):
    return deployment(name, replicas, cpu) | {"kind": "StatefulSet"}


def selector(name=None, kind="Deployment", api_version="apps/v1", **more):
    return {"apiVersion": api_version, "kind": kind, **({"name": name} if name else {}), **more}


def only(*clusters, **more):
    return {"clusterAffinity": {"clusterNames": list(clusters)}, **more}


def smartprop(*arguments):
    command = [sys.executable, "-m", "smartprop", *arguments]
    return subprocess.run(command, capture_output=True, text=True, check=False)


class Operator:
    """`smartprop run`, with the permissions that manifests/ grants and no others.

    `source` is "prometheus", "api" with no Prometheus, or "both". Flags replace the Prometheus URL.
    """

    def __init__(
        self,
        bed,
        *flags,
        kubeconfig=None,
        wait=True,
        source="prometheus",
        program=("-m", "smartprop"),
        env=None,
    ):
        grant_permissions(bed)
        self.address = f"127.0.0.1:{free_port()}"
        kubeconfig = kubeconfig or bed.kubeconfig_for(service_account=SERVICE_ACCOUNT)
        command = [sys.executable, *program, "run", "--kubeconfig", kubeconfig]
        command += ["--listen", self.address]
        command += ["--no-member-proxy"] if source == "prometheus" else member_flags(bed)
        command += flags or ([] if source == "api" else ["--prometheus-url", bed.prometheus.url])
        self.process = bed.spawn("smartprop", command, env)
        self._bed, self.is_faulty = bed, program[0] != "-m"
        if wait:
            self.process.wait_until(lambda: self.probe("readyz") == "ok")

    def restart(self):
        """Without waiting for the Lease to expire."""
        self.process.stop()
        self._bed.api.delete(*LEASE)
        self.process.start()

    def probe(self, path):
        return requests.get(f"http://{self.address}/{path}", timeout=10, proxies={"http": None}).text.strip()

    def wait_for_news(self):
        """Until it has planned on data of every member that is newer than this call."""
        called = time.time()

        def oldest():
            values = [line.split() for line in self.probe("metrics").splitlines()]
            planned = [float(line[1]) for line in values if line[0].startswith("smartprop_last_plan")]
            ages = [float(line[1]) for line in values if line[0].startswith("smartprop_data_age")]
            return planned[0] - max(ages, default=math.inf)

        wait_for(oldest, until=lambda seen: seen > called)

    @property
    def has_led(self):
        return "Leading as" in self.process.output()


def grant_permissions(bed):
    bed.kubectl("apply", "-k", str(ROOT / "manifests" / "karmada"))


def member_flags(bed):
    """Opens the members' APIs to the operator: by real Karmada's proxy, or by contexts on the stand-in."""
    if not bed.real:
        return ["--member-kubeconfig", member_kubeconfig(bed)]
    for name, member in bed.members.items():
        grant_member_access(bed, member)
        path = f"/apis/cluster.karmada.io/v1alpha1/clusters/{name}/proxy/api/v1/nodes"
        wait_for(lambda path=path: bed.kubectl("get", "--raw", path, "--as", READER, check=False).stdout)
    return []


def grant_member_access(bed, member):
    member.kubectl("apply", "-k", ROOT / "manifests" / ("member" if bed.real else "member-direct"))


def member_kubeconfig(bed, urls=None):
    """A context for each member, with the token of manifests/member-direct. `urls` replaces some servers."""
    config = {"apiVersion": "v1", "kind": "Config", "clusters": [], "users": [], "contexts": []}
    for name, member in bed.members.items():
        member.kubectl("apply", "-k", ROOT / "manifests" / "member-direct")
        secret = "v1", "Secret", "kube-system", "smartprop-reader-token"
        token = wait_for(lambda member=member, secret=secret: member.api.get(*secret)["data"]["token"])
        server = (urls or {}).get(name, member.url)
        cluster = {"server": server, "certificate-authority-data": bed.credentials.ca_base64}
        config["clusters"].append({"name": name, "cluster": cluster})
        config["users"].append({"name": name, "user": {"token": base64.b64decode(token).decode()}})
        config["contexts"].append({"name": name, "context": {"cluster": name, "user": name}})
    path = bed.dir / "members.kubeconfig"
    path.write_text(json.dumps(config))
    return path


class User:
    def __init__(self, bed, namespace):
        self.bed, self.namespace = bed, namespace

    def apply(self, *objects):
        self.bed.api.apply_all(copy.deepcopy(objects), self.namespace)

    def policy(self, name="web", *selectors, **spec):
        spec = {"resourceSelectors": list(selectors) or [selector(name)], **spec}
        self.apply(manifest(*SMART, name, spec=spec))

    def catch_all(self, *selectors, cluster=None, weights=None):
        """A ClusterPropagationPolicy of a high priority. With neither option it is Duplicated everywhere."""
        weights = {cluster: 1} if cluster else weights
        placement = static_policy("", "", weights)["spec"]["placement"] if weights else {}
        spec = {"resourceSelectors": selectors, "placement": placement, "priority": 100}
        return self.bed.api.apply(manifest(POLICY_API, "ClusterPropagationPolicy", "catch-all", spec=spec))

    def wait_for_claim_rules(self):
        """The API server loads admission rules in its own time. A rehearsed claim shows when it has."""
        probe = User(self.bed, self.bed.namespace())
        # Only the rehearsal has the label, so nothing claims the Lease for real.
        picked = selector(None, *LEASE[1::-1], labelSelector={"matchLabels": {"rehearsal": "yes"}})
        spec = {"resourceSelectors": [picked]}
        probe.apply(manifest(*LEASE[:2], "probe"))
        for kind in (SMART, CLUSTER_SMART):
            probe.apply(manifest(*kind, "probe", spec=spec))
            wait_for(lambda kind=kind: f"a {kind[1]} selects" in probe._rehearse_claim())
            probe.delete(kind, "probe")

    def _rehearse_claim(self):
        mark = "clusterpropagationpolicy.karmada.io/permanent-id=1"
        arguments = "label", "--dry-run=server", "-n", self.namespace, "lease/probe", mark, "rehearsal=yes"
        return self.bed.kubectl(*arguments, check=False).stderr

    def deploy(self, split, name="web", workload=None, **spec):
        """A workload of 1-CPU pods under a policy of the same name, once it runs with this split."""
        self.apply(workload or deployment(name, sum(split.values()), 1))
        self.policy(name, selector(name, workload["kind"] if workload else "Deployment"), **spec)
        self.wait_ready(split, name)

    def scale(self, replicas, name="web"):
        patch = {"spec": {"replicas": replicas}}
        self.bed.api.patch(*DEPLOYMENT, self.namespace, name, patch, subresource="scale")

    def delete(self, kind, name):
        self.bed.api.delete(*kind, self.namespace, name)

    def status(self, name="web"):
        return self.bed.api.get(*SMART, self.namespace, name).get("status", {})

    def listed(self, policy, workload):
        return {each["name"]: each for each in self.status(policy)["workloads"]}[workload]

    def generated_names(self):
        return [each["metadata"]["name"] for each in self.bed.api.list(*GENERATED, self.namespace)]

    def wait_reason(self, reason, name="web", kind="Ready"):
        """The condition's message, once it has this reason for the latest spec."""

        def current():
            policy = self.bed.api.get(*SMART, self.namespace, name)
            fresh = policy["status"]["observedGeneration"] == policy["metadata"]["generation"]
            return condition(policy, kind) if fresh else {}

        return wait_for(current, until=lambda found: found["reason"] == reason, what=reason)["message"]

    def generated(self, name="web", kind="deployment"):
        return self.bed.api.find(*GENERATED, self.namespace, f"smartprop-{kind}-{name}")

    def ready(self, name="web"):
        return self.bed.ready(self.namespace, name)

    def wait_ready(self, split, name="web", timeout=PATIENCE):
        """Exactly these pods are ready, and there are no others."""
        wait_for(
            lambda: (self.ready(name), len(self.pods(name))), timeout, equals=(split, sum(split.values()))
        )

    def pods(self, name="web"):
        return [pod for pods in self.bed.pods(self.namespace, name).values() for pod in pods]

    def running(self, name="web"):
        return {pod.uid for pod in self.pods(name) if pod.ready}

    @contextlib.contextmanager
    def keeping_pods(self, name="web"):
        before = self.running(name)
        assert before
        yield
        assert before <= self.running(name)

    @contextlib.contextmanager
    def keeping_ready(self, least, name="web"):
        """Fails if fewer pods than this are ever seen ready, across all members."""
        seen, done = [], threading.Event()

        def watch():
            while not done.wait(0.05):
                with contextlib.suppress(ApiError):
                    # Members are read one by one, so a single low reading may straddle a move.
                    first = len(self.running(name))
                    seen.append(first if first >= least else len(self.running(name)))

        thread = threading.Thread(target=watch)
        thread.start()
        try:
            yield
        finally:
            done.set()
            thread.join()
        assert min(seen) >= least

    def revisions(self):
        """Changes with any write that the operator can make in this namespace."""
        kinds = SMART, GENERATED
        objects = [item for kind in kinds for item in self.bed.api.list(*kind, self.namespace)]
        return {item["metadata"]["uid"]: item["metadata"]["resourceVersion"] for item in objects}, len(
            self.events()
        )

    def wait_quiet(self):
        """The revisions, once the last writes of a change have come in."""

        def twice():
            earlier = self.revisions()
            time.sleep(5)
            return earlier, self.revisions()

        return wait_for(twice, until=lambda seen: seen[0] == seen[1], what="five seconds with no write")[0]

    def events(self):
        events = self.bed.api.list("events.k8s.io/v1", "Event", self.namespace)
        return [(item["reason"], item["note"]) for item in events if item["regarding"]["kind"] == SMART[1]]
