"""A plan to print instead of to carry out: trained on the spot, released whole, tied to no operator."""

from collections import Counter
from dataclasses import dataclass, field, replace

from smartprop.api.policy import Policy, Rebalance, Spec, source_of
from smartprop.api.propagation import MANAGED_LABEL, static_weights
from smartprop.api.record import Split
from smartprop.api.schema import Json, pruned
from smartprop.api.spec.selectors import ResourceSelector
from smartprop.cluster.snapshot import Key, Snapshot
from smartprop.offline.dry_run import complete_writes, dry_run, plainly
from smartprop.offline.what_if import WhatIf, suppose
from smartprop.planner.constrain.decision import Decision
from smartprop.planner.disruption.reasons.overflow import without_overflow
from smartprop.planner.findings import Reason, sentences
from smartprop.planner.observe.cycle import Cycle, Settings
from smartprop.planner.output.render import asked_suspension
from smartprop.planner.output.writes import Write
from smartprop.planner.plan import Plan, plan
from smartprop.scheduling.burst import Progress, unreported
from smartprop.scheduling.model.kube_scheduler import bind
from smartprop.workloads.workload import Ref, Workload


@dataclass(frozen=True)
class Preview:
    plan: Plan
    # Both in the order to apply them.
    decisions: list[Decision]
    policies: list[Json]
    notes: list[str]
    # Workloads were asked for, and none of them exists.
    in_vain: bool
    # The splits before a supposed event.
    before: dict[Ref, Split] = field(default_factory=dict)

    @property
    def clusters(self) -> list[str]:
        return sorted(self.plan.cycle.snapshot.clusters)

    @property
    def fits(self) -> bool:
        return not any(decision.unplaced for decision in self.decisions)


def default_policies(workloads: list[Workload], *, rebalance: bool = False) -> list[Policy]:
    """One for each workload, under a name that no real policy can have."""
    return [
        Policy(
            name=f"default for {item.ref}",
            namespace=item.namespace,
            spec=Spec(
                resource_selectors=[ResourceSelector.model_validate(item.selector)],
                rebalance=Rebalance(enabled=rebalance),
            ),
        )
        for item in workloads
    ]


def preview(
    snapshot: Snapshot,
    asked: set[Key],
    max_data_age: float = Settings.max_data_age,
    what_if: WhatIf | None = None,
    progress: Progress = unreported,
) -> Preview:
    snapshot.including(
        _enforced(policy) for key in asked if isinstance(policy := snapshot.policies[key], Policy)
    )
    result = dry_run(snapshot, max_data_age, foresight=True, progress=progress)
    if not what_if:
        return _shown(result, asked)
    before = {decision.ref: decision.info.counts or dict(+decision.split) for decision in result.decisions}
    after = plan(suppose(what_if, result), result.cycle.table, result.cycle.settings)
    decisions = [
        _out_of_overflow(_with_stranded(each, what_if.lost), after.cycle) for each in after.decisions
    ]
    moved = [plainly(each, each.split) for each in decisions if each.record.shrunk]
    after = replace(after, active=decisions, writes=[*after.writes, *moved])
    scaled = {decision.policy.source_key for decision in after.decisions if decision.ref in what_if.replicas}
    return replace(_shown(after, asked | scaled), before=before)


def _out_of_overflow(decision: Decision, cycle: Cycle) -> Decision:
    """Where the moves that follow a scale-down end."""
    while decision.record.shrunk and (target := without_overflow(decision, cycle)):
        replica, arriving = (
            cycle.requirements(decision.info),
            cycle.layout.per_cluster(target - decision.split),
        )
        cycle.free.take(decision.ref, replica, bind(cycle.nodes, replica, arriving))
        decision = replace(decision, split=target)
    return decision


def _with_stranded(decision: Decision, lost: frozenset[str]) -> Decision:
    """A status hopes that replicas which may not move still run. Here their cluster is known to be gone."""
    counted = frozenset() if decision.info.holder else decision.lost
    # Between its runs, a CronJob has a home and no count.
    split = (
        decision.split if decision.workload.runs_to_completion else Counter(decision.home or decision.split)
    )
    return replace(decision, unplaced=decision.unplaced + sum(split[name] for name in lost - counted))


def _shown(result: Plan, asked: set[Key]) -> Preview:
    findings = [finding for key in sorted(asked) for finding in result.findings.get(key, ())]
    decisions = [decision for decision in result.decisions if decision.policy.source_key in asked]
    return Preview(
        plan=result,
        decisions=decisions,
        in_vain=not decisions and any(item.reason == Reason.WorkloadNotFound for item in findings),
        policies=[
            body
            for write in complete_writes(result)
            if write.owner and source_of(write.owner) in asked and (body := _standalone(write, result))
        ],
        notes=sentences(item for item in findings if item.reason != Reason.WaitingForKarmada),
    )


def _enforced(policy: Policy) -> Policy:
    return policy.changed(spec=policy.spec.changed(mode="Enforce", suspend=False))


def _standalone(write: Write, result: Plan) -> Json | None:
    """With no suspension that only the operator would lift. A withdrawn policy is nothing but one."""
    if not write.body or (write.ref and not static_weights(write.body["spec"]["placement"])):
        return None
    metadata = pruned({"name": write.key[1], "namespace": write.key[0], "labels": MANAGED_LABEL})
    spec = {field: value for field, value in write.body["spec"].items() if field != "suspension"}
    owner = result.cycle.snapshot.policies.get(source_of(write.owner or write.key))
    spec |= asked_suspension(owner) if isinstance(owner, Policy) else {}
    return write.body | {"metadata": metadata, "spec": spec}
