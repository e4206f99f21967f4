"""Builds the snapshot for `plan`, `explain` and `fleet`: files, on top of live state if there is any."""

import os
import re
import time
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

from smartprop.api.errors import InputError
from smartprop.api.policy import KIND, Object, Policy
from smartprop.cli.input.connection import Connection
from smartprop.cli.output.printing import print_note
from smartprop.cluster import pools
from smartprop.cluster.clusters import Cluster, ready_cluster
from smartprop.cluster.snapshot import Key, Snapshot
from smartprop.offline.preview import default_policies
from smartprop.offline.what_if import scale
from smartprop.planner.constrain.reach import selector_findings
from smartprop.sources.files.dumps import read_member
from smartprop.sources.files.manifests import Manifests, read_manifests
from smartprop.workloads.registry import object_selectors
from smartprop.workloads.workload import Workload
lazy from smartprop.sources.live import read_live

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
    if list(map(str, files)).count("-") + sum(entry.endswith("=-") for entry in cluster_files) > 1:
        raise InputError("standard input can be read only once")
    read = read_manifests(files, namespace or "default")
    manifests = read.objects
    for title in read.skipped:
        print_note(f"warning: {title} is skipped: only a {KIND} is planned. See docs/guides/migrate.md.")
    if files and not any(isinstance(item, Policy | Workload) for item in manifests):
        raise InputError(
            f"no SmartPropagationPolicy, Deployment, StatefulSet or Job in {', '.join(map(str, files))}"
        )
    snapshot = _read_fleet(cluster_files, connection, manifests)
    for item in manifests:
        _apply(item, snapshot)
    _refuse_clusters_without_nodes(snapshot)
    _refuse_vain_selectors(read, snapshot)
    return snapshot, _asked_about(manifests, snapshot, rebalance)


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
    selected = [*object_selectors(policy.spec) for policy in policies]
    for version, defined in read.defined.items():
        # The files' CRDs need not be all that their apiVersion has. Only an API server can tell.
        assumed = {item["kind"]: True for item in selected if item["apiVersion"] == version}
        snapshot.served = {**snapshot.served, version: {**snapshot.served.get(version, assumed), **defined}}
    for policy in policies:
        if findings := selector_findings(policy, snapshot):
            raise InputError(f"{KIND} {policy.namespace}/{policy.name}: {findings[0].message}")


def read_fleet(cluster_files: list[str], connection: Connection) -> Snapshot:
    snapshot = _read_fleet(cluster_files, connection, [])
    _refuse_clusters_without_nodes(snapshot)
    return snapshot


def _read_fleet(cluster_files: list[str], connection: Connection, manifests: list[Object]) -> Snapshot:
    """A cluster's files stand in for its live sources."""
    dumps = {name: read_member(paths) for name, paths in _by_cluster(cluster_files).items()}
    if connection.kubeconfig:
        snapshot = _read_live(connection, set(dumps), manifests)
    else:
        snapshot = Snapshot(0, {}).including(map(ready_cluster, dumps))
    snapshot.now = time.time()
    saved = {name: replace(member, observed_at=snapshot.now) for name, member in dumps.items()}
    snapshot.members = {**snapshot.members, **saved}
    return snapshot


def _read_live(connection: Connection, saved: set[str], manifests: list[Object]) -> Snapshot:
    live = read_live(connection.sources(), manifests)
    if unknown := sorted(saved - live.snapshot.clusters.keys()):
        raise InputError(f"--cluster {unknown[0]}: Karmada has no such cluster")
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
    if live and isinstance(applied, Workload) and applied.replicas != live.replicas:
        scale(live.ref, applied.replicas, snapshot)


def _forget_split_if_resized(item: Object, snapshot: Snapshot) -> None:
    """Planned as new, it keeps the capacity of its old pods and shows where the rollout would end."""
    if not isinstance(item, Workload) or item.runs_to_completion:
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
            replicas = {} if "replicas" in item.model_fields_set else {"replicas": live.replicas}
            return item.model_copy(update={name: getattr(live, name) for name in kept} | replicas)
        case Cluster():
            if item.name not in snapshot.clusters:
                raise InputError(
                    f"Cluster {item.name} has no nodes to plan on; add --cluster {item.name}=FILE"
                )
            return item.model_copy(
                update={"conditions": item.conditions or snapshot.clusters[item.name].conditions}
            )
    return item


def _asked_about(manifests: list[Object], snapshot: Snapshot, rebalance: bool) -> set[Key]:
    if written := {item.key for item in manifests if isinstance(item, Policy)}:
        return written
    workloads = [item for item in manifests if isinstance(item, Workload)]
    if not workloads:
        return set(snapshot.policies)
    live = [policy for policy in snapshot.policies.values() if isinstance(policy, Policy)]
    covering = {item.ref: [policy.key for policy in live if _picks(policy, item)] for item in workloads}
    defaults = default_policies([item for item in workloads if not covering[item.ref]], rebalance=rebalance)
    snapshot.including(defaults)
    return {policy.key for policy in defaults}.union(*covering.values())


def _picks(policy: Policy, workload: Workload) -> bool:
    return policy.namespace == workload.namespace and any(
        map(workload.picked_by, policy.spec.resource_selectors)
    )
