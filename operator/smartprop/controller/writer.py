"""Carries out a plan: generated policies first, then statuses."""

import asyncio
import itertools
import logging
import time
from collections import Counter, deque
from collections.abc import Awaitable, Callable, Iterable, Iterator

import msgspec

from smartprop.api.errors import InputError
from smartprop.api.names import is_companion_name
from smartprop.api.policy import API_VERSION, Object, PolicyRecord, source_of
from smartprop.api.propagation import MANAGER, Propagation
from smartprop.api.schema import Json
from smartprop.api.status import Status
from smartprop.cluster.snapshot import Key, Snapshot
from smartprop.controller.events import Events
from smartprop.controller.informers.store import Store
from smartprop.controller.metrics.counters import ERRORS, MOVED, WRITES
from smartprop.controller.recheck import can_stop_pods, still_holds
from smartprop.kube.api_server import ApiError
from smartprop.kube.control_plane import ControlPlane
from smartprop.kube.resources import (
    BINDING,
    Kind,
    policy_kind,
    propagation_kind,
)
from smartprop.planner.output.render import same_spec
from smartprop.planner.output.writes import Write
from smartprop.planner.plan import Plan

log = logging.getLogger(__name__)
_AT_ONCE, _FLOOD = 8, 30
_RETRY_REFUSED = 5
# Seconds of one cycle for writing statuses.
_REPORTING = 2
# No answer, bad credentials and throttling are not about one object, so they end the cycle.
_GENERAL = (0, 401, 429)


class Writer:
    def __init__(self, api: ControlPlane, store: Store) -> None:
        self._api, self._store, self._events = api, store, Events(api)
        self._retry_at: dict[Key, float] = {}
        # Writes that may have happened. They are read back before the next plan spends their capacity.
        self._unsure: set[Key] = set()
        self._unreported = deque[Key]()
        self.write_errors: dict[Key, str] = {}

    async def settle(self) -> None:
        for key in list(self._unsure):
            await self._refresh(propagation_kind(key), key)
            self._unsure.discard(key)

    async def carry_out(self, plan: Plan, snapshot: Snapshot, leading: Callable[[], bool]) -> None:
        needed = [write for write in plan.writes if write.needed]
        self.write_errors = {
            write.key: self.write_errors[write.key] for write in needed if write.key in self.write_errors
        }
        self._retry_at = {key: self._retry_at[key] for key in self.write_errors}
        # Intakes go with the companions, since a workload may be on its way.
        companions = [write for write in needed if write.ref is None and not write.is_reservation]
        await _each(companions, lambda write: self._write(write, snapshot, leading))
        # A new workload waits for its Services and ConfigMaps. One that runs is still looked after.
        refused = (write for write in companions if write.key in self.write_errors)
        lacking = {write.owner for write in refused if write.owner and is_companion_name(write.key[1])}
        rest = (write for write in needed if write.ref and (write.owner not in lacking or _runs(write)))
        await _each(_floods_last(list(rest)), lambda write: self._write(write, snapshot, leading))
        await _each(
            (write for write in needed if write.is_reservation),
            lambda write: self._write(write, snapshot, leading),
        )
        await _each(
            self._while_time_lasts(plan.outdated),
            lambda key: self._report(snapshot.policies[key], plan.statuses[key], leading),
        )

    def _while_time_lasts(self, outdated: list[Key]) -> Iterator[Key]:
        """Thousands of statuses must not hold up the next decision. Those left over go first next time."""
        deadline, due = time.monotonic() + _REPORTING, set(outdated)
        self._unreported = deque(dict.fromkeys([*filter(due.__contains__, self._unreported), *outdated]))
        while self._unreported and time.monotonic() < deadline:
            yield self._unreported.popleft()

    async def _write(self, write: Write, snapshot: Snapshot, leading: Callable[[], bool]) -> None:
        if time.monotonic() < self._retry_at.get(write.key, 0):
            return
        try:
            if (can_stop_pods(write) and not await self._recheck(write, snapshot)) or not leading():
                return
            self._unsure.add(write.key)
            await self._send(write)
        except ApiError as error:
            if error.status in _GENERAL:
                raise
            if error.status not in (404, 409):
                self._refused(write.key, str(error))
            return
        except InputError:
            raise
        except Exception as error:
            log.exception("Writing PropagationPolicy %s/%s failed", *write.key)
            self._refused(write.key, f"smartprop failed with {type(error).__name__}, as its log shows")
            return
        self._unsure.discard(write.key)
        self.write_errors.pop(write.key, None)
        WRITES.labels("policy").inc()
        MOVED.inc(_moved(write))
        if owner := write.owner and snapshot.policies.get(source_of(write.owner)):
            await self._events.written(owner, write)

    async def _recheck(self, write: Write, snapshot: Snapshot) -> bool:
        """A watch can be behind, and a scale or a rollout may have begun since the plan."""
        ref, (selector,) = write.ref, write.selectors
        assert ref is not None
        if not (kind := self._store.kind_of(selector)):
            # Its kind is gone or cannot be read. Only a policy that no binding needs may go.
            return not (write.body or await self._refresh(BINDING, (ref.namespace, ref.binding_name)))
        workload, binding = await asyncio.gather(
            self._refresh(kind, (ref.namespace, ref.name)),
            self._refresh(BINDING, (ref.namespace, ref.binding_name)),
        )
        fresh = Snapshot(0, {}).including(filter(None, (workload, binding)))
        return still_holds(write, snapshot, fresh.workloads.get(ref), fresh.bindings.get(ref))

    async def _send(self, write: Write) -> None:
        kind, current = propagation_kind(write.key), write.current
        path = kind.path(*write.key)
        if write.body is None:
            assert current is not None
            fence = {"uid": current.uid, "resourceVersion": current.resource_version}
            await self._api.request("DELETE", path, {"preconditions": fence})
            await self._refresh(kind, write.key)
        elif current and _beyond_apply(current, write.body):
            patch = _replacement(current, write.body)
            path = f"{path}?fieldManager={MANAGER}"
            self._keep(kind, await self._api.request("PATCH", path, patch, "application/json-patch+json"))
        else:
            self._keep(kind, await self._api.apply(path, write.body, current))

    def _refused(self, key: Key, message: str) -> None:
        ERRORS.labels("write").inc()
        if self.write_errors.get(key) != message:
            log.warning("PropagationPolicy %s/%s was refused: %s", *key, message)
            self._store.changed.set()
        self.write_errors[key], self._retry_at[key] = message, time.monotonic() + _RETRY_REFUSED

    async def _report(self, policy: PolicyRecord, status: Status, leading: Callable[[], bool]) -> None:
        if not leading():
            return
        kind, content = policy_kind(policy.key), status.to_json()
        body = {
            "apiVersion": API_VERSION,
            "kind": kind.name,
            "metadata": {"name": policy.name},
            "status": content,
        }
        try:
            self._keep(kind, await self._api.apply(f"{kind.path(*policy.key)}/status", body, policy))
        except ApiError as error:
            if error.status in _GENERAL:
                raise
            if error.status not in (404, 409):
                ERRORS.labels("write").inc()
                log.warning("The status of %s/%s was refused: %s", *policy.key, error)
            await self._refresh(kind, policy.key)
            return
        WRITES.labels("status").inc()
        await self._events.changed(policy, status)

    async def _refresh(self, kind: Kind, key: Key) -> Object | None:
        known = self._store.get(kind, key)
        raw = await self._api.get(kind, *key)
        if raw is None and known:
            self._store.remove(kind, key, int(known.resource_version))
        return self._keep(kind, raw) if raw else None

    def _keep(self, kind: Kind, raw: Json) -> Object | None:
        _, item = self._api.source(kind, self._store.of(kind)).read(msgspec.json.encode(raw))
        if item:
            self._store.put(kind, item)
        return item


