"""The pods of the kinds that do not keep a template beside each count. Each reader takes the object."""

import math
import re

from smartprop.api.schema import Json, positive
from smartprop.workloads.custom.templates import (
    PodTemplate,
    bare_pod,
    count_at,
    dig,
    list_at,
    mapping_at,
    template_of,
    templates_in,
)
from smartprop.workloads.pod.spec import PodSpec

_JAVA_SIZE = re.compile(r"([0-9.]{1,20}) ?([kmgt]?)i?b?", re.IGNORECASE)
_LEAST_SPARK_OVERHEAD = 384 * 2**20


def nested(raw: Json) -> list[PodTemplate]:
    return list(templates_in(raw.get("spec")))


def own_pod(raw: Json) -> list[PodTemplate]:
    return template_of(raw)


def leader_and_workers(raw: Json) -> list[PodTemplate]:
    groups, group = count_at(raw, "spec", "replicas"), mapping_at(raw, "spec", "leaderWorkerTemplate")
    worker, workers = group.get("workerTemplate"), groups * max(count_at(group, "size") - 1, 0)
    return template_of(group.get("leaderTemplate") or worker, groups) + template_of(worker, workers)


def largest_step(raw: Json) -> list[PodTemplate]:
    """Which steps of a Workflow run together is known only as it runs."""
    spec = mapping_at(raw, "spec", "workflowSpec") or mapping_at(raw, "spec")
    steps = []
    for step in list_at(spec, "templates"):
        main = (mapping_at(step, name) for name in ("container", "script"))
        pod = {
            "containers": [*filter(None, main), *list_at(step, "containerSet", "containers")],
            **{name: rule for name in _NODE_RULES if (rule := dig(step, name) or spec.get(name))},
        }
        steps += template_of({"spec": pod})
    return sorted(steps, key=lambda step: weight_of(step.pod))[-1:]


_NODE_RULES = "nodeSelector", "affinity", "tolerations"


def weight_of(pod: PodSpec) -> tuple[float, ...]:
    """Orders pods by how hard they are to place. A device is scarcer than any amount of CPU."""
    devices = sum(amount for name, amount in pod.size.items() if "/" in name)
    return devices, pod.size.get("cpu", 0), pod.size.get("memory", 0)


def driver_and_executors(raw: Json) -> list[PodTemplate]:
    spec = mapping_at(raw, "spec", "template") or mapping_at(raw, "spec")
    dynamic = mapping_at(spec, "dynamicAllocation") if dig(spec, "dynamicAllocation", "enabled") else {}
    least = (count_at(dynamic, name, default=0) for name in ("initialExecutors", "minExecutors"))
    executors = max(count_at(spec, "executor", "instances"), *least)
    return template_of(_spark_pod(spec, "driver")) + template_of(_spark_pod(spec, "executor"), executors)


def _spark_pod(spec: Json, role: str) -> Json:
    """Spark asks for the heap and an overhead, which is larger where code runs outside the JVM."""
    part = mapping_at(spec, role)
    heap = _java_bytes(part.get("memory"), unit="m") or 2**30
    usual = 0.4 if spec.get("type") in ("Python", "R") else 0.1
    factor = positive(str(spec.get("memoryOverheadFactor"))) or usual
    overhead = _java_bytes(part.get("memoryOverhead"), unit="m") or max(heap * factor, _LEAST_SPARK_OVERHEAD)
    requests = {
        "cpu": part.get("coreRequest") or count_at(part, "cores"),
        "memory": int(heap + overhead),
        str(dig(part, "gpu", "name")): count_at(part, "gpu", "quantity", default=0),
    }
    return bare_pod(requests, **{name: part.get(name) or spec.get(name) for name in _NODE_RULES})


def flink_managers(raw: Json) -> list[PodTemplate]:
    spec = mapping_at(raw, "spec")
    slots = positive(str(dig(spec, "flinkConfiguration", "taskmanager.numberOfTaskSlots"))) or 1
    needed = math.ceil(count_at(spec, "job", "parallelism") / slots)
    counts = {"jobManager": 1, "taskManager": needed}
    return [
        template
        for role, count in counts.items()
        for template in template_of(_flink_pod(spec, role), count_at(spec, role, "replicas", default=count))
    ]


def _flink_pod(spec: Json, role: str) -> Json:
    resource = mapping_at(spec, role, "resource")
    pod = mapping_at(spec, "podTemplate", "spec") | mapping_at(spec, role, "podTemplate", "spec")
    requests = {"cpu": resource.get("cpu") or 1, "memory": _java_bytes(resource.get("memory"), unit="")}
    return bare_pod(requests, **{name: pod.get(name) for name in (*_NODE_RULES, "volumes")})


def _java_bytes(size: object, *, unit: str) -> int:
    """To the JVM 512m is 512 MiB, where Kubernetes would read half a byte."""
    found = _JAVA_SIZE.fullmatch(str(size))
    if not found:
        return 0
    return int((positive(found[1]) or 0) * 1024 ** " kmgt".index((found[2] or unit or " ").lower()))
