"""The mishaps in which a real member's words or rules matter. All share one fleet and one operator.

Each has a namespace, and a policy and a workload named web. Those about nodes have a pool of their own.
"""

from dataclasses import replace

import pytest

from e2e.testbed import ApiError, Node, deployment, wait_for
from e2e.testbed.kubelet import CRASH
from e2e.testbed.objects import ADMISSION_API, job, manifest, refusing
from e2e.user import DEPLOYMENT, User, grant_member_access, only, selector, stateful_set
from tests.mishaps.table import ADMISSION, CLUSTERS, IMAGES, NODES, POLICIES, PROPAGATE, VOLUMES, Table

MISHAPS = Table()
# Karmada takes the mishaps in turn, and a controller backs off for about as long as it has been failing.
PATIENCE = 120
_GENERAL = Node(16, 64)
_POOLS = {
    "tainted": Node(2, 4, taints=["gpu=true:NoSchedule"]),
    "cordoned": Node(2, 4, cordoned=True),
    "single": Node(4, 16),
    "small": Node(4, 16),
}
FLEET = {
    "member1": [
        _GENERAL,
        *(replace(node, name=pool, labels={"pool": pool}) for pool, node in _POOLS.items()),
    ],
    "member2": [_GENERAL],
    # Only one mishap uses it, and takes rights away there.
    "member3": [_GENERAL],
}


class Scene(User):
    """By default a workload may use member1 alone, so that it cannot avoid its mishap."""

    def __init__(self, bed, namespace):
        super().__init__(bed, namespace)
        self.member, self._spec = bed.members["member1"], {}

    def run(self, workload=None, *also, clusters=("member1",), **pod):
        workload = workload or deployment("web", 2, **pod)
        self.apply(workload, *also)
        self.replicas = workload["spec"].get("replicas") or workload["spec"]["parallelism"]
        self.select(workload, *also, placement=only(*clusters))

    def select(self, *objects, **spec):
        """Adds to the policy."""
        more = [selector(each["metadata"]["name"], each["kind"], each["apiVersion"]) for each in objects]
        self._spec |= spec | {"resourceSelectors": [*self._spec.get("resourceSelectors", ()), *more]}
        self.policy(**self._spec)

    def propagate(self, item):
        self.apply(item)
        self.select(item)

    def in_member(self, *objects):
        self.member.api.apply_all(objects, self.namespace)

    def edit_pod(self, **spec):
        self.bed.api.patch(*DEPLOYMENT, self.namespace, "web", {"spec": {"template": {"spec": spec}}})

    def edit_container(self, **fields):
        self.edit_pod(containers=[deployment("web", 1)["spec"]["template"]["spec"]["containers"][0] | fields])

    def wait_until_refused(self, *creation):
        """The API server loads admission rules in its own time."""
        command = *creation, "probe", "--image=app", "--dry-run=server", "-n", self.namespace
        wait_for(lambda: self.member.kubectl(*command, check=False).returncode)

    def deny(self, group, resource):
        unless = f"request.namespace != '{self.namespace}' || 'team' in object.metadata.labels"
        self.in_member(*refusing(self.namespace, group, resource, "CREATE", unless, "needs the label team"))


RUNNER = manifest("v1", "ServiceAccount", "runner")
NO_RUNNER = "PodsRefused", 'serviceaccount "runner" not found', f"Create the ServiceAccount {PROPAGATE}"
LIMITS = {"requests": {"cpu": "100m", "memory": "64Mi"}, "limits": {"cpu": "100m", "memory": "64Mi"}}
CLAIM = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}


def _as_runner(workload):
    workload["spec"]["template"]["spec"]["serviceAccountName"] = "runner"
    return workload


def _provide_volume(scene):
    spec = {
        "accessModes": CLAIM["accessModes"],
        "capacity": {"storage": "1Gi"},
        "hostPath": {"path": "/data"},
    }
    scene.in_member(
        manifest("v1", "PersistentVolume", scene.namespace, spec=spec | {"storageClassName": scene.namespace})
    )


