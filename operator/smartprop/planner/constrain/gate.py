"""The one place that says whether a workload may change, and why not."""

from typing import NamedTuple

from smartprop.api.policy import Policy
from smartprop.api.propagation import Division
from smartprop.api.record import Split
from smartprop.api.schema import MAX_REPLICAS
from smartprop.planner.findings import Finding, Reason, about
from smartprop.planner.observe.cycle import Cycle
from smartprop.planner.observe.owners.delegates import is_reserved
from smartprop.planner.observe.workloads import WorkloadInfo
from smartprop.workloads.workload import Workload


class Objection(NamedTuple):
    """A reason to leave a workload's split as it is."""

    finding: Finding | None = None
    # Its generated policy may not be written at all.
    untouchable: bool = False
    # For the status, where our weights say nothing of what runs.
    split: Split | None = None
    unplaced: int = 0


class Permission(NamedTuple):
    objections: tuple[Objection, ...] = ()
    # Its policy only recommends. It is planned as if it were ours, and nothing is written.
    advisory: bool = False
    # The control plane does not take its writes.
    refused: bool = False

    @property
    def frozen(self) -> bool:
        return bool(self.objections)

    @property
    def untouchable(self) -> bool:
        return any(objection.untouchable for objection in self.objections)

    @property
    def enforced(self) -> bool:
        """We decide its split, and try to write it."""
        return not (self.objections or self.advisory)

    @property
    def takes_effect(self) -> bool:
        return self.enforced and not self.refused


def permit(policy: Policy, info: WorkloadInfo, cycle: Cycle) -> Permission:
    advisory = policy.spec.mode == "Recommend"
    barred = _name_in_use(info, cycle) or _beyond_us(policy, info, cycle)
    objections = (
        barred,
        None if advisory else _other_holder(info, quietly=bool(barred)),
        _overridden_count(info),
        _suspended(policy, info),
        _lost_with_clusters(policy, info, cycle),
    )
    return Permission(tuple(filter(None, objections)), advisory, is_refused(policy, info, cycle))


def is_refused(policy: Policy, info: WorkloadInfo, cycle: Cycle) -> bool:
    write_errors = cycle.snapshot.write_errors
    return bool(write_errors) and (
        info.workload.generated_key in write_errors or policy.companion_key in write_errors
    )


def is_movable(workload: Workload, policy: Policy) -> bool:
    return not workload.runs_to_completion and (not workload.stateful or policy.spec.stateful.move)


def is_in_force(info: WorkloadInfo, permission: Permission) -> bool:
    binding = info.binding
    if not binding or binding.in_placeholder or not info.settled or not binding.dispatched:
        return False
    # A hold that outlasts its step is about to be lifted.
    if (info.held or info.copied) and not info.record.step:
        return False
    if permission.advisory or not (info.generated and info.ours_stand):
        return permission.advisory
    return binding.division == (info.generated.division if info.in_transit else Division(info.weights))


def _name_in_use(info: WorkloadInfo, cycle: Cycle) -> Objection | None:
    existing = cycle.snapshot.propagations.get(info.workload.generated_key)
    if existing and not existing.ours:
        message = (
            f"needs the name of PropagationPolicy {existing.name}, which is not smartprop's. Rename that."
        )
        return Objection(about(info.ref, Reason.NameTaken, message), untouchable=True)
    if existing and existing.record is None:
        message = "was last planned by a later smartprop. Upgrade this one."
        return Objection(about(info.ref, Reason.NewerFormat, message), untouchable=True)
    return None


