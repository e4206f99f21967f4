"""What to do about a member's words, and whether another cluster could do better."""

import re
from enum import Enum, auto
from functools import lru_cache
from typing import NamedTuple

from smartprop.planner.findings import Reason


class Blame(Enum):
    # It would be the same in any cluster.
    WORKLOAD = auto()
    # It says nothing of other clusters, however many have it.
    MEMBER = auto()
    UNKNOWN = auto()


class Remedy(NamedTuple):
    fix: str
    blame: Blame = Blame.UNKNOWN


def _propagate(what: str) -> Remedy:
    fix = f"Create the {what} on Karmada, and add it to spec.resourceSelectors or set spec.propagateDeps"
    return Remedy(fix, Blame.WORKLOAD)


# The first that matches. They are the words of Kubernetes 1.34 and Karmada 1.18.
_KNOWN = {
    r"conflict-resolution strategy": Remedy(
        "Set spec.conflictResolution to Overwrite for Karmada to take it over, or delete it in the member"
    ),
    r'serviceaccount "[^"]*" not found': _propagate("ServiceAccount"),
    r'configmap "[^"]*" not found': _propagate("ConfigMap"),
    r'secret "[^"]*" not found': _propagate("Secret"),
    r'persistentvolumeclaim "[^"]*" not found': _propagate("PersistentVolumeClaim"),
    r"couldn't find key": Remedy("Add the key, or correct the pod template", Blame.WORKLOAD),
    r"no PriorityClass with name": Remedy(
        "Create the PriorityClass in the members, or correct priorityClassName"
    ),
    r'namespaces "[^"]*" not found': Remedy(
        "Create the namespace in the member, or let Karmada propagate it"
    ),
    r"exceeded quota": Remedy("Raise the ResourceQuota in the member", Blame.MEMBER),
    r"failed calling webhook": Remedy("Restore the webhook in the member, or remove it", Blame.MEMBER),
    r"violates PodSecurity": Remedy("Set the pod's securityContext, or relax the namespace's level"),
    r"denied (the )?request": Remedy("Change the workload to pass that rule, or exempt it in the member"),
    r'User "[^"]*" cannot': Remedy("Grant that right in the member", Blame.MEMBER),
    r"field is immutable|updates to statefulset spec": Remedy(
        "Undo the change, or delete the member's copy for Karmada to create it again"
    ),
    r"unbound immediate PersistentVolumeClaims|available persistent volumes": Remedy(
        "Provide a volume or its StorageClass in the member, or correct storageClassName", Blame.MEMBER
    ),
    r"^InvalidImageName|^cannot pull .*(not found|manifest unknown)": Remedy(
        "Correct the image, or push it", Blame.WORKLOAD
    ),
    r"^cannot pull .*(denied|[Uu]nauthorized|Forbidden)": Remedy(
        "Correct the image, or add imagePullSecrets and propagate that Secret"
    ),
    r"^cannot pull": Remedy("Check the image, and that the member reaches its registry"),
    r"keeps exiting \(OOMKilled": Remedy("Raise the container's memory limit", Blame.WORKLOAD),
    # The codes of SIGKILL and SIGTERM.
    r"keeps exiting \(Error, code (137|143)\)": Remedy(
        "Something kills it, most often a liveness or startup probe: read the pod's events in the member"
    ),
    r"keeps exiting \(Completed": Remedy(
        "Keep its program running, or make it a Job. If a probe stops it, the pod's events say so"
    ),
    r"^starting for": Remedy(
        "An image, an init container or the network may hold them up: describe the pods in the member",
        Blame.MEMBER,
    ),
    r"^not ready for": Remedy(
        "Most often a readiness probe fails: describe the pods in the member", Blame.MEMBER
    ),
    r"keeps exiting": Remedy("Read its log in the member, with kubectl logs --previous"),
}
_OTHERWISE = {
    Reason.ApplyFailed: Remedy("Correct that, and Karmada tries again"),
    Reason.PodsRefused: Remedy("Correct that, and the member tries again"),
    Reason.Unschedulable: Remedy("Correct the pod's rules, or add nodes that pass them", Blame.MEMBER),
    Reason.PodsFailing: Remedy("Describe the pods in the member"),
}


@lru_cache(maxsize=1024)
def remedy_for(reason: Reason, words: str) -> Remedy:
    known = (remedy for pattern, remedy in _KNOWN.items() if re.search(pattern, words))
    return next(known, _OTHERWISE[reason])
