"""Objects as API servers return them, with the defaults, managedFields and status that make them large."""

import json

from e2e.testbed import deployment

TIME = "2026-01-01T00:00:00Z"
REVISION = "5d9c7b8f64"


def stored(api_version, kind, name, namespace=None, labels=None, **parts):
    uid = f"0b7e5c1a-{kind}-{name}"
    metadata = {"name": name, "uid": uid, "resourceVersion": "2", "generation": 1, "creationTimestamp": TIME}
    metadata |= {"labels": labels or {}} | ({"namespace": namespace} if namespace else {})
    return managed({"apiVersion": api_version, "kind": kind, "metadata": metadata, **parts})


def managed(item, manager="kubectl"):
    entry = {"manager": manager, "operation": "Apply", "apiVersion": item["apiVersion"], "time": TIME}
    item["metadata"]["managedFields"] = [
        entry | {"fieldsType": "FieldsV1", "fieldsV1": _fields({part: item[part]})}
        for part in ("spec", "status")
        if part in item
    ]
    return item


def _fields(value):
    if isinstance(value, dict):
        return {f"f:{name}": _fields(part) for name, part in value.items()}
    keys = [(key, item) for key in ("name", "type") for item in value if key in item] if _keyed(value) else []
    return {f"k:{json.dumps({key: item[key]})}": _fields(item) for key, item in keys}


def _keyed(value):
    return isinstance(value, list) and all(isinstance(item, dict) for item in value)


def conditions(*kinds, status="True"):
    return [{"type": kind, "status": status, "lastTransitionTime": TIME} for kind in kinds]


def pod_spec(name, cpu):
    container = deployment(name, 1, cpu, "1Gi")["spec"]["template"]["spec"]["containers"][0] | {
        "image": f"registry.example.com/team/{name}:1.24.3",
        "env": [{"name": f"SETTING_{index}", "value": f"{name}.example.com/{index}"} for index in range(10)],
        "ports": [{"name": "http", "containerPort": 8080, "protocol": "TCP"}],
        "readinessProbe": {"httpGet": {"path": "/ready", "port": 8080}, "periodSeconds": 10},
        "terminationMessagePath": "/dev/termination-log",
        "imagePullPolicy": "IfNotPresent",
    }
    defaults = {"restartPolicy": "Always", "dnsPolicy": "ClusterFirst", "schedulerName": "default-scheduler"}
    return {"containers": [container], "terminationGracePeriodSeconds": 30, "securityContext": {}, **defaults}


def workload(name, namespace, replicas, cpu):
    labels = {"app": name, "team": namespace}
    template = {"metadata": {"labels": labels}, "spec": pod_spec(name, cpu)}
    spec = {"replicas": replicas, "selector": {"matchLabels": labels}, "template": template}
    status = {"replicas": replicas, "readyReplicas": replicas, "conditions": conditions("Available")}
    item = stored("apps/v1", "Deployment", name, namespace, labels, spec=spec, status=status)
    item["metadata"]["annotations"] = {"kubectl.kubernetes.io/last-applied-configuration": json.dumps(spec)}
    return item


def policy(name, namespace, selector):
    spec = {"resourceSelectors": [{"apiVersion": "apps/v1", "kind": "Deployment", **selector}]}
    return stored("smartprop.io/v1alpha1", "SmartPropagationPolicy", name, namespace, spec=spec)


def binding(owner, placement, split):
    name, namespace, uid = (owner["metadata"][key] for key in ("name", "namespace", "uid"))
    spec = {
        "resource": {"apiVersion": "apps/v1", "kind": "Deployment", "name": name, "uid": uid},
        "placement": placement,
        "clusters": [{"name": cluster, "replicas": count} for cluster, count in split.items()],
    }
    reports = [_report(cluster, count) for cluster, count in split.items()]
    status = {"aggregatedStatus": reports, "conditions": conditions("Scheduled", "FullyApplied")}
    kind = "work.karmada.io/v1alpha2", "ResourceBinding"
    item = stored(*kind, f"{name}-deployment", namespace, spec=spec, status=status)
    item["metadata"]["annotations"] = {"policy.karmada.io/applied-placement": json.dumps(placement)}
    return item


def _report(cluster, count):
    status = dict.fromkeys(("replicas", "readyReplicas", "updatedReplicas", "availableReplicas"), count)
    status |= dict.fromkeys(("generation", "observedGeneration", "resourceTemplateGeneration"), 1)
    return {"clusterName": cluster, "applied": True, "health": "Healthy", "status": status}


def cluster(name, nodes):
    resources = [{"name": f"things{index}", "kind": f"Thing{index}"} for index in range(4)]
    served = [{"groupVersion": f"g{n}.k8s.io/v1", "resources": resources} for n in range(24)]
    served += [{"groupVersion": "apps/v1", "resources": [{"name": "deployments", "kind": "Deployment"}]}]
    allocatable = {"cpu": str(32 * nodes), "memory": f"{128 * nodes}Gi", "pods": str(110 * nodes)}
    status = {
        "apiEnablements": served,
        "conditions": conditions("Ready"),
        "nodeSummary": {"totalNum": nodes, "readyNum": nodes},
        "resourceSummary": {"allocatable": allocatable, "allocated": {"cpu": "1", "pods": "1"}},
    }
    return stored("cluster.karmada.io/v1alpha1", "Cluster", name, spec={"syncMode": "Push"}, status=status)


def node(name):
    labels = {f"example.com/label-{index}": "value" for index in range(12)} | {"kubernetes.io/hostname": name}
    amounts = {"cpu": "32", "memory": "128Gi", "pods": "110", "ephemeral-storage": "100Gi"}
    images = [{"names": [f"registry.example.com/app@sha256:{n:064}"], "sizeBytes": n} for n in range(30)]
    health = conditions("MemoryPressure", "DiskPressure", "PIDPressure", status="False") + conditions("Ready")
    status = {"allocatable": amounts, "capacity": amounts, "conditions": health, "images": images}
    return stored("v1", "Node", name, labels=labels, spec={"podCIDR": "10.244.0.0/24"}, status=status)


def pod(name, node_name, app, namespace, cpu):
    spec = pod_spec(app, cpu) | {"nodeName": node_name, "serviceAccountName": "default"}
    spec["tolerations"] = [
        {"key": f"node.kubernetes.io/{key}", "operator": "Exists", "effect": "NoExecute"}
        for key in ("not-ready", "unreachable")
    ]
    sources = [{"serviceAccountToken": {"path": "token"}}, {"configMap": {"name": "kube-root-ca.crt"}}]
    spec["volumes"] = [{"name": f"kube-api-access-{name}", "projected": {"sources": sources}}]
    container = spec["containers"][0]
    running = {key: container[key] for key in ("name", "image", "resources")} | {
        "allocatedResources": container["resources"]["requests"],
        "containerID": f"containerd://{name}{'0' * 48}",
        "imageID": f"registry.example.com/team/{app}@sha256:{'0' * 64}",
        "state": {"running": {"startedAt": TIME}},
    }
    met = conditions("PodReadyToStartContainers", "Initialized", "Ready", "ContainersReady", "PodScheduled")
    status = {"phase": "Running", "conditions": met, "containerStatuses": [running], "podIP": "10.244.0.7"}
    labels = {"app": app, "team": namespace, "pod-template-hash": REVISION}
    item = stored("v1", "Pod", name, namespace, labels, spec=spec, status=status)
    owner = {"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": f"{app}-{REVISION}", "controller": True}
    item["metadata"]["ownerReferences"] = [owner]
    return item
