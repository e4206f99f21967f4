"""Just enough of three other projects' operators to turn their objects into pods in the members."""

import contextlib

from e2e.testbed import deployment, wait_for
from e2e.testbed.client import ApiError
from e2e.testbed.mirror import Loop, Mirror
from e2e.testbed.objects import CUSTOMIZATION, is_true, manifest, open_crd

CLONE_SET = "apps.kruise.io/v1alpha1", "CloneSet"
PYTORCH_JOB = "kubeflow.org/v1", "PyTorchJob"
# It has no pod template, keeps its count in `size`, and runs its pods through a Deployment.
CACHE = "example.com/v1", "Cache"

_COUNT = """
function GetReplicas(obj)
  return obj.spec.size, {resourceRequest = obj.spec.resources.requests}
end"""
_REVISE = """
function ReviseReplica(obj, replicas)
  obj.spec.size = replicas
  return obj
end"""


def crd_of(kind):
    group, version = kind[0].split("/")
    return open_crd(group, kind[1], version, status=True)


def cache_interpreter():
    hooks = {"replicaResource": {"luaScript": _COUNT}, "replicaRevision": {"luaScript": _REVISE}}
    spec = {"target": {"apiVersion": CACHE[0], "kind": CACHE[1]}, "customizations": hooks}
    return manifest(*CUSTOMIZATION, "cache", spec=spec)


def cache(name, size, cpu):
    return manifest(*CACHE, name, spec={"size": size, "resources": {"requests": {"cpu": str(cpu)}}})


def clone_set(name, replicas, cpu):
    return deployment(name, replicas, cpu) | {"apiVersion": CLONE_SET[0], "kind": CLONE_SET[1]}


def pytorch_job(name, master, workers, annotations=None):
    """`master` is its cores, and `workers` their count and cores."""
    roles = {
        role: {
            "replicas": count,
            "template": deployment(name, 1, cpu, annotations=annotations)["spec"]["template"],
        }
        for role, (count, cpu) in (("Master", (1, master)), ("Worker", workers))
    }
    return manifest(*PYTORCH_JOB, name, spec={"pytorchReplicaSpecs": roles})


@contextlib.contextmanager
def installed(bed, kind, members):
    """Installs the kind on Karmada and in these members, and runs its operator in them."""
    with contextlib.ExitStack() as stack:
        for api in (bed.api, *(bed.members[name].api for name in members)):
            api.apply(crd_of(kind))
            wait_for(lambda api=api: api.list(*kind) is not None)
        for name in members:
            stack.enter_context(_operating(bed.members[name], kind))
            wait_for(lambda name=name: f"'{kind[1]}'" in str(bed.cluster(name)["status"]["apiEnablements"]))
        yield


@contextlib.contextmanager
def _operating(member, kind):
    objects, reconcile = Mirror(member.api, *kind), _RECONCILE[kind]

    def step():
        pods = [pod for pod in member.pod_mirror.all() if "deletionTimestamp" not in pod["metadata"]]
        for obj in objects.all():
            own = [pod for pod in pods if _is_of(pod, obj)]
            if (status := reconcile(member, obj, own)) != obj.get("status"):
                member.api.patch(*kind, *_key(obj), {"status": status}, subresource="status")
        # The garbage collector takes half a minute to learn of a new kind.
        owners = {obj["metadata"]["uid"] for obj in objects.all()}
        for made in (*pods, *(member.api.list("apps/v1", "Deployment") if kind == CACHE else ())):
            owner = made["metadata"].get("ownerReferences", [{}])[0]
            if owner.get("kind") == kind[1] and owner["uid"] not in owners:
                member.api.delete(made["apiVersion"], made["kind"], *_key(made))

    loop = Loop(kind[1], step)
    objects.listeners.append(loop.wake)
    member.pod_mirror.listeners.append(loop.wake)
    objects.start()
    loop.start()
    try:
        yield
    finally:
        member.pod_mirror.listeners.remove(loop.wake)
        loop.stop()
        objects.stop()


def _clone_set(member, obj, pods):
    for pod in sorted(pods, key=lambda pod: not is_true(pod, "Ready"))[obj["spec"]["replicas"] :]:
        member.api.delete("v1", "Pod", *_key(pod))
    names = (f"{obj['metadata']['name']}-{number}" for number in range(obj["spec"]["replicas"] + len(pods)))
    free = [name for name in names if not member.pod_mirror.get(obj["metadata"]["namespace"], name)]
    for name in free[: max(obj["spec"]["replicas"] - len(pods), 0)]:
        _create_pod(member, obj, name, obj["spec"]["template"])
    ready = sum(is_true(pod, "Ready") for pod in pods)
    counts = dict.fromkeys(("readyReplicas", "availableReplicas", "updatedReadyReplicas"), ready)
    counts |= dict.fromkeys(("replicas", "updatedReplicas"), len(pods))
    return counts | {"observedGeneration": obj["metadata"]["generation"]}


def _pytorch_job(member, obj, pods):
    for role, spec in obj["spec"]["pytorchReplicaSpecs"].items():
        for number in range(spec["replicas"]):
            name = f"{obj['metadata']['name']}-{role.lower()}-{number}"
            if not member.pod_mirror.get(obj["metadata"]["namespace"], name):
                _create_pod(member, obj, name, spec["template"])
    done = pods and all(pod["status"]["phase"] == "Succeeded" for pod in pods)
    return {
        "conditions": [{"type": "Succeeded" if done else "Running", "status": "True"}],
        "replicaStatuses": {},
    }


def _cache(member, obj, pods):
    server = deployment(f"{obj['metadata']['name']}-server", obj["spec"]["size"], memory="0")
    server["spec"]["template"]["spec"]["containers"][0]["resources"] = obj["spec"]["resources"]
    server["metadata"]["ownerReferences"] = [_owner(obj)]
    member.api.apply(server, obj["metadata"]["namespace"])
    return {"replicas": len(pods), "readyReplicas": sum(is_true(pod, "Ready") for pod in pods)}


_RECONCILE = {CLONE_SET: _clone_set, PYTORCH_JOB: _pytorch_job, CACHE: _cache}


def _create_pod(member, obj, name, template):
    metadata = template["metadata"] | {"name": name, "ownerReferences": [_owner(obj)]}
    pod = {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": template["spec"]}
    with contextlib.suppress(ApiError):
        member.pod_mirror.record(member.api.create(pod, obj["metadata"]["namespace"]))


def _is_of(pod, obj):
    namespace, name = _key(obj)
    return _key(pod)[0] == namespace and pod["metadata"].get("labels", {}).get("app") in (
        name,
        f"{name}-server",
    )


def _owner(obj):
    named = {field: obj["metadata"][field] for field in ("name", "uid")}
    return {"apiVersion": obj["apiVersion"], "kind": obj["kind"], **named, "controller": True}


def _key(obj):
    return obj["metadata"]["namespace"], obj["metadata"]["name"]
