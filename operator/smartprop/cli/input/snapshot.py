"""Builds the snapshot that a command reports on: files, on top of live state if there is any."""

import os
import re
import time
from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import replace
from pathlib import Path

from smartprop.api.errors import InputError
from smartprop.api.policy import Object, Policy
from smartprop.cli.input.connection import Connection
from smartprop.cli.output.printing import print_note, some
from smartprop.cli.output.progress import progress_bar
from smartprop.cluster import pools
from smartprop.cluster.clusters import Cluster, ready_cluster
from smartprop.cluster.members import Member
from smartprop.cluster.snapshot import Key, Snapshot
from smartprop.offline.preview import default_policies
from smartprop.offline.what_if import scale
from smartprop.planner.constrain.reach import selector_findings
from smartprop.sources.files.dumps import read_member
from smartprop.sources.files.manifests import Manifests, read_manifests
from smartprop.workloads.workload import Workload
lazy from smartprop.api.cluster_policy import KarmadaNamespace
lazy from smartprop.offline.convert.conversions import convert_all, notes_on
lazy from smartprop.planner.observe.owners.ownership import settle_ownership
lazy from smartprop.sources.files.control_plane import read_saved, require_whole
lazy from smartprop.sources.files.manifests import parse_policy
lazy from smartprop.sources.live import read_live
lazy from smartprop.workloads.pod.traits import NAME_LABEL

_NAME = re.compile(r"[A-Za-z0-9][\w.-]*")


def gather(
    files: list[Path],
    cluster_files: list[str],
    namespace: str,
    connection: Connection,
    *,
    rebalance: bool = False,
) -> tuple[Snapshot, set[Key]]:
    """The snapshot, and the policies that the user asked about."""
    if not connection.kubeconfig and not (files and cluster_files):
        raise InputError("give -f FILE and --cluster NAME=FILE, or --kubeconfig")
    _refuse_second_stdin(files, cluster_files)
    read = read_manifests(files, namespace or "default")
    manifests, twins = read.objects, _twins(read, namespace or "default", Snapshot(0, {}))
    snapshot = _read_fleet(cluster_files, connection, [*manifests, *(policy for policy, _ in twins)])
    read.add_workloads(snapshot.adapters)
    if files and not (twins or any(isinstance(item, Policy | Workload) for item in manifests)):
        raise InputError(f"no policy or workload in {', '.join(map(str, files))}")
    for item in manifests:
        _apply(item, snapshot)
    snapshot.including(
        _with_name_label(name, snapshot) for name in {each.namespace for each in manifests} - {""}
    )
    if read.karmada_policies and not twins:
        print_note("note: Karmada's policies are skipped, since there are smart ones. See smartprop convert.")
    converted = set()
    for policy, notes in _twins(read, namespace or "default", snapshot):
        converted.add(policy.key)
        snapshot.including([policy])
        for note in notes:
            print_note(note)
    _refuse_clusters_without_nodes(snapshot)
    _refuse_vain_selectors(read, snapshot)
    return snapshot, _asked_about(manifests, converted, snapshot, rebalance)


def read_running_fleet(
    files: list[Path], cluster_files: list[str], namespace: str, connection: Connection
) -> Snapshot:
    """With the splits that are in force, which `gather` takes only from a live control plane."""
    if not connection.kubeconfig and not (files and cluster_files):
        raise InputError("give --kubeconfig, or -f FILE and --cluster NAME=FILE")
    _refuse_second_stdin(files, cluster_files)
    saved = read_saved(files, namespace)
    if connection.kubeconfig:
        if files and not (saved and all(isinstance(item, Policy) for item in saved)):
            raise InputError("with --kubeconfig, -f takes smart policies and nothing else")
    else:
        require_whole(saved)
        _refuse_unknown(
            _by_cluster(cluster_files), {each.name for each in saved if isinstance(each, Cluster)}
        )
    snapshot = _read_fleet(cluster_files, connection, saved).including(saved)
    _refuse_clusters_without_nodes(snapshot)
    return snapshot


def _refuse_second_stdin(files: list[Path], cluster_files: list[str]) -> None:
    if list(map(str, files)).count("-") + sum(entry.endswith("=-") for entry in cluster_files) > 1:
        raise InputError("standard input can be read only once")


def _refuse_unknown(named: Iterable[str], clusters: Collection[str]) -> None:
    if unknown := sorted(name for name in named if name not in clusters):
        raise InputError(
            f"--cluster {unknown[0]}: Karmada has no such cluster. It has {some(sorted(clusters)) or 'none'}"
        )


def _twins(read: Manifests, namespace: str, known: Snapshot) -> list[tuple[Policy, list[str]]]:
    """Karmada's policies as smart ones, each with what to tell. Files that have both are in mid-migration."""
    if any(isinstance(item, Policy) for item in read.objects):
        return []
    return [
        (
            parse_policy(conversion.twin, namespace),
            [
                f"note: {document.title} is planned as smartprop convert prints it.",
                *notes_on(document, conversion),
            ],
        )
        for document, conversion in convert_all(read, namespace, known)
    ]


def _with_name_label(name: str, snapshot: Snapshot) -> KarmadaNamespace:
    known = snapshot.namespaces.get(name) or KarmadaNamespace(name=name)
    return known.changed(labels=known.labels | {NAME_LABEL: name})


def _refuse_clusters_without_nodes(snapshot: Snapshot) -> None:
    """Files without a node are a mistake, unless the cluster can add some."""
    for name, member in snapshot.members.items():
        if (
            member.source == "files"
            and not member.nodes
            and pools.ANNOTATION not in snapshot.clusters[name].annotations
        ):
            raise InputError(
                f"cluster {name}: its files hold no Node; use `kubectl get nodes,pods -A -o yaml`, "
                f"or declare its {pools.ANNOTATION}"
            )


