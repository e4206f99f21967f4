"""The smart policies of the whole fleet, and the workloads that each has won."""

from collections.abc import Callable, Collection, Iterator, Mapping, Set
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import cast

from smartprop.api.kinds import Served
from smartprop.api.policy import KIND, Policy, PolicyRecord
from smartprop.cluster.snapshot import Key, Snapshot
from smartprop.planner.findings import Finding
from smartprop.planner.indexer import Indexer
from smartprop.planner.observe.catalog import Catalog, namespace_of
from smartprop.planner.observe.owners.delegates import delegates_of
from smartprop.planner.observe.owners.selection import (
    TOO_MANY,
    are_too_many,
    conflict,
    maybe_selected,
    missing,
    ranked,
    selecting,
)
from smartprop.workloads.workload import Ref

type _Keys = tuple[Key, ...]


@dataclass(frozen=True)
class Ownership:
    catalog: Catalog = field(default_factory=Catalog)
    served: Served | None = None
    # For each policy that has a status, those that act for it: itself, or a cluster-scoped one's delegates.
    acting: Mapping[Key, list[PolicyRecord]] = frozendict()
    # All of those, and the ones whose rules differ from the last cycle's.
    policies: Indexer[Key, PolicyRecord] = field(default_factory=Indexer)
    edited: Set[Key] = frozenset()
    # Policies that select too much. Like invalid ones, they decide nothing and lose nothing.
    refused: frozenset[Key] = frozenset()
    # For each workload: the policies that select it, and those that contend for it, the winner first.
    matches: Indexer[Ref, _Keys] = field(default_factory=Indexer)
    contests: Indexer[Ref, _Keys] = field(default_factory=Indexer)
    # Policies that end a move, where no smart policy is left to do it.
    caretakers: Mapping[Ref, Policy] = frozendict()

    @cached_property
    def winners(self) -> Mapping[Ref, Policy]:
        return _Winners(self)

    @property
    def reassigned(self) -> Set[Ref]:
        """The workloads whose winner may be another than in the last cycle."""
        return self.contests.changed.keys() | self.caretakers.keys()

    def won(self, key: Key) -> Collection[Ref]:
        return self.contests.under(_first, key).keys()

    def won_by(self, test: Callable[[PolicyRecord], bool]) -> Iterator[tuple[Ref, Policy]]:
        """`test` is an index of the policies."""
        return ((ref, self.winners[ref]) for key in self.policies.where(test) for ref in self.won(key))

    def valid_in(self, namespace: str) -> list[Policy]:
        own = sorted(self.policies.under(namespace_of, namespace).items())
        return [each for key, each in own if isinstance(each, Policy) and key not in self.refused]

    @cached_property
    def with_invalid(self) -> set[str]:
        """The namespaces that have a policy which decides nothing."""
        return {key[0] for key in (*self.policies.where(_is_unreadable), *self.refused)}

    def leaves_alone(self, key: Key) -> bool:
        """The policy exists, and its generated policies stay as they are."""
        policy = self.policies.get(key)
        return self.is_invalid(key) or (isinstance(policy, Policy) and policy.spec.hands_off)

    def is_invalid(self, key: Key) -> bool:
        return key in self.policies and (key in self.refused or _is_unreadable(self.policies[key]))

    def findings(self, policy: PolicyRecord, snapshot: Snapshot) -> list[Finding]:
        """For one with a status, or a delegate."""
        key = policy.key
        if key in self.refused:
            return [TOO_MANY]
        found = [conflict(ref, self.winners[ref]) for ref in sorted(self.contests.under(_rest, key))]
        if not isinstance(policy, Policy) or key not in self.acting:
            return found
        if key[0]:
            return missing(policy, self.matches.under(_each, key).keys(), snapshot) + found
        matching = any(self.matches.under(_each, delegate.key) for delegate in self.acting[key])
        return missing(policy, {key} if matching else set(), snapshot)


class _Winners(Mapping[Ref, Policy]):
    """Looks each policy up, so that a new status changes nothing here."""

    def __init__(self, ownership: Ownership) -> None:
        self._contests, self._policies = ownership.contests, ownership.policies
        self._caretakers = ownership.caretakers

    def __getitem__(self, ref: Ref) -> Policy:
        keys = self._contests.get(ref)
        return cast(Policy, self._policies[keys[0]]) if keys else self._caretakers[ref]

    def __contains__(self, ref: object) -> bool:
        return ref in self._contests or ref in self._caretakers

    def __iter__(self) -> Iterator[Ref]:
        return iter(sorted([*self._contests, *self._caretakers]))

    def __len__(self) -> int:
        return len(self._contests) + len(self._caretakers)


