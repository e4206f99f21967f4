"""Builds the snapshot for `smartprop plan`: files, on top of live state if there is any."""

import os
import re
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from smartprop.api.errors import InputError
from smartprop.api.policy import Object, Policy
from smartprop.api.propagation import generated_name
from smartprop.fleet.clusters import Cluster, ready_cluster
from smartprop.fleet.members import Member
from smartprop.fleet.snapshot import Key, Snapshot
from smartprop.fleet.workloads import Workload
from smartprop.planner.preview import default_policies
from smartprop.sources.dumps import read_member
from smartprop.sources.kinds import WATCHED
from smartprop.sources.manifests import read_manifests

if TYPE_CHECKING:
    from smartprop.sources.prometheus.endpoints import Endpoint


_NAME = re.compile(r"[A-Za-z0-9][\w.-]*")


def gather(
    files: list[Path],
    cluster_files: list[str],
    namespace: str,
    kubeconfig: Path | None,
    endpoints: "list[Endpoint]",
) -> tuple[Snapshot, set[Key]]:
    """The snapshot, and the policies that the user asked about."""
    if not kubeconfig and not (files and cluster_files):
        raise InputError("give -f FILE and --cluster NAME=FILE, or --kubeconfig")
    manifests = read_manifests(files, namespace or "default")
    if files and not any(isinstance(item, Policy | Workload) for item in manifests):
        raise InputError(
            f"no SmartPropagationPolicy, Deployment or StatefulSet in {', '.join(map(str, files))}"
        )
    dumps = {name: read_member(name, paths) for name, paths in _by_cluster(cluster_files).items()}
    snapshot = Snapshot(0, {}).including(_read_live(kubeconfig) if kubeconfig else map(ready_cluster, dumps))
    if unknown := sorted(dumps.keys() - snapshot.clusters.keys()):
        raise InputError(f"--cluster {unknown[0]}: Karmada has no such cluster")
    for item in manifests:
        _forget_split_if_resized(item, snapshot)
        snapshot.including([_as_applied(item, snapshot)])
    measured = _read_prometheus(endpoints, snapshot)
    snapshot.now = time.time()
    snapshot.members = measured | {
        name: replace(member, observed_at=snapshot.now) for name, member in dumps.items()
    }
    return snapshot, _asked_about(manifests, snapshot)


def _by_cluster(cluster_files: list[str]) -> dict[str, list[Path]]:
    paths = defaultdict(list)
    for entry in cluster_files:
        name, _, path = entry.partition("=")
        if not _NAME.fullmatch(name) or not path:
            raise InputError(f"--cluster takes NAME=FILE, with Karmada's name for the cluster, not {entry}")
        paths[name].append(Path(os.path.expanduser(path)))  # noqa: PTH111 - Path's raises on an unknown user.
    return paths


def _forget_split_if_resized(item: Object, snapshot: Snapshot) -> None:
    """Planned as new, it keeps the room of its old pods and shows where the rollout would end."""
    if isinstance(item, Workload) and snapshot.workloads.get(item.ref, item).pod.size != item.pod.size:
        snapshot.bindings.pop(item.ref, None)
        snapshot.propagations.pop((item.namespace, generated_name(item.kind, item.name)), None)


def _as_applied(item: Object, snapshot: Snapshot) -> Object:
    """A file changes an object's spec. Its identity and its state stay the cluster's."""
    match item:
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


def _asked_about(manifests: list[Object], snapshot: Snapshot) -> set[Key]:
    if written := {item.key for item in manifests if isinstance(item, Policy)}:
        return written
    workloads = [item for item in manifests if isinstance(item, Workload)]
    if not workloads:
        return set(snapshot.policies)
    live = [policy for policy in snapshot.policies.values() if isinstance(policy, Policy)]
    covering = {item.ref: [policy.key for policy in live if _picks(policy, item)] for item in workloads}
    defaults = default_policies([item for item in workloads if not covering[item.ref]])
    snapshot.including(defaults)
    return {policy.key for policy in defaults}.union(*covering.values())


def _picks(policy: Policy, workload: Workload) -> bool:
    return policy.namespace == workload.namespace and any(
        map(workload.picked_by, policy.spec.resource_selectors)
    )


def _read_live(kubeconfig: Path) -> list[Object]:
    import asyncio

    from smartprop.sources.control_plane import ApiError, ControlPlane

    async def read() -> list[Object]:
        api = ControlPlane(kubeconfig)
        try:
            return [item for kind in WATCHED for item in (await api.list(kind))[0]]
        except ApiError as error:
            raise InputError(str(error)) from None
        finally:
            await api.close()

    return asyncio.run(read())


def _read_prometheus(endpoints: "list[Endpoint]", snapshot: Snapshot) -> dict[str, Member]:
    if not endpoints:
        return {}
    from smartprop.sources.prometheus.source import sources_for

    with ThreadPoolExecutor(len(endpoints)) as threads:
        answers = threads.map(
            lambda source: source.read(snapshot.clusters, snapshot.bindings.values()), sources_for(endpoints)
        )
        return {name: member for answer in answers for name, member in answer.items()}
