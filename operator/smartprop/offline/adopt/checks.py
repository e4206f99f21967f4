"""Whether our policy would win an object, and leave it exactly as it runs."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from smartprop.api.names import is_companion_name, is_fleet_companion_name
from smartprop.api.policy import KIND, Policy
from smartprop.api.propagation import Propagation
from smartprop.api.schema import Json
from smartprop.api.spec.selectors import ResourceSelector, may_match
from smartprop.cluster.snapshot import Snapshot
from smartprop.planner.findings import show_split
from smartprop.planner.observe.owners.ownership import settle_ownership
from smartprop.planner.observe.workloads import WorkloadInfo, gather_workloads
from smartprop.planner.output.rivals import Rivals
from smartprop.scheduling.model.division import counts_under
from smartprop.workloads.binding import Binding
from smartprop.workloads.workload import Ref

NO_STANDBY = "it has no standby policy yet. See its smart policy's status, and run smartprop doctor"


@dataclass(frozen=True)
class Candidate:
    ref: Ref
    selector: Json
    holder: str
    # What the check was made on. An object without pods has neither.
    uid: str = ""
    generation: int = 0
    # What keeps it where it is, and whether that is nothing to mend.
    obstacle: str = ""
    expected: bool = False
    # For an object without pods, the selectors of which one must pick it. Only its labels can tell.
    picked_by: tuple[ResourceSelector, ...] = ()


class Adoption:
    def __init__(self, snapshot: Snapshot, namespace: str, *, duplicated: bool) -> None:
        self._snapshot, self._namespace, self._duplicated = snapshot, namespace, duplicated
        self._ownership, self._rivals = (
            settle_ownership(snapshot),
            Rivals.among(snapshot.propagations.values()),
        )
        self.policies = [each for each in self._ownership.valid_in(namespace) if not each.spec.hands_off]

    def candidates(self) -> list[Candidate]:
        """Objects go first, so that no pod can move to a cluster that lacks them."""
        return [*self._objects(), *self._workloads()]

    def _workloads(self) -> Iterator[Candidate]:
        winners = self._ownership.winners
        for info in gather_workloads(self._snapshot, winners):
            workload, policy = info.workload, winners.get(info.ref)
            if workload.namespace != self._namespace or not (policy and info.holder) or policy.spec.hands_off:
                continue
            found = Candidate(info.ref, workload.selector, info.holder, workload.uid, workload.generation)
            if workload.runs_to_completion:
                yield replace(found, obstacle="it runs once, and ends where it is", expected=True)
            else:
                yield replace(found, obstacle=self._workload_obstacle(info, policy))

    def _workload_obstacle(self, info: WorkloadInfo, policy: Policy) -> str:
        standby, workload = info.generated, info.workload
        if info.duplicated and not self._duplicated:
            pods = sum(info.dispatched.values())
            loss = f"{pods} pods run, and dividing it leaves {workload.replicas}"
            return f"it is Duplicated: {loss}. See --duplicated"
        if not standby and (info.duplicated or not info.dispatched):
            standby = self._intake_of(policy)
        if not standby or standby.deleted_at:
            return NO_STANDBY
        if not (standby.is_intake or info.duplicated):
            kept = counts_under(standby.division, workload.replicas, workload.uid)
            same = kept.keys() == info.dispatched.keys() if workload.indivisible else kept == info.dispatched
            if not same or standby.suspended != policy.spec.holds_all:
                running = show_split(info.dispatched) or "nothing"
                return f"its standby policy has {show_split(kept)}, and {running} runs"
        return self._loss(standby, workload.selector) or (
            _difference(info.binding, policy) if info.binding else ""
        )

    def _objects(self) -> Iterator[Candidate]:
        for ref, binding in sorted(self._snapshot.bindings.items()):
            if ref.namespace != self._namespace or self._snapshot.adapters.of_selector(binding.selector):
                continue
            # A cluster-scoped policy gives way to a namespaced one, and to nothing else.
            ours = is_fleet_companion_name(binding.claimed_by)
            heirs = [
                each
                for each in sorted(self.policies, key=lambda each: -each.claim_priority)
                if may_match(each.spec.selectors, binding.selector) and not (ours and each.kind != KIND)
            ]
            if heirs and (holder := _holder_of(binding)):
                selectors = (*each.spec.resource_selectors for each in heirs)
                picking = tuple(each for each in selectors if each.kind == binding.kind)
                obstacle = self._object_obstacle(binding, heirs)
                yield Candidate(ref, binding.selector, holder, obstacle=obstacle, picked_by=picking)

    def _object_obstacle(self, binding: Binding, heirs: list[Policy]) -> str:
        """Its labels decide which of them gets it, so each must keep it as it is."""
        for policy in heirs:
            companion = self._snapshot.propagations.get(policy.companion_key)
            if not (companion and companion.ours and may_match(companion.selectors, binding.selector)):
                return NO_STANDBY
            if lost := sorted(set(binding.clusters) - set(companion.cluster_names)):
                return f"it would be deleted from {', '.join(lost)}. Widen the placement of {policy.title}"
            beaten = self._loss(companion, binding.selector) if policy is heirs[0] else ""
            if obstacle := beaten or _difference(binding, policy):
                return obstacle
        return ""

    def _intake_of(self, policy: Policy) -> Propagation | None:
        intakes = (
            each for each in self._snapshot.propagations.values() if each.is_intake and not each.deleted_at
        )
        return next((each for each in intakes if (each.namespace, each.owner) == policy.key), None)

    def _loss(self, standby: Propagation, selector: Json) -> str:
        needed = self._rivals.outranking(self._namespace, [selector], standby.priority)
        if needed == standby.priority:
            return ""
        return f"another PropagationPolicy would get it. Give the smart policy a priority of {needed}"


def _holder_of(binding: Binding) -> str:
    if binding.claimed_by:
        own = is_companion_name(binding.claimed_by) and not is_fleet_companion_name(binding.claimed_by)
        return "" if own else f"PropagationPolicy {binding.claimed_by}"
    name = binding.claimed_by_cluster_policy
    return f"ClusterPropagationPolicy {name}" if name else ""


def _difference(binding: Binding, policy: Policy) -> str:
    """What the holder does for it, and our policy would stop doing."""
    spec = policy.spec
    if binding.evictions:
        return "Karmada is evicting it from a cluster. Let that finish"
    if binding.propagate_deps and not spec.propagate_deps:
        return "what it depends on would be deleted from the members. Set propagateDeps in the smart policy"
    if not spec.holds_all and (binding.suspended or set(binding.held) - spec.held_clusters):
        return "its suspension would be lifted. Copy spec.suspension to the smart policy"
    return ""