def settle_ownership(snapshot: Snapshot, earlier: Ownership | None = None) -> Ownership:
    earlier = earlier or Ownership()
    ownership = _with_policies(earlier, earlier.catalog.following(snapshot), snapshot)
    ownership = _with_matches(ownership, snapshot)
    catalog = ownership.catalog
    due = {*ownership.matches.changed, *catalog.workloads.changed} | catalog.workloads_of(
        catalog.propagations.changed
    )
    for key in ownership.edited | (ownership.refused ^ earlier.refused):
        due.update(ownership.matches.under(_each, key))
        if ownership.is_invalid(key) or earlier.is_invalid(key):
            due.update(catalog.workloads.under(namespace_of, key[0]))
    contests = _changing(ownership.contests, {ref: _contest(ref, ownership, snapshot) for ref in due})
    return replace(ownership, contests=contests, caretakers={})


def same_rules(was: PolicyRecord | None, now: PolicyRecord | None) -> bool:
    if not (isinstance(was, Policy) and isinstance(now, Policy)):
        return type(was) is type(now)
    return (was.name, was.uid) == (now.name, now.uid) and (
        was.spec is now.spec or was.spec.fingerprint == now.spec.fingerprint
    )


def _with_policies(earlier: Ownership, catalog: Catalog, snapshot: Snapshot) -> Ownership:
    acting, due = dict(earlier.acting), set(catalog.policies.changed)
    if catalog.namespaces.changed or snapshot.served != earlier.served:
        due |= catalog.policies.under(namespace_of, "").keys()
    changes: dict[Key, PolicyRecord | None] = {}
    for key in due:
        changes |= dict.fromkeys(each.key for each in acting.pop(key, ()))
        if (source := catalog.policies.get(key)) and not source.deleted_at:
            acting[key] = [source] if key[0] else delegates_of(source, snapshot)
            changes |= {each.key: each for each in acting[key]}
    policies = earlier.policies.with_changes(changes)
    edited = {key for key, was in policies.changed.items() if not same_rules(was, policies.get(key))}
    return replace(
        earlier, catalog=catalog, served=snapshot.served, acting=acting, policies=policies, edited=edited
    )


def _with_matches(ownership: Ownership, snapshot: Snapshot) -> Ownership:
    workloads, policies = ownership.catalog.workloads, ownership.policies
    due = set(workloads.changed)
    for key in () if due >= workloads.keys() else ownership.edited:
        due |= maybe_selected(policies[key], workloads) if key in policies else set()
    due |= {*ownership.matches.under(_each, key) for key in ownership.edited}
    found = {ref: selecting(workloads[ref], policies) if ref in workloads else () for ref in due}
    matches = _changing(ownership.matches, found)
    counted = ownership.refused.union(*found.values())
    refused = frozenset(key for key in counted if are_too_many(matches.under(_each, key), snapshot))
    return replace(ownership, matches=matches, refused=refused)


def _contest(ref: Ref, ownership: Ownership, snapshot: Snapshot) -> _Keys:
    keys = (key for key in ownership.matches.get(ref, ()) if key not in ownership.refused)
    rivals = [cast(Policy, ownership.policies[key]) for key in keys]
    if not rivals:
        return ()
    generated = snapshot.propagations.get(ref.generated_key)
    # A slip in a namespace's policy must not hand its workloads to the fleet's.
    if generated and all(each.kind != KIND for each in rivals):
        owner = ref.namespace, generated.owner
        if owner in ownership.acting and ownership.is_invalid(owner):
            return ()
    return tuple(each.key for each in ranked(rivals, ref, snapshot))


def _changing(earlier: Indexer[Ref, _Keys], found: Mapping[Ref, _Keys]) -> Indexer[Ref, _Keys]:
    return earlier.with_changes(
        {ref: keys or None for ref, keys in found.items() if keys != earlier.get(ref, ())}
    )


def _each(keys: _Keys) -> _Keys:
    return keys


def _first(keys: _Keys) -> _Keys:
    return keys[:1]


def _rest(keys: _Keys) -> _Keys:
    return keys[1:]


def _is_unreadable(policy: PolicyRecord) -> bool:
    return not isinstance(policy, Policy)
