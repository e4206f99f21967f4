"""The policies that claim a workload for us until it has its own, and dispatch nothing.

An intake has a smart policy's selectors, and exists only where another policy could get there first. Karmada
lets go of a workload only when its policy is deleted, so an intake hands over by being replaced. That
releases all that it holds, so a workload that has to wait gets a reservation of its own.
"""

from collections import Counter
from collections.abc import Container, Iterable, Iterator, Set
from itertools import chain
from typing import NamedTuple

from smartprop.api.names import intake_name, intake_serial, is_companion_name
from smartprop.api.policy import Policy
from smartprop.api.propagation import Propagation
from smartprop.api.schema import Json
from smartprop.cluster.snapshot import Key
from smartprop.planner.constrain.decision import Decision
from smartprop.planner.observe.catalog import namespace_of
from smartprop.planner.observe.cycle import Cycle
from smartprop.planner.observe.owners.delegates import is_reserved
from smartprop.planner.observe.owners.ownership import Ownership
from smartprop.planner.observe.workloads import WorkloadInfo
from smartprop.planner.output import render
from smartprop.planner.output.cache import Cache
from smartprop.planner.output.rivals import owner_of_intake
from smartprop.planner.output.writes import Write
from smartprop.planner.timing import Since
from smartprop.workloads.workload import Ref

# An intake waits this long for all that it holds to have somewhere to go, and then lets go of those that do.
_GATHERING = 3


class PlaceholderWaits(NamedTuple):
    # The placeholders that wait to let go, and the smart policies whose intakes were to be written.
    letting_go: Since[Key] = frozendict()
    unfinished: Set[Key] = frozenset()


