"""The policies for objects without replicas, such as Services and ConfigMaps.

A pod may need any object of its namespace, whichever smart policy selects it. So objects leave a cluster
only after all managed pods of the namespace have, and are never let go where another policy could take them.
"""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Set
from typing import NamedTuple

from smartprop.api.names import companion_name, is_fleet_companion_name
from smartprop.api.policy import KIND, Policy, PolicyRecord
from smartprop.api.propagation import Propagation
from smartprop.api.schema import Json
from smartprop.api.spec.selectors import may_match, selector_key
from smartprop.cluster.snapshot import Key
from smartprop.planner.constrain.decision import Decision
from smartprop.planner.constrain.eligibility import Eligibility
from smartprop.planner.findings import Finding, Reason, about
from smartprop.planner.observe.cycle import Cycle
from smartprop.planner.observe.owners.ownership import Ownership
from smartprop.planner.output import render
from smartprop.planner.output.cache import Cache
from smartprop.planner.output.in_use import ClustersInUse
from smartprop.planner.output.writes import Write
from smartprop.planner.timing import Since, lasting
from smartprop.workloads.binding import Binding
from smartprop.workloads.registry import BY_KIND, has_own_adapter

# Karmada matches an object anew within this, once its policy has let go of it.
_REMATCHING = 60


class CompanionWaits(NamedTuple):
    # Objects that their companion is letting go of, each with the policies that may take it.
    leaving: Since[tuple[Key, tuple[str, ...]]] = frozendict()
    # Companions whose raised priority has no object left to win.
    raised: Since[Key] = frozendict()
    # The namespaces that have either, and each namespace's clusters with managed pods.
    unsettled: Set[str] = frozenset()
    in_use: Mapping[str, frozenset[str]] = frozendict()


