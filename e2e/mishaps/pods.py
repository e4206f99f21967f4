"""Pods that crash, or that a member does not admit."""

from e2e.testbed import deployment, wait_for
from e2e.testbed.kubelet import CRASH
from e2e.testbed.objects import ADMISSION_API, job, manifest
from e2e.user import DEPLOYMENT, stateful_set
from tests.mishaps.table import ADMISSION, IMAGES, Table

from .scene import LIMITS, NO_RUNNER

MISHAPS = Table()
RUNNER = manifest("v1", "ServiceAccount", "runner")


def _as_runner(workload):
    workload["spec"]["template"]["spec"]["serviceAccountName"] = "runner"
    return workload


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
    wait_for(scene.running)
    assert [reason for reason, _ in scene.events()].count("SplitWritten") == 1


@MISHAPS.add(ADMISSION, "The same, in a rollout", *NO_RUNNER)
def missing_account_in_a_rollout(scene):
    scene.run(deployment("web", 1), clusters=("member1", "member2"))
    wait_for(scene.running)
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
