"""Plain PropagationPolicies that take over from the generated ones without restarting a pod.

They have names of their own and no owner, so they outlive smartprop however they are applied. Each waits
behind Karmada's first claim until its generated policy is deleted.
"""

from copy import deepcopy
from dataclasses import dataclass, field

from smartprop.api.policy import Policy, source_of
from smartprop.api.propagation import Propagation
from smartprop.api.schema import Json, pruned
from smartprop.cluster.snapshot import Snapshot
from smartprop.planner.observe.owners.ownership import settle_ownership
from smartprop.planner.observe.workloads import WorkloadInfo, gather_workloads
from smartprop.planner.output.render import asked_suspension, kind_of_policy, withdrawn
from smartprop.planner.output.rivals import Rivals
from smartprop.workloads.workload import Ref


@dataclass
class Export:
    policies: list[Json] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    # Every workload would run and scale without the operator.
    complete: bool = True

    def note(self, ref: Ref, text: str, *, unfinished: bool = False) -> None:
        self.notes.append(f"{ref.namespace}/{ref} {text}.")
        self.complete &= not unfinished


def export(snapshot: Snapshot, namespace: str | None = None) -> Export:
    """Only what goes with a smart policy is replaced. A Job's policy belongs to the Job, and stays."""
    result, rivals = Export(), _rivals(snapshot)
    infos = {item.ref: item for item in gather_workloads(snapshot, ()) if namespace in (None, item.ref[0])}
    owned = [
        item
        for item in snapshot.propagations.values()
        if item.owner and not (item.deleted_at or item.is_placeholder) and namespace in (None, item.namespace)
    ]
    winners = settle_ownership(snapshot).winners
    reserved = {ref: _unplaced(winners[ref], infos[ref], snapshot) for ref in infos.keys() & winners.keys()}
    owned += filter(None, reserved.values())
    for generated in sorted(owned, key=lambda item: (not item.is_companion, item.key)):
        spec = deepcopy(generated.spec)
        if generated.is_companion or _adapt(spec, generated, infos, snapshot, result):
            spec.pop("preemption", None)  # It would take over before the generated policy is deleted.
            # Once the generated policy is gone, the highest priority gets the claim.
            owner = snapshot.policies.get(source_of((generated.namespace, generated.owner)))
            least = owner.spec.priority if isinstance(owner, Policy) else generated.priority
            if priority := rivals.outranking(generated.namespace, generated.selectors, least):
                spec["priority"] = priority
            else:
                spec.pop("priority", None)
            result.policies.append(_plain(generated, spec))
    for ref, info in infos.items():
        if info.record.taken_back and not info.record.ended:
            result.note(ref, "is being taken back. Let the operator send it on", unfinished=True)
    for (_, kind), cause in snapshot.unread.items():
        result.notes.append(f"No {kind} that still waits can be named: {cause}.")
    for ref, policy in winners.items():
        if ref in infos and not reserved[ref] and policy.spec.mode == "Enforce" and _is_unclaimed(infos[ref]):
            result.note(ref, "has not been sent anywhere yet. Wait, or write it a policy", unfinished=True)
    return result


def _unplaced(policy: Policy, info: WorkloadInfo, snapshot: Snapshot) -> Propagation | None:
    """In place of the generated policy of a divisible workload that is reserved, and has never run."""
    if info.generated or info.indivisible or info.dispatched or not info.workload.is_reserved:
        return None
    allowed = [
        name for name, cluster in snapshot.clusters.items() if cluster.is_allowed_by(policy.spec.placement)
    ]
    return Propagation.model_validate(withdrawn(policy, info.workload, allowed)) if allowed else None


def _is_unclaimed(info: WorkloadInfo) -> bool:
    return not (info.generated or info.holder or info.has_finished)


def _exported_name(generated: Propagation) -> str:
    return f"exported-{generated.name.removeprefix('smartprop-')}"


