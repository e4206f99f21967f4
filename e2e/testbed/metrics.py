"""Objects as the series of kube-state-metrics and node-exporter: (name, labels, value)."""

import math
import re
from datetime import datetime

from .objects import condition, quantity

PHASES = "Pending", "Succeeded", "Failed", "Unknown", "Running"


def node_series(node):
    who = {"node": node["metadata"]["name"]}
    version = node["status"]["nodeInfo"]["kubeletVersion"]
    yield "kube_node_info", {**who, "kubelet_version": version, "internal_ip": _ip(node)}, 1
    yield "kube_node_spec_unschedulable", who, node["spec"].get("unschedulable", False)
    yield from _amounts("kube_node_status_allocatable", who, node["status"].get("allocatable", {}))
    for state in node["status"].get("conditions", []):
        labels = {**who, "condition": state["type"]}
        yield from _three_valued("kube_node_status_condition", labels, "status", state["status"])
    for taint in node["spec"].get("taints", []):
        yield "kube_node_spec_taint", who | {k: taint.get(k, "") for k in ("key", "value", "effect")}, 1


def node_label_series(node, allowed):
    """`allowed` is True for every label, or the names on the allow-list."""
    labels = node["metadata"].get("labels", {})
    shown = {_label_name(key): value for key, value in labels.items() if allowed is True or key in allowed}
    yield "kube_node_labels", {"node": node["metadata"]["name"], **shown}, 1


def machine_series(node, busy_seconds, idle_seconds, memory_share, by_address):
    name = node["metadata"]["name"]
    who = {"job": "node-exporter", "instance": f"{_ip(node)}:9100" if by_address else name}
    capacity = node["status"].get("capacity", {})
    memory = quantity(capacity.get("memory", 0))
    yield "node_uname_info", {**who, "nodename": name, "sysname": "Linux"}, 1
    yield "node_memory_MemTotal_bytes", who, memory
    yield "node_memory_MemAvailable_bytes", who, memory * (1 - memory_share)
    for cpu in range(math.ceil(quantity(capacity.get("cpu", 0)))):
        yield "node_cpu_seconds_total", {**who, "cpu": cpu, "mode": "idle"}, idle_seconds
        yield "node_cpu_seconds_total", {**who, "cpu": cpu, "mode": "user"}, busy_seconds


def pod_series(pod):
    metadata = pod["metadata"]
    who = {"namespace": metadata["namespace"], "pod": metadata["name"], "uid": metadata["uid"]}
    yield "kube_pod_info", who | _pod_info(pod), 1
    yield "kube_pod_created", who, _seconds(metadata["creationTimestamp"])
    if "deletionTimestamp" in metadata:
        yield "kube_pod_deletion_timestamp", who, _seconds(metadata["deletionTimestamp"])
    yield from _owners("kube_pod_owner", who, pod)
    yield from _pod_status(pod, who)
    yield from _pod_requests(pod["spec"], who)


def replica_set_series(replica_set):
    who = {"namespace": replica_set["metadata"]["namespace"], "replicaset": replica_set["metadata"]["name"]}
    yield from _owners("kube_replicaset_owner", who, replica_set)


def quota_series(quota):
    who = {"namespace": quota["metadata"]["namespace"], "resourcequota": quota["metadata"]["name"]}
    for kind in ("hard", "used"):
        for resource, amount in quota.get("status", {}).get(kind, {}).items():
            yield "kube_resourcequota", {**who, "resource": resource, "type": kind}, quantity(amount)


def limit_range_series(limits):
    who = {"namespace": limits["metadata"]["namespace"], "limitrange": limits["metadata"]["name"]}
    for item in limits["spec"]["limits"]:
        for constraint in item.keys() - {"type"}:
            for resource, amount in item[constraint].items():
                labels = {"resource": resource, "type": item["type"], "constraint": constraint}
                yield "kube_limitrange", who | labels, quantity(amount)


def line(name, labels, value):
    pairs = ",".join(f'{key}="{text}"' for key, text in labels.items())
    return f"{name}{{{pairs}}} {float(value)!r}\n"


def _pod_info(pod):
    owner = next((o for o in pod["metadata"].get("ownerReferences", []) if o.get("controller")), {})
    return {
        "node": pod["spec"].get("nodeName", ""),
        "created_by_kind": owner.get("kind", ""),
        "created_by_name": owner.get("name", ""),
        "priority_class": pod["spec"].get("priorityClassName", ""),
        "host_network": str(pod["spec"].get("hostNetwork", False)).lower(),
    }


def _pod_status(pod, who):
    for phase in PHASES:
        yield "kube_pod_status_phase", {**who, "phase": phase}, pod["status"]["phase"] == phase
    if ready := condition(pod, "Ready"):
        yield from _three_valued("kube_pod_status_ready", who, "condition", ready["status"])
    if condition(pod, "PodScheduled").get("status") == "False":
        yield "kube_pod_status_unschedulable", who, 1


def _pod_requests(spec, who):
    for field, family in (("containers", "container"), ("initContainers", "init_container")):
        for container in spec.get(field, []):
            labels = {**who, "container": container["name"], "node": spec.get("nodeName", "")}
            requests = container.get("resources", {}).get("requests", {})
            yield from _amounts(f"kube_pod_{family}_resource_requests", labels, requests)
    # The real series comes from container statuses, which a pod has only once it is on a node.
    for container in spec.get("initContainers", []) if spec.get("nodeName") else []:
        labels = {"container": container["name"], "restart_policy": container.get("restartPolicy", "")}
        yield "kube_pod_init_container_info", {**who, **labels, "image_spec": container["image"]}, 1
    for resource, unit in (("cpu", "cores"), ("memory", "bytes")):
        if resource in spec.get("overhead", {}):
            yield f"kube_pod_overhead_{resource}_{unit}", who, quantity(spec["overhead"][resource])


def _owners(name, who, obj):
    for owner in obj["metadata"].get("ownerReferences") or [{}]:
        controller = str(owner.get("controller", False)).lower() if owner else ""
        labels = {"owner_kind": owner.get("kind", ""), "owner_name": owner.get("name", "")}
        yield name, {**who, **labels, "owner_is_controller": controller}, 1


def _amounts(name, who, amounts):
    for resource, amount in amounts.items():
        in_bytes = resource in ("memory", "ephemeral-storage") or resource.startswith("hugepages-")
        unit = "core" if resource == "cpu" else "byte" if in_bytes else "integer"
        yield name, {**who, "resource": _sanitised(resource), "unit": unit}, quantity(amount)


def _three_valued(name, who, label, status):
    for value in ("true", "false", "unknown"):
        yield name, {**who, label: value}, status.lower() == value


def _sanitised(name):
    return re.sub(r"[^a-zA-Z0-9_]", "_", name)


def _label_name(key):
    return "label_" + re.sub(r"([a-z0-9])([A-Z])", r"\1_\2", _sanitised(key)).lower()


def _ip(node):
    return next((a["address"] for a in node["status"].get("addresses", []) if a["type"] == "InternalIP"), "")


def _seconds(timestamp):
    return datetime.fromisoformat(timestamp).timestamp()