class Companions:
    def __init__(
        self,
        active: list[Decision],
        ownership: Ownership,
        cache: Cache,
        earlier: CompanionWaits,
        cycle: Cycle,
    ) -> None:
        self._rivals, self._catalog = cache.rivals, cycle.catalog
        self._ownership, self._cycle, self._snapshot = ownership, cycle, cycle.snapshot
        self._in_use = ClustersInUse(active, cache.settled, cycle)
        # By namespace and name, the objects that a companion holds and its smart policy no longer selects.
        self._leaving: dict[str, dict[str, list[Binding]]] = defaultdict(dict)
        companions = self._due(earlier, everything=cache.is_void or cache.verdicts_differ)
        for current in companions:
            if (leaving := self._unselected_objects(current)) is not None:
                self._leaving[current.namespace][current.name] = leaving
        objects = [item for by_name in self._leaving.values() for items in by_name.values() for item in items]
        raised = lasting(
            earlier.raised, (each.key for each in companions if self._is_raised(each)), cycle.now
        )
        unsettled = {*(name for name, some in self._leaving.items() if some), *(key[0] for key in raised)}
        in_use = self._in_use.following(earlier.in_use, everything=cache.is_void)
        changed = {name for name in self._in_use.touched if in_use.get(name) != earlier.in_use.get(name)}
        self.waits = CompanionWaits(
            lasting(earlier.leaving, map(self._handover, objects), cycle.now), raised, unsettled, in_use
        )
        # The policies whose companion, or what they report of it, may differ from the last cycle's.
        self.disturbed = self._policies_in(unsettled | earlier.unsettled | changed)
        if cache.verdicts_differ:
            self.disturbed |= ownership.policies.where(_namespace_if_selecting_objects).keys()
            self.disturbed |= {(each.namespace, each.owner) for each in companions if each.owner}

    def _due(self, earlier: CompanionWaits, *, everything: bool) -> list[Propagation]:
        """The companions that could have objects to let go of, or a priority to lower."""
        propagations = self._catalog.propagations
        namespaces = propagations.by(_namespace_of_companion) if everything else earlier.unsettled
        keys = {*propagations.under(_namespace_of_companion, name) for name in namespaces}
        keys |= {*propagations.changed, *((key[0], companion_name(key[1])) for key in self._ownership.edited)}
        keys |= {(key[0], companion_name(key[1])) for key in self._ownership.refused}
        return [
            current for key in sorted(keys) if (current := propagations.get(key)) and current.is_companion
        ]

    def _policies_in(self, namespaces: set[str]) -> set[Key]:
        catalog, policies = self._catalog, self._ownership.policies
        objects = {ref.namespace for ref in catalog.bindings.changed if ref.kind not in BY_KIND}
        namespaces = namespaces | set(filter(self._is_under_fleet, objects))
        keys = {*policies.under(_namespace_if_selecting_objects, name) for name in namespaces}
        return keys | {*policies.under(_companion_key, key) for key in catalog.propagations.changed}

    def _is_under_fleet(self, namespace: str) -> bool:
        return namespace in self._catalog.propagations.by(_namespace_of_fleet_companion)

    def write_for(self, policy: Policy, eligibility: Eligibility) -> Write | None:
        key = policy.companion_key
        current = self._snapshot.propagations.get(key)
        if policy.spec.hands_off or (current and (not current.ours or current.deleted_at)):
            return None
        selectors = [*self._selectors(policy), *self._kept_selectors(key)]
        if not selectors:
            return Write(key, policy.key, None, current) if current else None
        clusters = self._clusters(policy, eligibility, current)
        body = render.claiming(render.companion(policy, selectors, clusters), self._priority(policy), current)
        return Write(key, policy.key, body, current) if clusters else None

    def findings(self, policy: Policy) -> Iterator[Finding]:
        """Karmada's first claim stands even where that was a cluster-scoped policy's companion."""
        if not self._is_under_fleet(policy.namespace) or policy.kind != KIND or policy.spec.hands_off:
            return
        selectors = _without_label_tests(self._selectors(policy))
        for item in self._objects(policy.namespace):
            if is_fleet_companion_name(item.claimed_by) and _may_match(selectors, item):
                message = (
                    f"is held by PropagationPolicy {item.claimed_by}. Run smartprop adopt {policy.namespace}."
                )
                yield about(item.ref, Reason.HeldByOtherPolicy, message)

    def writes_for_orphans(self) -> Iterator[Write]:
        """A companion whose smart policy is gone takes on no further object, and goes with its last."""
        keys = ((namespace, name) for namespace, names in self._leaving.items() for name in names)
        for key in sorted(keys):
            current = self._snapshot.propagations[key]
            if (key[0], current.owner) not in self._ownership.policies:
                kept = self._kept_selectors(key)
                yield Write(key, None, render.narrowed(current, kept) if kept else None, current)

    def _clusters(self, policy: Policy, eligibility: Eligibility, current: Propagation | None) -> set[str]:
        own = self._in_use.by_policy(policy)
        listed, in_use = (
            set(current.cluster_names if current else ()),
            self._in_use.by_namespace(policy.namespace),
        )
        staying = in_use & {*listed, *eligibility.allowed, *self._already_in(policy)}
        staying |= listed if policy.spec.holds_all else listed & policy.spec.held_clusters
        return {
            *eligibility.open,
            *own,
            *staying,
            *listed - eligibility.banned,
        } & self._snapshot.clusters.keys()

    def _already_in(self, policy: Policy) -> set[str]:
        """The clusters that have every object which it may select. To keep them there sends nothing new."""
        selectors = self._selectors(policy)
        found = [item for item in self._objects(policy.namespace) if _may_match(selectors, item)]
        return set.intersection(*(set(item.clusters) for item in found)) if found else set()

    def _unselected_objects(self, current: Propagation) -> list[Binding] | None:
        """None unless the companion has selectors that its smart policy has not."""
        key = current.namespace, current.owner
        if not current.owner or current.deleted_at or self._ownership.leaves_alone(key):
            return None
        owner = self._ownership.policies.get(key)
        keyed = owner.spec.keyed_selectors if isinstance(owner, Policy) else {}
        wanted = {key for key, item in keyed.items() if not self._snapshot.adapters.of_selector(item)}
        if current.selector_keys <= wanted:
            return None
        dropped = [item for item in current.selectors if selector_key(item) not in wanted]
        held = (item for item in self._objects(current.namespace) if item.claimed_by == current.name)
        return [item for item in held if _may_match(dropped, item)]

    def _kept_selectors(self, key: Key) -> list[Json]:
        """By name, so that an object that is created from now on is not propagated."""
        return [item.selector for item in self._leaving[key[0]].get(key[1], ()) if self._must_wait(item)]

    def _heirs(self, item: Binding) -> list[Policy]:
        return [
            policy
            for policy in self._ownership.valid_in(item.namespace)
            if _may_match(self._selectors(policy), item) and policy.companion_key[1] != item.claimed_by
        ]

    def _handover(self, item: Binding) -> tuple[Key, tuple[str, ...]]:
        return item.key, tuple(policy.name for policy in self._heirs(item))

    def _must_wait(self, item: Binding) -> bool:
        if self._is_selected_workload(item):
            return self._snapshot.propagations.keys().isdisjoint(
                (item.ref.generated_key, item.ref.reservation_key)
            )
        heirs, waited = self._heirs(item), self._cycle.now - self.waits.leaving[self._handover(item)]
        standing_by = [companion for policy in heirs if (companion := self._standing_by(policy, item))]
        if any(_may_match(_without_label_tests(each.selectors), item) for each in standing_by):
            return False
        unready = len(standing_by) < len(heirs) or item.namespace in self._ownership.with_invalid
        return unready or waited < self._cycle.settings.handover_seconds

    def _is_selected_workload(self, item: Binding) -> bool:
        """Its kind was not placed when the companion claimed it."""
        if (item.api_version, item.kind) not in self._snapshot.unread:
            return item.ref in self._ownership.winners
        return any(_may_match(each.spec.selectors, item) for each in self._ownership.valid_in(item.namespace))

    def _selectors(self, policy: Policy) -> list[Json]:
        return self._snapshot.adapters.object_selectors(policy.spec)

    def _standing_by(self, policy: Policy, item: Binding) -> Propagation | None:
        """The policy's companion, if no other policy would get the object before it."""
        companion = self._snapshot.propagations.get(policy.companion_key)
        if not (companion and companion.ours and _may_match(companion.selectors, item)):
            return None
        needed = self._rivals.outranking(item.namespace, [item.selector], companion.priority)
        return companion if needed == companion.priority else None

    def _inherits(self, policy: Policy) -> bool:
        own = policy.companion_key[1]
        others = (*items for name, items in self._leaving[policy.namespace].items() if name != own)
        return any(_may_match(self._selectors(policy), item) for item in others)

    def _is_raised(self, current: Propagation) -> bool:
        owner = self._ownership.policies.get((current.namespace, current.owner))
        return (
            isinstance(owner, Policy)
            and current.priority > owner.claim_priority
            and not self._inherits(owner)
        )

    def _priority(self, policy: Policy) -> int:
        """Above every rival's while it is about to inherit objects, and until Karmada has matched them."""
        raised_at = self.waits.raised.get(policy.companion_key, -math.inf)
        if not self._inherits(policy) and self._cycle.now - raised_at >= _REMATCHING:
            return policy.claim_priority
        return self._rivals.outranking(policy.namespace, self._selectors(policy), policy.claim_priority)

    def _objects(self, namespace: str) -> list[Binding]:
        return [item for _, item in sorted(self._catalog.objects_in(namespace).items())]


def _may_match(selectors: list[Json], item: Binding) -> bool:
    return may_match(selectors, item.selector)


def _without_label_tests(selectors: list[Json]) -> list[Json]:
    return [item for item in selectors if "name" in item or "labelSelector" not in item]


def _namespace_of_companion(policy: Propagation) -> list[str]:
    return [policy.namespace] if policy.is_companion else []


def _namespace_of_fleet_companion(policy: Propagation) -> list[str]:
    return [policy.namespace] if policy.is_companion and is_fleet_companion_name(policy.name) else []


def _namespace_if_selecting_objects(policy: PolicyRecord) -> list[str]:
    selectors = policy.spec.resource_selectors if isinstance(policy, Policy) else []
    return (
        [] if all(has_own_adapter(each.api_version, each.kind) for each in selectors) else [policy.namespace]
    )


def _companion_key(policy: PolicyRecord) -> list[Key]:
    return [policy.companion_key] if isinstance(policy, Policy) else []