@MISHAPS.add(
    IMAGES,
    "The program crashes",
    "PodsFailing",
    "container app keeps exiting",
    "Read its log in the member",
    "Degraded",
)
def crash(scene):
    scene.run(annotations={CRASH: "true"})
    yield
    scene.apply(deployment("web", 2))


@MISHAPS.add(ADMISSION, "The ServiceAccount is not in the member", *NO_RUNNER)
def missing_account(scene):
    scene.run(deployment("web", 1, serviceAccountName="runner"), clusters=("member1", "member2"))
    yield
    scene.propagate(RUNNER)
    wait_for(scene.running, PATIENCE)
    assert [reason for reason, _ in scene.events()].count("SplitWritten") == 1


@MISHAPS.add(ADMISSION, "The same, in a rollout", *NO_RUNNER)
def missing_account_in_a_rollout(scene):
    scene.run(deployment("web", 1), clusters=("member1", "member2"))
    wait_for(scene.running, PATIENCE)
    with scene.keeping_pods():
        scene.edit_pod(serviceAccountName="runner")
        yield
    scene.propagate(RUNNER)


@MISHAPS.add(ADMISSION, "The same, for a StatefulSet", *NO_RUNNER)
def missing_account_of_a_stateful_set(scene):
    scene.run(_as_runner(stateful_set("web", 2, "100m")))
    yield
    scene.propagate(RUNNER)


@MISHAPS.add(ADMISSION, "The same, for a Job", *NO_RUNNER)
def missing_account_of_a_job(scene):
    scene.run(_as_runner(job("web", 2, "100m")))
    yield
    scene.propagate(RUNNER)


@MISHAPS.add(
    ADMISSION,
    "The PriorityClass is not in the member",
    "PodsRefused",
    "no PriorityClass with name urgent",
    "Create the PriorityClass in the members",
)
def missing_priority_class(scene):
    scene.run(priorityClassName="urgent")
    yield
    scene.in_member(manifest("scheduling.k8s.io/v1", "PriorityClass", "urgent", value=1))


@MISHAPS.add(
    ADMISSION,
    "The RuntimeClass is not in the member",
    "PodsRefused",
    "it has no RuntimeClass kata",
    "Correct the pod template or that object",
)
def missing_runtime_class(scene):
    scene.run(runtimeClassName="kata")
    yield
    scene.in_member(manifest("node.k8s.io/v1", "RuntimeClass", "kata", handler="kata"))


@MISHAPS.add(
    ADMISSION,
    "The pod breaks a Pod Security level",
    "PodsRefused",
    'violates PodSecurity "baseline:latest"',
    "Set the pod's securityContext",
)
def pod_security(scene):
    labels = {"metadata": {"labels": {"pod-security.kubernetes.io/enforce": "baseline"}}}
    scene.bed.api.patch("v1", "Namespace", None, scene.namespace, labels)
    scene.wait_until_refused("run", "--privileged")
    scene.run(securityContext={"seccompProfile": {"type": "Unconfined"}})
    yield
    scene.edit_pod(securityContext={"seccompProfile": {"type": "RuntimeDefault"}})


@MISHAPS.add(
    ADMISSION,
    "An admission rule denies the pods",
    "PodsRefused",
    "denied request: needs the label team",
    "Change the workload to pass that rule",
)
def pods_denied(scene):
    scene.deny("", "pods")
    scene.wait_until_refused("run")
    scene.run()
    yield
    scene.bed.api.patch(
        *DEPLOYMENT,
        scene.namespace,
        "web",
        {"spec": {"template": {"metadata": {"labels": {"team": "shop"}}}}},
    )


@MISHAPS.add(
    ADMISSION,
    "An admission rule denies the Deployment",
    "ApplyFailed",
    "denied request: needs the label team",
    "Change the workload to pass that rule",
)
def deployment_denied(scene):
    scene.deny("apps", "deployments")
    scene.wait_until_refused("create", "deployment")
    scene.run()
    yield
    scene.bed.api.patch(*DEPLOYMENT, scene.namespace, "web", {"metadata": {"labels": {"team": "shop"}}})