def _plain(generated: Propagation, spec: Json) -> Json:
    return {
        "apiVersion": "policy.karmada.io/v1alpha1",
        "kind": kind_of_policy(generated.key),
        "metadata": pruned({"name": _exported_name(generated), "namespace": generated.namespace}),
        "spec": spec,
    }


def _adapt(
    spec: Json, generated: Propagation, infos: dict[Ref, WorkloadInfo], snapshot: Snapshot, result: Export
) -> bool:
    """Makes a workload's policy fit to stand alone. False if there is nothing to take over."""
    ref = Ref.of(generated.namespace, {"name": ""} | spec["resourceSelectors"][0])
    info = infos.get(ref)
    if info and info.holder:
        result.note(ref, f"is left to {info.holder}, which holds it")
        return False
    if not info and ref not in snapshot.bindings and not generated.weights:
        result.note(ref, "does not exist, and gets no policy")
        return False
    # Volumes do not follow an eviction, so these go on tolerating every taint.
    pinned = not info or info.workload.stateful or info.indivisible
    if not pinned:
        _restore_tolerations(spec, ref, generated, snapshot, result)
    if not generated.weights and not pinned:
        rules = [{"targetCluster": {"clusterNames": [name]}, "weight": 1} for name in generated.cluster_names]
        spec["placement"]["replicaScheduling"]["weightPreference"] = {"staticWeightList": rules}
        result.note(ref, "has no split yet, and gets equal weights whether or not it fits")
    elif hazard := _hazard_of_resuming(ref, generated, snapshot):
        result.note(ref, f"is left as it is: {hazard}", unfinished=True)
        return True
    owner = snapshot.policies.get(source_of((generated.namespace, generated.owner)))
    spec.pop("suspension", None)
    spec |= asked_suspension(owner) if isinstance(owner, Policy) else {}
    return True


def _hazard_of_resuming(ref: Ref, generated: Propagation, snapshot: Snapshot) -> str:
    if generated.in_transit or (generated.record and generated.record.step):
        return "a move is under way. Let the operator finish it, and export again"
    if not generated.weights:
        return "it has no cluster yet, and must not be divided. Name one in its policy, and delete suspension"
    # Karmada lifts a suspension before it reschedules.
    binding = snapshot.bindings.get(ref)
    behind = generated.suspended and binding and not binding.split.keys() <= generated.weights.keys()
    return "Karmada has not applied its split yet. Export again" if behind else ""


def _restore_tolerations(
    spec: Json, ref: Ref, generated: Propagation, snapshot: Snapshot, result: Export
) -> None:
    """From here on Karmada judges taints. Those that would evict pods at once stay tolerated."""
    owner = snapshot.policies.get(source_of((generated.namespace, generated.owner)))
    rules = (owner.spec.placement.cluster_tolerations or []) if isinstance(owner, Policy) else []
    clusters = [snapshot.clusters[name] for name in generated.weights if name in snapshot.clusters]
    evicting = {
        taint.key
        for cluster in clusters
        for taint in cluster.taints
        if taint.effect == "NoExecute"
        and not any(rule.permits(taint) and rule.toleration_seconds is None for rule in rules)
    }
    kept = [{"key": key, "operator": "Exists", "effect": "NoExecute"} for key in sorted(evicting)]
    spec["placement"].pop("clusterTolerations", None)
    # Karmada takes the first toleration that matches a taint, so those without a time limit go first.
    if tolerations := kept + [rule.to_json() for rule in rules]:
        spec["placement"]["clusterTolerations"] = tolerations
    if kept:
        result.note(ref, f"tolerates {', '.join(sorted(evicting))}, which would evict it now")


def _rivals(snapshot: Snapshot) -> Rivals:
    """The policies of an earlier export are none."""
    policies = snapshot.propagations
    earlier = {(item.namespace, _exported_name(item)) for item in policies.values() if item.owner}
    return Rivals.among(item for key, item in policies.items() if key not in earlier)
