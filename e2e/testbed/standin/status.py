"""Members' status, gathered on the binding and summed on the template."""

from .copies import TEMPLATE_GENERATION
from .store import with_condition, without_empty

COUNTS = {
    "Deployment": (
        "replicas",
        "updatedReplicas",
        "readyReplicas",
        "availableReplicas",
        "unavailableReplicas",
    ),
    "StatefulSet": ("replicas", "updatedReplicas", "readyReplicas", "availableReplicas", "currentReplicas"),
}
BUDGET_FIELDS = "disruptionsAllowed", "expectedPods", "desiredHealthy", "currentHealthy"
JOB_FIELDS = "active", "succeeded", "failed", "conditions", "startTime", "completionTime"


def item(cluster, live, error):
    """One entry of aggregatedStatus. `live` is the member's copy, or None before it is sent."""
    if error:
        return {"clusterName": cluster, "appliedMessage": error, "health": "Unknown"}
    if live is None:
        return {"clusterName": cluster, "health": "Unknown"}
    health = "Healthy" if _is_healthy(live) else "Unhealthy"
    return without_empty(
        {"clusterName": cluster, "applied": True, "health": health, "status": _reflected(live)}
    )


def _reflected(live):
    kind, status = live["kind"], live.get("status", {})
    if kind == "Job":
        return without_empty({field: status.get(field) for field in JOB_FIELDS})
    if kind == "PodDisruptionBudget":
        return {field: status.get(field, 0) for field in BUDGET_FIELDS}
    if kind not in COUNTS:
        return status if "." in live["apiVersion"] or kind in ("CronJob", "Pod", "ReplicaSet") else None
    fields = {field: status.get(field) for field in COUNTS[kind]}
    fields["generation"] = live["metadata"]["generation"]
    fields["resourceTemplateGeneration"] = int(live["metadata"]["annotations"][TEMPLATE_GENERATION])
    if kind == "Deployment":
        return without_empty(fields | {"observedGeneration": status.get("observedGeneration")})
    return {"replicas": 0, "availableReplicas": 0} | without_empty(fields)


def _is_healthy(live):
    if live["kind"] not in COUNTS:
        return True
    status = live.get("status", {})
    current = status.get("observedGeneration") == live["metadata"]["generation"]
    return (
        current
        and status.get("availableReplicas", 0) >= status.get("updatedReplicas", 0) >= live["spec"]["replicas"]
    )


def report_on_binding(store, binding, items):
    if not items:
        store.update_status(binding, aggregatedStatus=None)
        return
    if all(entry.get("applied") for entry in items):
        verdict = True, "FullyAppliedSuccess", "All works have been successfully applied"
    else:
        verdict = (
            False,
            "FullyAppliedFailed",
            "Failed to apply all works, see status.aggregatedStatus for details",
        )
    store.update_status(
        binding, aggregatedStatus=items, conditions=with_condition(binding, "FullyApplied", *verdict)
    )


def report_on_template(store, template, items):
    if template["kind"] not in COUNTS:
        return
    parts = [entry.get("status", {}) for entry in items]
    wanted = {field: sum(part.get(field, 0) for part in parts) for field in COUNTS[template["kind"]]}
    generation = template["metadata"]["generation"]
    if all(_is_current(part, generation) for part in parts):
        wanted["observedGeneration"] = generation
    if any(template["status"].get(field, 0) != value for field, value in wanted.items()):
        store.update_status(template, **wanted)


def _is_current(part, generation):
    seen = part.get("observedGeneration", 0) >= part.get("generation", 0)
    return seen and part.get("resourceTemplateGeneration", 0) >= generation