@MISHAPS.add(
    ADMISSION,
    "An admission webhook is down",
    "PodsRefused",
    'failed calling webhook "mesh.example.com"',
    "Restore the webhook in the member, or remove it",
)
def webhook_down(scene):
    hook = {
        "name": "mesh.example.com",
        "clientConfig": {"service": {"namespace": scene.namespace, "name": "gone"}},
        "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": scene.namespace}},
        "rules": [
            {"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["pods"]}
        ],
        "sideEffects": "None",
        "admissionReviewVersions": ["v1"],
    }
    scene.in_member(manifest(ADMISSION_API, "MutatingWebhookConfiguration", "mesh", webhooks=[hook]))
    scene.wait_until_refused("run")
    scene.run()
    yield
    scene.member.api.delete(ADMISSION_API, "MutatingWebhookConfiguration", None, "mesh")


def _limit(scene, hard):
    scene.in_member(manifest("v1", "ResourceQuota", "team", spec={"hard": hard}))
    wait_for(lambda: scene.member.api.get("v1", "ResourceQuota", scene.namespace, "team")["status"]["used"])


@MISHAPS.add(
    ADMISSION,
    "A ResourceQuota is used up",
    "DoesNotFit",
    "fits 1 (ResourceQuota team has too little pods left)",
    "Raise the quota",
)
def quota_used_up(scene):
    _limit(scene, {"pods": "1"})
    scene.run()
    yield
    _limit(scene, {"pods": "2"})


@MISHAPS.add(
    ADMISSION,
    "A ResourceQuota needs limits",
    "PodsRefused",
    "ResourceQuota team needs limits.cpu",
    "Correct the pod template",
)
def quota_needs_limits(scene):
    _limit(scene, {"limits.cpu": "4"})
    scene.run()
    yield
    scene.edit_container(resources=LIMITS)


@MISHAPS.add(
    ADMISSION,
    "A request is below a LimitRange",
    "PodsRefused",
    "LimitRange usual needs a request of at least",
    "Correct the pod template",
)
def limit_range(scene):
    scene.in_member(
        manifest(
            "v1", "LimitRange", "usual", spec={"limits": [{"type": "Container", "min": {"cpu": "100m"}}]}
        )
    )
    scene.run(deployment("web", 2, "50m"))
    yield
    scene.edit_container(resources=LIMITS)


@MISHAPS.add(
    VOLUMES,
    "The PersistentVolumeClaim is not in the member",
    "Unschedulable",
    'persistentvolumeclaim "data" not found',
    f"Create the PersistentVolumeClaim {PROPAGATE}",
)
def missing_claim(scene):
    _provide_volume(scene)
    scene.run(volumes=[{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}])
    yield
    scene.propagate(
        manifest("v1", "PersistentVolumeClaim", "data", spec=CLAIM | {"storageClassName": scene.namespace})
    )


@MISHAPS.add(
    VOLUMES,
    "No volume is provided for a claim",
    "Unschedulable",
    "unbound immediate PersistentVolumeClaims",
    "Provide a volume or its StorageClass in the member",
)
def unbound_claim(scene):
    workload = stateful_set("web", 1, "100m")
    claim = {"metadata": {"name": "data"}, "spec": CLAIM | {"storageClassName": scene.namespace}}
    workload["spec"]["volumeClaimTemplates"] = [claim]
    scene.run(workload)
    yield
    _provide_volume(scene)


@MISHAPS.add(
    NODES,
    "The matching nodes are tainted",
    "DoesNotFit",
    "1 with an untolerated taint (gpu)",
    "Add a toleration",
)
def node_taint(scene):
    scene.run(nodeSelector={"pool": "tainted"})
    yield
    scene.edit_pod(tolerations=[{"key": "gpu", "operator": "Exists"}])


@MISHAPS.add(
    NODES,
    "No node matches the selector",
    "DoesNotFit",
    "outside the node selector or affinity (disk)",
    "Correct the selector, label nodes",
)
def node_selector(scene):
    scene.run(nodeSelector={"disk": "ssd"})
    yield
    scene.member.kubectl("label", "node", "member1-node1", "disk=ssd")


@MISHAPS.add(NODES, "The matching nodes are cordoned", "DoesNotFit", "1 cordoned", "Uncordon the nodes")
def cordoned(scene):
    scene.run(nodeSelector={"pool": "cordoned"})
    yield
    scene.member.api.patch("v1", "Node", None, "cordoned", {"spec": {"unschedulable": False, "taints": None}})