def _floods_last(writes: list[Write]) -> list[Write]:
    """Karmada has one queue, and a namespace with much to write must not hold up the others."""
    counts = Counter(write.key[0] for write in writes)
    return sorted(writes, key=lambda write: counts[write.key[0]] > _FLOOD)


def _runs(write: Write) -> bool:
    return write.current is not None and not write.current.suspended


def _moved(write: Write) -> int:
    """Against what the old weights make of the same replicas, so that scaling is not a move."""
    return (Counter(write.was) - Counter(write.split)).total() if write.split and _runs(write) else 0


def _beyond_apply(current: Propagation, body: Json) -> bool:
    """Apply cannot remove a field that somebody else has set, as a restore sets ownerReferences."""
    return current.collectable or (current.edited_by_others and not same_spec(current, body))


def _replacement(current: Propagation, body: Json) -> list[Json]:
    changes = {"/metadata/resourceVersion": current.resource_version, "/spec": body["spec"]}
    metadata = body["metadata"]
    changes["/metadata/annotations"] = current.annotations | metadata["annotations"]
    changes["/metadata/labels"] = current.labels | metadata["labels"]
    changes["/metadata/ownerReferences"] = metadata.get("ownerReferences", [])
    return [{"op": "add", "path": path, "value": value} for path, value in changes.items()]


async def _each[T](items: Iterable[T], action: Callable[[T], Awaitable[None]]) -> None:
    """In order, a few at a time. A failure stops those not yet begun."""
    for batch in itertools.batched(items, _AT_ONCE, strict=False):
        for outcome in await asyncio.gather(*map(action, batch), return_exceptions=True):
            if outcome is not None:
                raise outcome
