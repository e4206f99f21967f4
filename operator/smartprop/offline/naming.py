"""Finds the policies, workloads and clusters that a command line names, and names them in reports."""

import difflib
import re
from collections.abc import Iterable

from smartprop.api.errors import InputError
from smartprop.api.policy import CLUSTER_KIND
from smartprop.api.schema import MAX_REPLICAS, Model
from smartprop.cluster.snapshot import Key, Snapshot
from smartprop.offline.what_if import WhatIf
from smartprop.planner.observe.owners.ownership import settle_ownership
from smartprop.workloads.registry import BY_KIND
from smartprop.workloads.workload import Ref


class Named(Model):
    """A workload in a report."""

    namespace: str
    kind: str
    name: str

    @property
    def title(self) -> str:
        return f"{self.namespace}/{self.kind}/{self.name}"


def find_subject(text: str, namespace: str, snapshot: Snapshot) -> tuple[set[Key], Ref | None]:
    """A policy, or else a workload with the policy that decides for it."""
    key = tuple(text.split("/")) if "/" in text else (namespace, text)
    if key in snapshot.policies:
        return {snapshot.policies[key[0], key[1]].key}, None
    is_workload = any((ref.namespace, ref.name) == key for ref in snapshot.workloads)
    if (
        unscoped := ("", re.sub(f"(?i)^(cspp|{CLUSTER_KIND})/", "", text))
    ) in snapshot.policies and not is_workload:
        return {unscoped}, None
    ref = find_workload(text, namespace, snapshot, also=snapshot.policies)
    if policy := settle_ownership(snapshot).winners.get(ref):
        return {policy.source_key}, ref
    raise InputError(f"no smart policy selects {ref} in {ref.namespace}")


def find_workload(text: str, namespace: str, snapshot: Snapshot, also: Iterable[Key] = ()) -> Ref:
    """From [NAMESPACE/][KIND/]NAME. `also` has other names that might have been meant."""
    *scope, name = text.split("/")
    kinds = {kind.lower(): kind for kind in (*BY_KIND, *(ref.kind for ref in snapshot.workloads))}
    kind = kinds[scope.pop().lower()] if scope and scope[-1].lower() in kinds else None
    namespace = "/".join(scope) or namespace
    named = (ref for ref in snapshot.workloads if (ref.namespace, ref.name) == (namespace, name))
    found = sorted(ref for ref in named if kind in (None, ref.kind))
    if len(found) > 1:
        raise InputError(f"{text} is ambiguous; write {' or '.join(f'{namespace}/{ref}' for ref in found)}")
    if not found:
        known = {
            *("/".join(filter(None, key)) for key in also),
            *(f"{ref.namespace}/{ref.name}" for ref in snapshot.workloads),
        }
        what = kind or ("policy or workload" if also else "workload")
        raise InputError(f"no {what} {name} in namespace {namespace}{_hint(f'{namespace}/{name}', known)}")
    return found[0]


def what_if_of(lost: list[str], scaled: list[str], namespace: str, snapshot: Snapshot) -> WhatIf:
    for name in lost:
        if name not in snapshot.clusters:
            raise InputError(f"--lose {name}: there is no such cluster{_hint(name, snapshot.clusters)}")
    return WhatIf(frozenset(lost), dict(_scaling(entry, namespace, snapshot) for entry in scaled))


def _scaling(entry: str, namespace: str, snapshot: Snapshot) -> tuple[Ref, int]:
    name, _, count = entry.partition("=")
    if not (name and count.isdecimal() and len(count) <= 10 and int(count) <= MAX_REPLICAS):
        raise InputError(f"--scale takes WORKLOAD=REPLICAS, from 0 to {MAX_REPLICAS}, not {entry}")
    ref = find_workload(name, namespace, snapshot)
    if snapshot.workloads[ref].indivisible:
        raise InputError(
            f"--scale {entry}: a {ref.kind} is not scaled; change its counts and give it with -f"
        )
    if ref not in settle_ownership(snapshot).winners:
        raise InputError(f"--scale {entry}: no smart policy selects {ref}")
    return ref, int(count)


def _hint(name: str, known: Iterable[str]) -> str:
    near = difflib.get_close_matches(name, sorted(set(known) - {name}), 1)
    return f"; did you mean {near[0]}?" if near else ""