class Placeholders:
    def __init__(self, ownership: Ownership, cache: Cache, earlier: PlaceholderWaits, cycle: Cycle) -> None:
        self._ownership, self._cache, self._earlier, self._cycle = ownership, cache, earlier, cycle
        self._snapshot, self._rivals, self._existing = (
            cycle.snapshot,
            cache.rivals,
            cycle.catalog.propagations,
        )
        self._letting_go: dict[Key, float] = {}
        self._unfinished: set[Key] = set()

    @property
    def waits(self) -> PlaceholderWaits:
        return PlaceholderWaits(self._letting_go, self._unfinished)

    def writes(self, decisions: list[Decision], written: Container[Ref | None]) -> Iterator[Write]:
        """`written` are the workloads that get their own policy in this cycle."""
        for _, each in sorted(self._existing.where(_is_reservation).items()):
            if self._has_served(each):
                yield Write(each.key, None, None, each)
        for owner in sorted(set(self._disturbed())):
            intakes = sorted(
                self._existing.under(owner_of_intake, owner).values(),
                key=lambda each: intake_serial(each.name) or 0,
            )
            if intakes or self._rivals.are_in(owner[0]):
                writes = list(self._intake_writes(owner, intakes))
                self._unfinished |= {owner} if writes else set()
                yield from writes
        seen = Counter[Key]()
        for decision in (each for each in decisions if not each.cached and each.ref not in written):
            if self._needs_reservation(decision):
                seen[decision.policy.key] += 1
                if seen[decision.policy.key] <= self._cycle.settings.max_new_workloads:
                    yield self._reservation(decision)

    def _disturbed(self) -> Iterator[Key]:
        """The smart policies whose intakes may have to change, whether or not they still exist."""
        ownership, existing = self._ownership, self._existing
        holding = (existing[key] for key in self._cycle.history.infos.by(_holder) if key in existing)
        for intake in chain(
            existing.versions(), holding, filter(None, map(existing.get, self._earlier.letting_go))
        ):
            yield from owner_of_intake(intake)
        yield from chain(ownership.edited, ownership.refused, self._earlier.unfinished)
        yield from (key for keys in ownership.contests.versions() for key in keys)
        if self._cache.is_void or "" in self._rivals.news:
            yield from chain(ownership.policies, existing.by(owner_of_intake))
        for namespace in self._rivals.news:
            yield from ownership.policies.under(namespace_of, namespace)

    def _held_by(self, intake: Propagation) -> Iterable[WorkloadInfo]:
        return self._cycle.history.infos.under(_holder, intake.key).values()

    def _intake_writes(self, owner: Key, existing: list[Propagation]) -> Iterator[Write]:
        policy = self._ownership.policies.get(owner)
        if self._ownership.is_invalid(owner):
            return
        live = [each for each in existing if not each.deleted_at]
        if isinstance(policy, Policy) and (selectors := self._intake_selectors(policy)):
            # The one before goes only once its successor exists.
            current = live.pop() if live else None
            if current is None or self._should_let_go(current):
                serial = max((intake_serial(each.name) or 0 for each in existing), default=0) + 1
                yield from self._intake(
                    (policy.namespace, intake_name(policy.name, serial)), policy, selectors
                )
            elif not self._is_current(current, policy):
                yield from self._intake(current.key, policy, selectors)
            yield from (Write(each.key, None, None, each) for each in live)
        else:
            yield from (Write(each.key, None, None, each) for each in live if self._is_spare(each))

    def _intake_selectors(self, policy: Policy) -> list[Json]:
        if policy.spec.mode == "Recommend" or not policy.namespace or is_reserved(policy.namespace):
            return []
        selectors = self._snapshot.adapters.workload_selectors(policy.spec)
        return selectors if self._rivals.compete_for(policy.namespace, selectors) else []

    def _is_current(self, intake: Propagation, policy: Policy) -> bool:
        """Quicker than rendering it."""
        wanted = {
            key
            for key, each in policy.spec.keyed_selectors.items()
            if self._snapshot.adapters.of_selector(each)
        }
        return (
            intake.suspended and intake.priority == policy.claim_priority and intake.selector_keys == wanted
        )

    def _intake(self, key: Key, policy: Policy, selectors: list[Json]) -> Iterator[Write]:
        current = self._snapshot.propagations.get(key)
        if not current or current.ours:
            yield Write(
                key, policy.key, render.placeholder(key, policy, selectors, policy.claim_priority), current
            )

    def _should_let_go(self, intake: Propagation) -> bool:
        housed = [self._has_next_policy(info) for info in self._held_by(intake)]
        return any(housed) and (all(housed) or self._has_waited(intake.key, _GATHERING))

    def _is_spare(self, intake: Propagation) -> bool:
        """For one that no policy needs. What it holds may still be waiting for a successor."""
        held = self._held_by(intake)
        return all(self._has_next_policy(info) or self._is_given_up(info.ref, intake) for info in held)

    def _has_next_policy(self, info: WorkloadInfo) -> bool:
        reservation = self._existing.get(info.ref.reservation_key)
        return _has_own_policy(info) or bool(reservation and _is_reservation(reservation))

    def _has_served(self, reservation: Propagation) -> bool:
        if not reservation.workload_selector:
            return True
        ref = Ref.of(reservation.namespace, reservation.workload_selector)
        if ref in self._cycle.omitted:
            return False
        if not (info := self._cycle.history.infos.get(ref)):
            return ref not in self._snapshot.bindings  # With one, its kind cannot be read just now.
        return (
            _has_own_policy(info)
            or (bool(info.holder) and not _is_stranded(info))
            or self._is_given_up(ref, reservation)
        )

    def _is_given_up(self, ref: Ref, placeholder: Propagation) -> bool:
        if winner := self._ownership.winners.get(ref):
            return winner.spec.mode == "Recommend"
        overdue = self._has_waited(placeholder.key, self._cycle.settings.handover_seconds)
        return overdue and ref.namespace not in self._ownership.with_invalid

    def _has_waited(self, key: Key, seconds: float) -> bool:
        self._letting_go[key] = self._earlier.letting_go.get(key, self._cycle.now)
        return self._cycle.now - self._letting_go[key] >= seconds

    def _needs_reservation(self, decision: Decision) -> bool:
        info, workload = decision.info, decision.workload
        if info.generated or workload.deleted_at or info.ref.reservation_key in self._snapshot.propagations:
            return False
        if workload.in_placeholder or _is_stranded(info):
            return workload.is_counted and decision.policy.spec.mode == "Enforce"
        # Its turn comes within seconds, and nobody else is after it.
        soon = decision.waits_for_turn or decision.waits.passed_over_at
        claimed = workload.claimed_by or info.holder
        return not (claimed or soon or decision.policy.spec.hands_off or is_reserved(workload.namespace))

    def _reservation(self, decision: Decision) -> Write:
        key, priority = (
            decision.ref.reservation_key,
            self._rivals.priority_for(decision.policy, decision.info),
        )
        body = render.placeholder(key, decision.policy, [decision.workload.selector], priority)
        return Write(key, decision.policy.key, body, None)


def _is_stranded(info: WorkloadInfo) -> bool:
    """It runs once, and a companion holds it, which would start it in every cluster that joins."""
    return info.workload.runs_to_completion and is_companion_name(info.workload.claimed_by)


def _has_own_policy(info: WorkloadInfo) -> bool:
    """That of an earlier Job of its name is about to go."""
    generated = info.generated
    return bool(generated and not generated.deleted_at and (info.has_own_policy or not generated.owners))


def _is_reservation(policy: Propagation) -> bool:
    return policy.is_placeholder and not (policy.is_intake or policy.deleted_at)


def _holder(info: WorkloadInfo) -> list[Key]:
    return [(info.ref.namespace, info.workload.claimed_by)] if info.workload.in_placeholder else []
