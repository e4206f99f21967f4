"""Which of one namespace's policies gets each of its workloads."""

from collections import defaultdict
from collections.abc import Set
from dataclasses import dataclass, field
from itertools import chain, starmap
from operator import is_

from smartprop.api.policy import KIND, Policy
from smartprop.api.selectors import ResourceSelector
from smartprop.cluster.snapshot import Key, Snapshot
from smartprop.planner.findings import Finding, Reason
from smartprop.workloads.indivisible import Indivisible
from smartprop.workloads.workload import Ref, Workload, qualified_kind

MOST_SELECTED = 10_000
_TOO_MANY = Finding(
    Reason.InvalidSpec,
    f"spec.resourceSelectors match more than {MOST_SELECTED} workloads. Divide them among several policies. "
    "The generated policies stay as they are.",
)
# Workloads by label. With no label, all of them.
_Index = dict[tuple[str, str] | None, list[Workload]]


@dataclass
class Selection:
    policies: list[Policy]
    workloads: list[Workload]
    winners: dict[Ref, Policy] = field(default_factory=dict)
    # Policies that select too much. Like invalid ones, they decide nothing and lose nothing.
    refused: set[Key] = field(default_factory=set)
    # The policies that select any workload, whether or not they get it.
    matching: set[Key] = field(default_factory=set)
    findings: list[tuple[Key, Finding]] = field(default_factory=list)
    contested: bool = False

    def stands_for(self, policies: list[Policy], workloads: list[Workload]) -> bool:
        """A contest also depends on the generated policy, so it is settled again each time."""
        same_size = (len(policies), len(workloads)) == (len(self.policies), len(self.workloads))
        pairs = chain(zip(policies, self.policies, strict=True), zip(workloads, self.workloads, strict=True))
        return same_size and not self.contested and all(starmap(is_, pairs))


def select(policies: list[Policy], workloads: list[Workload], snapshot: Snapshot) -> Selection:
    selection, index = Selection(policies, workloads), _by_label(workloads)
    contenders: dict[Ref, list[Policy]] = defaultdict(list)
    for policy in policies:
        refs = _selected(policy, index, snapshot)
        selection.matching |= {policy.source_key} if refs else set()
        if len(refs) > MOST_SELECTED and _unfinished(refs, snapshot) > MOST_SELECTED:
            selection.findings.append((policy.key, _TOO_MANY))
            selection.refused.add(policy.key)
            continue
        if policy.kind == KIND:
            selection.findings += [(policy.key, each) for each in missing(policy, refs, snapshot)]
        for ref in refs:
            contenders[ref].append(policy)
    for ref, rivals in sorted(contenders.items()):
        if all(each.kind != KIND for each in rivals) and _is_kept_by_invalid(ref, selection, snapshot):
            selection.contested = True
            continue
        selection.winners[ref], *losers = _ranked(rivals, ref, snapshot)
        selection.findings += [(loser.key, _conflict(ref, selection.winners[ref])) for loser in losers]
        selection.contested |= bool(losers)
    return selection


def _is_kept_by_invalid(ref: Ref, selection: Selection, snapshot: Snapshot) -> bool:
    """A slip in a namespace's policy must not hand its workloads to the fleet's."""
    generated = snapshot.propagations.get(ref.generated_key)
    owner = snapshot.policies.get((ref.namespace, generated.owner)) if generated else None
    return bool(
        owner and not owner.deleted_at and (not isinstance(owner, Policy) or owner.key in selection.refused)
    )


def _by_label(workloads: list[Workload]) -> _Index:
    index: _Index = defaultdict(list)
    for workload in workloads:
        for label in (None, *workload.labels.items()):
            index[label].append(workload)
    return index


def _selected(policy: Policy, index: _Index, snapshot: Snapshot) -> set[Ref]:
    refs = set[Ref]()
    for selector in policy.spec.resource_selectors:
        if selector.name:
            named = snapshot.workloads.get(_named_by(selector, policy.namespace))
            candidates = [named] if named else []
        elif snapshot.adapters.of(selector.api_version, selector.kind):
            labels = (selector.label_selector and selector.label_selector.match_labels) or {}
            candidates = min((index[label] for label in (None, *labels.items())), key=len)
        else:
            continue
        refs.update(workload.ref for workload in candidates if workload.picked_by(selector))
    return refs


def _named_by(selector: ResourceSelector, namespace: str) -> Ref:
    return Ref(namespace, qualified_kind(selector.api_version, selector.kind), selector.name or "")


def _unfinished(refs: set[Ref], snapshot: Snapshot) -> int:
    workloads = (snapshot.workloads[ref] for ref in refs)
    return sum(not (isinstance(each, Indivisible) and each.has_ended_in(each)) for each in workloads)


def _should_exist(selector: ResourceSelector, snapshot: Snapshot) -> bool:
    """Jobs come and go, so none is ever missing."""
    name = selector.api_version, selector.kind
    adapter = snapshot.adapters.of(*name)
    return adapter is not None and not adapter.runs_to_completion and name not in snapshot.unread


def missing(policy: Policy, found: Set[Ref | Key], snapshot: Snapshot) -> list[Finding]:
    selectors, advice = policy.spec.resource_selectors, "or correct spec.resourceSelectors"
    named = {
        _named_by(each, policy.namespace) for each in selectors if each.name and _should_exist(each, snapshot)
    }
    if named and policy.namespace:
        return [
            Finding(Reason.WorkloadNotFound, f"{ref} does not exist in {ref.namespace}. Create it, {advice}.")
            for ref in sorted(named.difference(found))
        ]
    if found or not any(_should_exist(each, snapshot) for each in selectors):
        return []
    where = policy.namespace or "the selected namespaces"
    return [Finding(Reason.WorkloadNotFound, f"No workload in {where} matches. Create one, {advice}.")]


def _ranked(policies: list[Policy], ref: Ref, snapshot: Snapshot) -> list[Policy]:
    """A cluster-scoped policy is meant for what no other takes, so to give way is no conflict for it."""
    if len(policies) == 1:
        return policies
    if any(each.kind == KIND and each.spec.mode == "Enforce" for each in policies):
        policies = [each for each in policies if each.kind == KIND]
    workload, generated = snapshot.workloads[ref], snapshot.propagations.get(ref.generated_key)

    def precedence(policy: Policy) -> tuple[bool, bool, int, int, str]:
        incumbent, spec = bool(generated and generated.owner == policy.name), policy.spec
        closeness = max(each.closeness for each in spec.resource_selectors if workload.picked_by(each))
        return not incumbent, spec.mode != "Enforce", -policy.claim_priority, -closeness, policy.name

    return sorted(policies, key=precedence)


def _conflict(ref: Ref, winner: Policy) -> Finding:
    return Finding(
        Reason.Conflict,
        f"{ref} belongs to {winner.title}. Remove it from one of the two policies; "
        "a handover restarts no pod.",
    )