def _beyond_us(policy: Policy, info: WorkloadInfo, cycle: Cycle) -> Objection | None:
    ref, workload = info.ref, info.workload
    if is_reserved(ref.namespace):
        return Objection(untouchable=True, split={}, unplaced=workload.replicas)
    # A manifest that is not applied has no binding to wait for.
    if workload.uid and not workload.is_counted and policy.spec.mode == "Enforce":
        finding = about(ref, Reason.WaitingForKarmada, "waits for Karmada to count its replicas.")
        return Objection(finding, untouchable=True)
    if workload.replicas > MAX_REPLICAS:
        message = (
            f"asks for {workload.replicas:,} replicas, and the limit is {MAX_REPLICAS:,}: Karmada's "
            "scheduler would do nothing else while it divided them. Lower the count."
        )
        unplaced = 0 if info.counts else workload.replicas
        return Objection(about(ref, Reason.TooManyReplicas, message), untouchable=True, unplaced=unplaced)
    if info.duplicated and not workload.runs_to_completion and not policy.spec.adopt_duplicated:
        finding = about(ref, Reason.DuplicatedWorkload, _why_duplicated(info))
        return Objection(finding, untouchable=True, split=info.dispatched)
    if info.indivisible and info.ours_stand and len(info.weights) > 1:
        message = "keeps its split, but Karmada can no longer divide its kind. Restore the interpreter."
        return Objection(about(ref, Reason.KindUnreadable, message), untouchable=True)
    if workload.deleted_at or (info.generated and info.generated.deleted_at):
        finding = about(ref, Reason.WaitingForKarmada, "or its generated policy is being deleted.")
        return Objection(finding, untouchable=True)
    return None


def _other_holder(info: WorkloadInfo, *, quietly: bool) -> Objection | None:
    if not info.holder:
        return None
    if info.workload.runs_to_completion:
        message = (
            f"was dispatched by {info.holder}, past the queue. Narrow its selectors for the Jobs to come."
        )
    elif quietly:
        return Objection()
    else:
        message = (
            f"is held by {info.holder}, and Karmada's first claim stands. Run smartprop adopt "
            f"{info.ref.namespace}, or delete that policy, and smartprop takes over at the current split."
        )
    return Objection(about(info.ref, Reason.HeldByOtherPolicy, message))


def _overridden_count(info: WorkloadInfo) -> Objection | None:
    cause = info.count_override
    if not cause or not info.weights or info.indivisible:
        return None
    message = f"keeps its split, because {cause} sets its replicas in the members. Remove that to resume."
    return Objection(about(info.ref, Reason.ReplicasOverridden, message, ("Degraded",)))


def _suspended(policy: Policy, info: WorkloadInfo) -> Objection | None:
    if not (policy.spec.suspend or policy.spec.holds_all):
        return None
    if info.weights or not info.workload.replicas:
        return Objection()
    field = "suspend" if policy.spec.suspend else "suspension.dispatching"
    return Objection(about(info.ref, Reason.Suspended, f"is not placed while spec.{field} is true."))


def _lost_with_clusters(policy: Policy, info: WorkloadInfo, cycle: Cycle) -> Objection | None:
    if info.workload.runs_to_completion:
        return None
    if stricken := stricken_clusters(info, cycle):
        message = (
            f"stays as it is: most clusters failed at once ({', '.join(stricken)}), so they may only be cut "
            "off from Karmada. Restore the connection, or unjoin those that are gone."
        )
        vanished = any(name not in cycle.snapshot.clusters for name in stricken)
        return Objection(about(info.ref, Reason.MostClustersLost, message), untouchable=vanished)
    gone = info.weights and not info.counts and info.workload.replicas and not info.indivisible
    if gone and not is_movable(info.workload, policy):
        return Objection(stays_behind(info.workload, ", ".join(info.weights), "has left"), untouchable=True)
    return None


def stricken_clusters(info: WorkloadInfo, cycle: Cycle) -> list[str]:
    return sorted(cycle.lost_together & {*info.counts, *info.dispatched})


def belongings(workload: Workload) -> str:
    return "state" if workload.indivisible else "volumes"


def stays_behind(workload: Workload, cluster: str, state: str) -> Finding:
    message = (
        f"stays with its {belongings(workload)} in {cluster}, which {state} and may still be running it. "
        "Restore the cluster, or set spec.stateful.move to start it elsewhere."
    )
    return about(workload.ref, Reason.ClusterLost, message)


def _why_duplicated(info: WorkloadInfo) -> str:
    workload, pods = info.workload, sum(info.dispatched.values())
    if workload.indivisible:
        return (
            f"is Duplicated: it runs in {len(info.dispatched)} clusters, and would be left in one. "
            "To keep all, select it with a PropagationPolicy instead. To keep one, set spec.adoptDuplicated."
        )
    release = f"delete {info.holder} or run smartprop adopt --duplicated, then " if info.holder else ""
    return (
        f"is Duplicated: {pods} pods run, and dividing it leaves {workload.replicas}. "
        f"To keep all, {release}scale it to {pods}. To accept the loss, set spec.adoptDuplicated."
    )
