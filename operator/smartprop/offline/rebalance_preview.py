"""What `smartprop plan --rebalance` shows: the optimiser's moves for a printed plan, and their gain."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace

from smartprop.api.schema import MAX_INT32, Json
from smartprop.cluster.proposal import Proposal, Shift
from smartprop.planner.constrain.decision import Decision
from smartprop.planner.disruption.readiness import may_rebalance, opted_in
from smartprop.planner.disruption.voluntary.candidates import is_short, wants_defragmentation
from smartprop.planner.disruption.voluntary.search import is_searched_whole, proposing
from smartprop.planner.disruption.voluntary.stabilization import Windows
from smartprop.planner.observe.cycle import Cycle
from smartprop.scheduling.search.improvement import last
from smartprop.workloads.workload import Ref


@dataclass(frozen=True)
class Outlook:
    proposal: Proposal | None
    summary: str

    @property
    def shifts(self) -> tuple[Shift, ...]:
        return self.proposal.shifts if self.proposal else ()

    def to_json(self) -> Json:
        moves = [
            {**shift.ref._asdict(), "from": shift.before, "to": shift.after, "pods": pods_of(shift)}
            for shift in self.shifts
        ]
        content: Json = {"summary": self.summary, "moves": moves}
        if self.proposal and (waiting := self.proposal.beneficiary):
            return content | {
                "room": {**waiting.ref._asdict(), "cluster": waiting.cluster, "replicas": waiting.replicas}
            }
        return content | {"gainPoints": round(self.proposal.gain, 2) if self.proposal else 0}


def pods_of(shift: Shift) -> int:
    return (Counter(shift.before) - Counter(shift.after)).total()


def outlook(decisions: list[Decision], cycle: Cycle) -> Outlook:
    """The moves that the operator would make next, once stableSeconds and any cooldown have passed."""
    if begun := tuple(_under_way(decisions)):
        summary = "This move is under way. The operator looks for the next when it has ended."
        return Outlook(Proposal(begun), summary)
    cycle = cycle.having(now=cycle.now + MAX_INT32)
    waiting = [each for each in decisions if _waits_for_room(each, cycle)]
    decisions = list(map(_applied, decisions))
    proposals = last(proposing(decisions, waiting, Windows(), cycle)) or ()
    proposal = next((each for each in proposals if not each.recommended), None)
    found = _summary(proposal, decisions, cycle) if proposal else _why_none(decisions, cycle)
    if not is_searched_whole(sum(may_rebalance(each, cycle) for each in decisions), cycle):
        found += " This fleet is searched a part at a time, and the operator may begin with another."
    return Outlook(proposal, found)


def _under_way(decisions: list[Decision]) -> Iterator[Shift]:
    for each in filter(opted_in, decisions):
        record = each.info.record
        if record.target:
            yield Shift(each.ref, record.step.before if record.step else each.info.counts, record.target)


def _waits_for_room(decision: Decision, cycle: Cycle) -> bool:
    """What is not applied yet has no pod to show that it waits."""
    return wants_defragmentation(decision, cycle) if decision.in_force else is_short(decision)


def _summary(proposal: Proposal, decisions: list[Decision], cycle: Cycle) -> str:
    moving = f"Moving {sum(map(pods_of, proposal.shifts))} running pods"
    if waiting := proposal.beneficiary:
        return f"{moving} makes room for {waiting.replicas} of {name_of(waiting.ref)} in {waiting.cluster}."
    first = next(decision for decision in decisions if decision.ref == proposal.shifts[0].ref)
    measure = cycle.objectives.named(first.policy.spec.objective).measure
    if proposal.gain < first.policy.spec.rebalance.min_gain_points:
        return f"{moving} leaves no workload mostly in one cluster, where another has room."
    return f"{moving} lowers {measure} by {proposal.gain:.1f} points."


def _applied(decision: Decision) -> Decision:
    """As it will be once Karmada runs its split, and any rebalance is over."""
    return replace(decision.recording(target=None), in_force=True)


def name_of(ref: Ref) -> str:
    return f"{ref.namespace}/{ref}"


def _why_none(decisions: list[Decision], cycle: Cycle) -> str:
    if not any(map(opted_in, decisions)):
        return "No moves: no policy of a movable workload sets spec.rebalance.enabled."
    if not any(may_rebalance(decision, cycle) for decision in decisions):
        return "No moves: no workload that opted in has all its pods running and may stop one of them."
    return "No moves: none that was found makes room, or gains spec.rebalance.minGainPoints."
