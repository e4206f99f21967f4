"""What becomes of a workload's generated policy when its smart policy goes, or stops selecting it.

Karmada gives a workload whose policy is deleted to any other that matches, which may move every pod. So
a generated policy has no ownerReference, and waits for a successor before it is removed.
"""

from collections.abc import Container, Iterable, Iterator

from smartprop.api.policy import Policy, Spec
from smartprop.api.propagation import TOLERATE_ALL, Propagation
from smartprop.api.spec.placement import Placement
from smartprop.api.spec.selectors import may_match
from smartprop.cluster.snapshot import Key
from smartprop.planner.constrain.decision import Decision
from smartprop.planner.observe.cycle import Cycle
from smartprop.planner.observe.owners.ownership import Ownership
from smartprop.planner.observe.workloads import WorkloadInfo
from smartprop.planner.output import render
from smartprop.planner.output.writes import Write
from smartprop.planner.timing import Since
from smartprop.workloads.workload import Ref


def workload_of(generated: Propagation) -> Ref | None:
    """None unless it is a workload's own policy. Another may only look like ours."""
    ref = generated.workload_selector and Ref.of(generated.namespace, generated.workload_selector)
    return ref if ref and ref.generated_key == generated.key else None


def caretakers(ownership: Ownership, omitted: Container[Ref]) -> dict[Ref, Policy]:
    """Policies that end a move, where no smart policy is left to do it."""
    return {
        ref: _caretaker(generated)
        for generated in ownership.catalog.propagations.where(_is_moving).values()
        if (ref := workload_of(generated)) and ref in ownership.catalog.workloads
        if ref not in ownership.contests and ref not in omitted
    }


def _is_moving(generated: Propagation) -> bool:
    return bool(generated.owner and generated.in_transit and generated.record)


def _caretaker(generated: Propagation) -> Policy:
    """A suspended policy writes only what it takes to land a move."""
    placement = Placement.model_validate({"clusterTolerations": TOLERATE_ALL})
    own = {"resourceSelectors": generated.selectors, "placement": placement, "suspend": True}
    spec = Spec.model_validate(render.passed_on_by(generated) | own)
    return Policy(name=generated.owner, namespace=generated.namespace, spec=spec)


def unused_policies(earlier: Iterable[Key], cycle: Cycle) -> list[Key]:
    """The generated policies whose workload no smart policy selects."""
    infos, propagations = cycle.history.infos, cycle.catalog.propagations
    due = {*earlier, *propagations.changed, *(info.workload.generated_key for info in infos.versions())}
    generated, in_use = propagations.where(workload_of), infos.by(_key_in_use)
    return sorted(key for key in due if key in generated and key not in in_use)


def removals(
    unused: list[Key], ownership: Ownership, earlier: Since[Key], cycle: Cycle
) -> tuple[list[Write], Since[Key]]:
    """Deletes the generated policies that nothing needs, and times those that wait for a successor."""
    writes, waiting = [], {}
    for key in unused:
        generated = cycle.snapshot.propagations[key]
        ref, owner = workload_of(generated), (generated.namespace, generated.owner)
        if ref is None or ref in ownership.winners or ref in cycle.omitted or generated.deleted_at:
            continue
        unwanted = generated.owner and not _is_wanted(generated, ref, ownership, cycle)
        if unwanted and _protects_something(generated, ref, cycle):
            waiting[key] = earlier.get(key, cycle.now)
            # What an invalid policy selects is unknown, so it may be the successor.
            overdue = cycle.now - waiting[key] >= cycle.settings.handover_seconds
            unwanted = overdue and ref.namespace not in ownership.with_invalid
        if unwanted or _outlives_its_job(generated, ref, cycle):
            writes.append(Write(key, owner if unwanted else None, None, generated, ref))
    return writes, waiting


def _key_in_use(info: WorkloadInfo) -> list[Key]:
    return [info.workload.generated_key] if info.selected else []


def _is_wanted(generated: Propagation, ref: Ref, ownership: Ownership, cycle: Cycle) -> bool:
    if ownership.leaves_alone((generated.namespace, generated.owner)):
        return True
    may_return = ref not in cycle.snapshot.workloads and _must_stay(generated, ref, cycle)
    selectors = (*policy.spec.selectors for policy in ownership.valid_in(ref.namespace))
    return may_return and may_match(selectors, generated.selectors[0])


def _must_stay(generated: Propagation, ref: Ref, cycle: Cycle) -> bool:
    """A workload that is created again must find its volumes, and one that is still going keeps its pods."""
    return ref in cycle.snapshot.bindings or not generated.record or generated.record.stateful


def _protects_something(generated: Propagation, ref: Ref, cycle: Cycle) -> bool:
    if workload := cycle.snapshot.workloads.get(ref):
        return bool(generated.weights) and not workload.holder
    return _must_stay(generated, ref, cycle)


def _outlives_its_job(generated: Propagation, ref: Ref, cycle: Cycle) -> bool:
    """The API's default for deleting a Job leaves its policy behind, to capture the next of that name."""
    written_by_operator = bool(generated.record and generated.record.uid)
    snapshot, (selector,) = cycle.snapshot, generated.selectors
    adapter, unread = (
        snapshot.adapters.of_selector(selector),
        (selector["apiVersion"], selector["kind"]) in snapshot.unread,
    )
    gone = adapter is not None and adapter.runs_to_completion and not unread and ref not in snapshot.workloads
    return gone and written_by_operator and not generated.owners


def reassignments(active: list[Decision], written: Container[Key], cycle: Cycle) -> Iterator[Write]:
    """Even a policy that is frozen gets its new owner's name, and loses any ownerReference."""
    propagations = cycle.catalog.propagations
    owners = {key: each.owner for key, each in propagations.where(_is_collectable).items()}
    owners |= {each.workload.generated_key: each.policy.name for each in active if has_new_owner(each)}
    for key, owner in sorted(owners.items()):
        if key not in written and not propagations[key].deleted_at:
            yield Write(key, None, render.reassigned(propagations[key], owner), propagations[key])


def has_new_owner(decision: Decision) -> bool:
    generated, policy = decision.info.generated, decision.policy
    return (
        generated is not None and generated.owner not in ("", policy.name) and policy.spec.mode == "Enforce"
    )


def _is_collectable(generated: Propagation) -> bool:
    return generated.collectable