@MISHAPS.add(
    NODES,
    "The pod is larger than any node",
    "DoesNotFit",
    "1 too small (cpu)",
    "Add larger nodes, lower the requests",
)
def large_pod(scene):
    scene.run(deployment("web", 2, 8, nodeSelector={"pool": "small"}))
    yield
    scene.edit_container(resources=LIMITS)


@MISHAPS.add(
    NODES,
    "Replicas must be apart, on too few nodes",
    "DoesNotFit",
    "barred by pod anti-affinity",
    "Add nodes, relax that rule",
)
def anti_affinity(scene):
    term = {"topologyKey": "kubernetes.io/hostname", "labelSelector": {"matchLabels": {"app": "web"}}}
    scene.run(
        nodeSelector={"pool": "single"},
        affinity={"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}},
    )
    yield
    scene.member.api.create(Node(4, 16, name="second", labels={"pool": "single"}).manifest("member1", 99))


@MISHAPS.add(
    CLUSTERS,
    "smartprop may not read a member's events",
    "PodsRefused",
    "HTTP 403",
    "Apply manifests/member",
)
def old_member_rights(scene):
    member, role = (
        scene.bed.members["member3"],
        ("rbac.authorization.k8s.io/v1", "ClusterRole", None, "smartprop-member-reader"),
    )
    rules = [rule for rule in member.api.get(*role)["rules"] if "events" not in rule["resources"]]
    member.api.patch(*role, {"rules": rules})
    scene.run(clusters=("member3",), serviceAccountName="runner")
    yield
    grant_member_access(scene.bed, member)
    wait_for(lambda: NO_RUNNER[1] in scene.wait_reason("PodsRefused"))
    scene.edit_pod(serviceAccountName="default")


@MISHAPS.add(
    POLICIES,
    "The Deployment already exists in the member",
    "ApplyFailed",
    "already exists in the cluster",
    "Set spec.conflictResolution to Overwrite",
)
def existing_deployment(scene):
    scene.in_member(deployment("web", 2))
    wait_for(scene.ready, equals={"member1": 2})
    with scene.keeping_pods():
        scene.run()
        yield
        scene.select(conflictResolution="Overwrite")
        scene.wait_reason("Placed")


@MISHAPS.add(
    POLICIES,
    "A ConfigMap already exists in the member",
    "ApplyFailed",
    "ConfigMap/settings cannot be applied in member1",
    "Set spec.conflictResolution to Overwrite",
    "Degraded",
)
def existing_config_map(scene):
    scene.in_member(manifest("v1", "ConfigMap", "settings", data={"from": "member"}))
    scene.run(None, manifest("v1", "ConfigMap", "settings", data={"from": "Karmada"}))
    yield
    scene.select(conflictResolution="Overwrite")
    wait_for(
        lambda: scene.member.api.get("v1", "ConfigMap", scene.namespace, "settings")["data"],
        equals={"from": "Karmada"},
    )


@MISHAPS.add(
    POLICIES,
    "A PodDisruptionBudget stops every drain",
    "BudgetBlocksDrains",
    "allows no eviction in member1",
    "Use maxUnavailable in place of minAvailable",
    "Degraded",
)
def budget_copied_whole(scene):
    def budget(**limit):
        return manifest(
            "policy/v1",
            "PodDisruptionBudget",
            "web",
            spec={"selector": {"matchLabels": {"app": "web"}}, **limit},
        )

    def evict():
        name = next(pod.name for pod in scene.member.pods(scene.namespace))
        eviction = manifest("policy/v1", "Eviction", name, scene.namespace)
        return scene.member.api.request(
            "POST", scene.member.api.path("v1", "Pod", scene.namespace, name, "eviction"), eviction
        )

    scene.run(deployment("web", 4), budget(minAvailable=3), clusters=("member1", "member2"))
    yield
    with pytest.raises(ApiError, match="disruption budget"):
        evict()
    scene.apply(budget(maxUnavailable=1))
    wait_for(evict)