def _refuse_vain_selectors(read: Manifests, snapshot: Snapshot) -> None:
    policies = [item for item in read.objects if isinstance(item, Policy)]
    selected = [*policy.spec.selectors for policy in policies]
    for version, defined in read.defined.items():
        # The files' CRDs need not be all that their apiVersion has. Only an API server can tell.
        assumed = {item["kind"]: True for item in selected if item["apiVersion"] == version}
        snapshot.served = {**snapshot.served, version: {**snapshot.served.get(version, assumed), **defined}}
    for policy in policies:
        if findings := selector_findings(policy, snapshot):
            name = "/".join(filter(None, policy.key))
            raise InputError(f"{policy.kind} {name}: {findings[0].message}")


def read_fleet(cluster_files: list[str], connection: Connection) -> Snapshot:
    snapshot = _read_fleet(cluster_files, connection, [])
    _refuse_clusters_without_nodes(snapshot)
    return snapshot


def _read_fleet(cluster_files: list[str], connection: Connection, manifests: list[Object]) -> Snapshot:
    """A cluster's files stand in for its live sources."""
    dumps = _read_dumps(_by_cluster(cluster_files))
    if connection.kubeconfig:
        snapshot = _read_live(connection, set(dumps), manifests)
    else:
        snapshot = Snapshot(0, {}).including(map(ready_cluster, dumps))
    snapshot.now = time.time()
    saved = {name: replace(member, observed_at=snapshot.now) for name, member in dumps.items()}
    snapshot.members = {**snapshot.members, **saved}
    return snapshot


def _read_dumps(files: dict[str, list[Path]]) -> dict[str, Member]:
    # A bar would overwrite what is being typed.
    typed = any(Path("-") in paths for paths in files.values())
    dumps = {}
    with progress_bar("Reading clusters", wanted=bool(files) and not typed) as progress:
        for name, paths in files.items():
            dumps[name] = read_member(paths)
            progress(len(dumps), len(files))
    return dumps


def _read_live(connection: Connection, saved: set[str], manifests: list[Object]) -> Snapshot:
    live = read_live(connection.sources(), manifests)
    _refuse_unknown(saved, live.snapshot.clusters)
    for problem in live.history_problems:
        print_note(f"warning: {problem}")
    return live.snapshot


def _by_cluster(cluster_files: list[str]) -> dict[str, list[Path]]:
    paths = defaultdict(list)
    for entry in cluster_files:
        name, _, path = entry.partition("=")
        if not _NAME.fullmatch(name) or not path:
            raise InputError(f"--cluster takes NAME=FILE, with Karmada's name for the cluster, not {entry}")
        paths[name].append(Path(os.path.expanduser(path)))  # noqa: PTH111 - Path's raises on an unknown user.
    return paths


def _apply(item: Object, snapshot: Snapshot) -> None:
    _forget_split_if_resized(item, snapshot)
    live = snapshot.workloads.get(item.ref) if isinstance(item, Workload) else None
    applied = _as_applied(item, snapshot)
    snapshot.including([applied])
    if live and isinstance(applied, Workload) and not live.indivisible and applied.replicas != live.replicas:
        scale(live.ref, applied.replicas, snapshot)


def _forget_split_if_resized(item: Object, snapshot: Snapshot) -> None:
    """Planned as new, it keeps the capacity of its old pods and shows where the rollout would end."""
    if not isinstance(item, Workload) or item.indivisible:
        return
    if snapshot.workloads.get(item.ref, item).pod.size != item.pod.size:
        snapshot.bindings.pop(item.ref, None)
        snapshot.propagations.pop(item.generated_key, None)


def _as_applied(item: Object, snapshot: Snapshot) -> Object:
    """A file changes an object's spec. Its identity and its state stay the cluster's."""
    match item:
        case Workload(runs_to_completion=True) if live := snapshot.workloads.get(item.ref):
            return live  # It cannot be changed, and is not run again.
        case Workload() if live := snapshot.workloads.get(item.ref):
            kept = ("uid", "generation", "claimed_by", "claimed_by_cluster_policy")
            # As with kubectl apply, a manifest with no count leaves the autoscaler's alone.
            replicas = (
                {} if "replicas" in item.model_fields_set or item.indivisible else {"replicas": live.replicas}
            )
            return item.changed(**{name: getattr(live, name) for name in kept} | replicas)
        case Cluster():
            if item.name not in snapshot.clusters:
                raise InputError(
                    f"Cluster {item.name} has no nodes to plan on; add --cluster {item.name}=FILE"
                )
            return item.model_copy(
                update={"conditions": item.conditions or snapshot.clusters[item.name].conditions}
            )
    return item


def _asked_about(
    manifests: list[Object], converted: set[Key], snapshot: Snapshot, rebalance: bool
) -> set[Key]:
    if written := {item.key for item in manifests if isinstance(item, Policy)}:
        return written
    workloads = [item for item in manifests if isinstance(item, Workload)]
    if not workloads:
        return converted or set(snapshot.policies)
    live = settle_ownership(snapshot)
    covering = {
        item.ref: [policy.source_key for policy in live.valid_in(item.namespace) if _picks(policy, item)]
        for item in workloads
    }
    defaults = default_policies([item for item in workloads if not covering[item.ref]], rebalance=rebalance)
    snapshot.including(defaults)
    return {policy.key for policy in defaults}.union(converted, *covering.values())


def _picks(policy: Policy, workload: Workload) -> bool:
    return any(map(workload.picked_by, policy.spec.resource_selectors))
