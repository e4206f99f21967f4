"""How many replicas an object has, and what each asks for."""

import re

from ..objects import CUSTOMIZATION
from .clusters import pod_requests, quantities
from .store import without_empty

_BUILT_IN = {
    **dict.fromkeys(("Deployment", "StatefulSet", "ReplicaSet", "CloneSet"), "replicas"),
    "Job": "parallelism",
}


class Interpreter:
    """Runs no Lua. A customization's count is the first field of the spec that its script names."""

    def __init__(self, store):
        self._counted, self._revised = dict(_BUILT_IN), set(_BUILT_IN)
        for spec in (each["spec"] for each in store.all(*CUSTOMIZATION)):
            hooks, kind = spec["customizations"], spec["target"]["kind"]
            if "replicaResource" in hooks:
                self._counted[kind] = re.search(r"\.spec\.(\w+)", hooks["replicaResource"]["luaScript"])[1]
            if "replicaRevision" in hooks:
                self._revised.add(kind)

    def counts(self, obj):
        """The binding's fields. Empty requirements still mark a workload."""
        if obj["kind"] not in self._counted:
            return {}
        spec = obj["spec"]
        replicas = spec.get(self._counted[obj["kind"]], 1)
        pod = spec["template"]["spec"] if "template" in spec else {"containers": [spec]}
        return {
            "replicas": min(replicas, spec.get("completions", replicas)),
            "replicaRequirements": _asked(pod),
        }

    def revised_field(self, obj):
        return self._counted[obj["kind"]] if obj["kind"] in self._revised else None


def _asked(pod):
    affinity = pod.get("affinity", {}).get("nodeAffinity", {})
    claim = {
        "nodeSelector": pod.get("nodeSelector"),
        "tolerations": pod.get("tolerations"),
        "hardNodeAffinity": affinity.get("requiredDuringSchedulingIgnoredDuringExecution"),
    }
    return without_empty(
        {"resourceRequest": quantities(pod_requests(pod)), "nodeClaim": without_empty(claim)}
    )
