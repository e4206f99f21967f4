"""Sets a generated combination up in a member, and counts the replicas that its real scheduler binds."""

import copy
import random
import time
from dataclasses import dataclass

from e2e.testbed import STOP_SECONDS, wait_for
from e2e.testbed.client import ApiError, address
from e2e.testbed.objects import condition, is_true
from smartprop.sources.member.objects import MEMBER_KINDS
from tests.combinations import HOST, combination, named
from tests.fitting import Fleet, member

_PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"
_MOST_STEERED_RUNS = 14
_RETRY_SECONDS = 10


@dataclass
class Outcome:
    seed: int
    promised: int
    # The scheduler left to itself, then with random preferences, which change only its picks.
    runs: list[int]
    # The same runs, with the replicas that were bound to a node that is not Ready.
    bound: list[int]

    @property
    def safe(self):
        return self.promised <= min(self.bound)

    @property
    def exact(self):
        return self.promised == min(self.runs)


def judge(api, seed):
    drawn = combination(seed)
    referee = _Referee(api, drawn)
    try:
        referee.set_up()
        objects = [
            item | {"kind": kind.name}
            for kind in MEMBER_KINDS
            for item in api.request("GET", kind.path)["items"]
        ]
        promised = Fleet({"member": member(objects)}, drawn.pod).capacity()[0]
        outcome = Outcome(seed, promised, [referee.run(drawn.pod, promised)], referee.bound)
        # If the first pod is refused there was no pick to change.
        while outcome.runs[0] and len(outcome.runs) <= (1 if outcome.exact else _MOST_STEERED_RUNS):
            outcome.runs.append(referee.run(_steered(drawn, len(outcome.runs)), promised))
        return outcome
    finally:
        referee.tear_down()


def _steered(drawn, turn):
    names, pod = [node["metadata"]["name"] for node in drawn.nodes], copy.deepcopy(drawn.pod)
    weights = {name: random.Random(f"{name} {turn}").randint(1, 60) for name in names}
    weights[names[turn % len(names)]] = 100
    pod["spec"]["affinity"].setdefault("nodeAffinity", {})[_PREFERRED] = [
        {
            "weight": weight,
            "preference": {"matchExpressions": [{"key": HOST, "operator": "In", "values": [name]}]},
        }
        for name, weight in weights.items()
    ]
    return pod


class _Referee:
    def __init__(self, api, drawn):
        self.api, self.drawn, self.home = api, drawn, drawn.pod["metadata"]["namespace"]
        self.quotas = [item for item in drawn.policies if item["kind"] == "ResourceQuota"]
        self.ready = {node["metadata"]["name"] for node in drawn.nodes if is_true(node, "Ready")}
        self.created, self.bound = 0, []

    def set_up(self):
        for namespace in self.drawn.namespaces:
            self.api.create(namespace)
            self.api.apply(named("ServiceAccount", "default", namespace["metadata"]["name"]))
        for node in self.drawn.nodes:
            self.api.create(_with_details(node))
        for pod in self.drawn.residents:
            self._add_resident(pod)
        self._wait_for_scheduler()
        for policy in self.drawn.policies:
            self.api.create(policy)
        self.used = wait_for(self._used, until=lambda used: None not in used)

    def run(self, pod, promised):
        """Creates replicas one by one until one is refused. Counts those on nodes where they can start."""
        nodes = []
        while node := self._place(pod, patient=len(nodes) < promised):
            nodes.append(node)
        self.bound.append(len(nodes))
        self._delete_pods(self.home, labelSelector="replica")
        wait_for(self._used, equals=self.used)
        return sum(node in self.ready for node in nodes)

    def tear_down(self):
        for namespace in self.drawn.namespaces:
            self._delete_pods(namespace["metadata"]["name"])
        for item in (*self.drawn.policies, *self.drawn.nodes):
            self.api.delete(*address(item))
        self.api.delete("v1", "Node", None, self.home)

    def _add_resident(self, pod):
        pod = copy.deepcopy(pod)
        terminating = pod["metadata"].pop("deletionTimestamp", None)
        pod["metadata"]["annotations"] = {STOP_SECONDS: "3600"}
        self.api.create(pod)
        if terminating:
            self.api.delete(*address(pod), gracePeriodSeconds=3600)

    def _wait_for_scheduler(self):
        """It has seen every node and pod once it has filled one more node, which has no labels."""
        room = {"pods": "1"}
        self.api.create(
            _with_details(named("Node", self.home, status={"allocatable": room, "capacity": room}))
        )
        only = {"matchFields": [{"key": "metadata.name", "operator": "In", "values": [self.home]}]}
        affinity = {
            "nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [only]}}
        }
        spec = {"containers": [{"name": "app", "image": "app"}], "affinity": affinity}
        last = self.api.create(named("Pod", "last", self.drawn.namespaces[1]["metadata"]["name"], spec=spec))
        wait_for(lambda: self.api.get(*address(last))["spec"].get("nodeName"), equals=self.home)

    def _place(self, pod, patient):
        self.created += 1
        labels = pod["metadata"]["labels"] | {"replica": "yes"}
        replica = named("Pod", f"replica-{self.created}", self.home, labels, spec=pod["spec"])
        try:
            self.api.create(replica)
        except ApiError as error:
            if error.status not in (403, 422):
                raise
            return None
        seen = wait_for(
            lambda: self.api.get(*address(replica)), until=lambda pod: condition(pod, "PodScheduled")
        )
        if patient and "nodeName" not in seen["spec"]:
            # Its cache may still hold the last run's pods. It tries again when they go.
            time.sleep(_RETRY_SECONDS)
            seen = self.api.get(*address(replica))
        return seen["spec"].get("nodeName")

    def _used(self):
        return [self.api.get(*address(quota))["status"].get("used") for quota in self.quotas]

    def _delete_pods(self, namespace, **query):
        self.api.request(
            "DELETE", self.api.path("v1", "Pod", namespace), query=query | {"gracePeriodSeconds": 0}
        )


def _with_details(node):
    """What the bed's exporter reads of every node."""
    return node | {"status": node["status"] | {"nodeInfo": {"kubeletVersion": "v1.34.0"}}}
