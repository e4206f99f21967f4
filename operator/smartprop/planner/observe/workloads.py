"""One workload across the fleet, from its binding, our weights and its pods."""

from collections import Counter
from collections.abc import Container, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property

from smartprop.api.propagation import Division, Propagation
from smartprop.api.record import PlacementRecord, Split
from smartprop.api.schema import MAX_REPLICAS
from smartprop.cluster.snapshot import Snapshot
from smartprop.planner.observe.descendants import Pods
from smartprop.scheduling.model.division import counts_under, divide
from smartprop.workloads.binding import Binding
from smartprop.workloads.indivisible import Indivisible
from smartprop.workloads.registry import BY_KIND
from smartprop.workloads.report import NO_REPORT, Report
from smartprop.workloads.restrictions import Override
from smartprop.workloads.workload import Ref, Workload

# Within this of being sent, a workload of another project has its pods, and a source shows them.
STARTING = 90
_NO_RECORD = PlacementRecord()


@dataclass(frozen=True, eq=False)
class WorkloadInfo:
    workload: Workload
    binding: Binding | None
    generated: Propagation | None
    pods: Pods
    overrides: list[Override]
    selected: bool = False
    # The weights in force, or those that adopting the workload would put in force.
    weights: Split = field(default_factory=dict)
    counts: Split = field(default_factory=dict)
    # What the binding should show. It differs from `counts` while a move starts its replacements.
    expected: Split = field(default_factory=dict)

    @cached_property
    def ref(self) -> Ref:
        return self.workload.ref

    @cached_property
    def indivisible(self) -> Indivisible | None:
        return self.workload if isinstance(self.workload, Indivisible) else None

    @property
    def parts(self) -> list[WorkloadInfo]:
        """Each sort of pod as a new workload, if there are several."""
        parts = self.indivisible.parts if self.indivisible else ()
        return [WorkloadInfo(part, self.binding, None, {}, self.overrides) for part in parts]

    @property
    def untraced(self) -> bool:
        """Its pods may be running under an owner that we cannot tell is its own."""
        return not self.pods and self.ref.kind not in BY_KIND

    @cached_property
    def record(self) -> PlacementRecord:
        stored = self.generated.record if self.generated else None
        return stored if stored and stored.uid == self.workload.uid else _NO_RECORD

    @cached_property
    def holder(self) -> str:
        return self.workload.holder

    @property
    def has_own_policy(self) -> bool:
        """Its generated policy was written for it, and not for an earlier workload of its name."""
        return bool(self.generated) and self.record.uid == self.workload.uid

    @property
    def captured(self) -> bool:
        """A generated policy would dispatch it. That of an ended Job of the same name would not."""
        return bool(self.generated and not self.generated.suspended)

    @property
    def has_finished(self) -> bool:
        reports = [self.report(name) for name in self.weights]
        unit = self.indivisible
        return bool(unit and (unit.has_ended_in(unit) or (reports and all(map(unit.has_ended_in, reports)))))

    @property
    def held(self) -> list[str]:
        """The clusters that a move keeps updates from. A binding remembers those of a deleted one."""
        if self.holder:
            return []
        if self.generated or not self.binding:
            return self.generated.own_holds if self.generated else []
        return self.binding.overrun if self.binding.in_placeholder else self.binding.held

    @property
    def copied(self) -> bool:
        source = self.generated or self.binding
        return bool(source and source.division.copied and not self.holder)

    @property
    def in_transit(self) -> bool:
        return self.generated.in_transit if self.generated else bool(self.held or self.copied)

    def is_scheduled(self, division: Division) -> bool:
        """Karmada has divided so, and its scheduler has no other result on the way."""
        binding, workload = self.binding, self.workload
        if not binding or binding.division != division or binding.scheduled_generation != binding.generation:
            return False
        if self.indivisible:
            return set(binding.clusters) == division.weights.keys()
        return binding.split == counts_under(division, workload.replicas, workload.uid)

    @property
    def ours_stand(self) -> bool:
        return bool(self.generated and self.generated.weights and not self.holder)

    @property
    def dispatched(self) -> Split:
        if not (self.binding and self.binding.dispatched):
            return {}
        if self.indivisible and not self.indivisible.has_fixed_pods:
            # Whatever Karmada has counted, each cluster gets all of it.
            return dict.fromkeys(self.binding.clusters, max(self.workload.replicas, 1))
        return self.binding.split

    @property
    def settled(self) -> bool:
        """Karmada has applied the weights to the current replica count."""
        return self.binding is not None and self.binding.split == self.expected

    @property
    def duplicated(self) -> bool:
        """Dividing it would stop pods."""
        surplus = sum(self.dispatched.values()) > self.workload.replicas and len(self.dispatched) > 1
        copied = self.binding and (self.binding.duplicated or self.indivisible)
        return bool(surplus and copied and not self.ours_stand)

    @property
    def count_override(self) -> str:
        """What gives members other counts than Karmada's."""
        if self.workload.retains_replicas:
            return "the retain-replicas label"
        return next((f"{item.kind} {item.name}" for item in self.overrides if item.sets_replicas), "")

    @property
    def pod_overridden(self) -> bool:
        return any(path.startswith("/spec/template") for item in self.overrides for path in item.paths)

    @property
    def sizes_differ(self) -> bool:
        """Its pods need not be as large as its template."""
        return self.pod_overridden or bool(self.indivisible and not self.indivisible.has_fixed_pods)

    @cached_property
    def assigned(self) -> Split:
        """The most that each cluster may be asked to run before we act again, an undone step included."""
        if self.indivisible:
            return self.counts
        if self.count_override and self.dispatched:
            return {name: self.report(name).replicas for name in self.dispatched}
        if self.dispatched == self.expected == self.counts and not (self.record.step or self.record.pinned):
            return self.counts
        sent = Counter(self.dispatched) | Counter(self.expected)
        unheld = Counter({name: sent[name] for name in sent.keys() - self.held - self.record.pinned.keys()})
        before = self.record.step.before if self.record.step else {}
        return dict(Counter(self.counts) | unheld | Counter(before) | Counter(self.record.pinned))

    @cached_property
    def steady(self) -> bool:
        """Exactly the assigned pods are on nodes, so none is assumed and none is about to go."""
        shown = {name: self.bound(name) for name in self.pods}
        groups = [*each for each in self.pods.values()]
        size = {} if self.sizes_differ else self.workload.pod.size
        return (
            shown == self.counts == self.assigned
            and not any(group.terminating or group.unschedulable or group.unbound for group in groups)
            and all(group.size.get(name, 0) >= amount for group in groups for name, amount in size.items())
            and not any(self.report(name).rolling for name in self.counts)
        )

    def report(self, cluster: str) -> Report:
        return self.binding.report(cluster) if self.binding else NO_REPORT

    def reported_current(self, cluster: str) -> bool:
        """The member has acted on the latest template, so its report shows any rollout."""
        report = self.report(cluster)
        observed = self.workload.is_observed_in(report)
        if not (observed and report.known and report.template_generation >= self.workload.generation):
            return False
        # An override starts a rollout with no new generation. Only the pods of two revisions show that.
        groups = self.pods.get(cluster, ())
        return report.rolling or sum(bool(group.bound or group.unschedulable) for group in groups) < 2

    def has_answered(self, cluster: str) -> bool:
        """The member has acted on the latest template, or refused it, or will never say."""
        report = self.report(cluster)
        return self.reported_current(cluster) or report.rejected or report.uncounted

    def bound(self, cluster: str) -> int:
        return sum(group.bound.total() for group in self.pods.get(cluster, ()))

    def terminating(self, cluster: str) -> int:
        return sum(group.terminating.total() for group in self.pods.get(cluster, ()))

    def pending(self, cluster: str) -> int:
        return sum(group.unschedulable for group in self.pods.get(cluster, ()))

    def shrinks(self, cluster: str) -> bool:
        """The source shows pods that are on their way out."""
        surplus = self.bound(cluster) > self.counts.get(cluster, 0) or self.terminating(cluster) > 0
        return surplus and self.binding is not None

    def most_ready(self, cluster: str, *, seen: bool) -> int:
        """Without a status, any pod may be ready. `seen` says that the source shows them all."""
        report = self.report(cluster)
        if report.known:
            return report.ready
        return self.bound(cluster) if seen else self.assigned.get(cluster, 0)

    def floor(self, cluster: str) -> int:
        """The count below which lowering would stop a pod that has a node."""
        return max(self.bound(cluster), self.report(cluster).ready)


def gather_workloads(snapshot: Snapshot, selected: Container[Ref]) -> Iterator[WorkloadInfo]:
    """All of them, without their pods."""
    return (
        info_of(workload, {}, ref in selected, snapshot)
        for ref, workload in sorted(snapshot.workloads.items())
    )


def info_of(workload: Workload, pods: Pods, selected: bool, snapshot: Snapshot) -> WorkloadInfo:
    binding = snapshot.bindings.get(workload.ref)
    # A binding outlives a deleted workload of the same name for a moment.
    binding = binding if binding and binding.resource_uid == workload.uid else None
    generated = snapshot.propagations.get(workload.generated_key)
    generated = generated if generated and generated.ours else None
    overrides = [override for override in snapshot.overrides if override.covers(workload)]
    return _with_counts(WorkloadInfo(workload, binding, generated, dict(pods), overrides, selected), snapshot)


def _with_counts(info: WorkloadInfo, snapshot: Snapshot) -> WorkloadInfo:
    workload = info.workload
    if unit := info.indivisible:
        weights = _job_home(info) if unit.runs_to_completion else _home(info)
        shares = divide(unit.replicas, _surviving(weights, snapshot), unit.uid) | info.dispatched
        wanted = {name: _pods_wanted(unit, info, name, share, snapshot.now) for name, share in shares.items()}
        counts = {} if info.record.ended else dict(+Counter(wanted))
        return replace(info, weights=weights, counts=counts, expected=counts)
    if workload.replicas > MAX_REPLICAS or not (info.selected or info.ours_stand):
        return replace(info, counts=info.dispatched, expected=info.dispatched)
    step, source = info.record.step, info.generated or info.binding
    surging = step if step and step.kind == "surge" and info.ours_stand else None
    weights = surging.after if surging else _weights(info)
    counts = expected = divide(workload.replicas, _surviving(weights, snapshot), workload.uid)
    if source and (surging or info.copied):
        division = source.division._replace(weights=_surviving(source.weights, snapshot))
        expected = counts_under(division, workload.replicas, workload.uid)
    return replace(info, weights=weights, counts=counts, expected=expected)


def _pods_wanted(unit: Indivisible, info: WorkloadInfo, cluster: str, share: int, now: float) -> int:
    wanted = unit.pods_wanted(share, info.report(cluster))
    if unit.has_fixed_pods or not wanted:
        return wanted
    shown = info.bound(cluster) + info.pending(cluster)
    starting = now - info.record.written_at < STARTING and not unit.runs_on_schedule
    return max(shown, wanted * starting)


def _home(info: WorkloadInfo) -> Split:
    return info.generated.weights if info.generated and info.ours_stand else info.dispatched


def _job_home(info: WorkloadInfo) -> Split:
    """Wherever Karmada has sent the Job or is about to, even under the policy of a deleted namesake."""
    binding = None if info.record.taken_back else info.binding
    if binding and binding.dispatched and (info.dispatched or binding.weights):
        return info.dispatched or binding.weights
    return info.generated.weights if info.generated and info.record.uid and info.ours_stand else {}


def _weights(info: WorkloadInfo) -> Split:
    if info.generated and info.ours_stand:
        return info.dispatched if _has_strayed(info, info.generated.weights) else info.generated.weights
    # At zero replicas a binding lists no clusters, but its weights still say where the volumes are.
    return info.dispatched or (info.binding.weights if info.binding and info.binding.dispatched else {})


def _has_strayed(info: WorkloadInfo, weights: Split) -> bool:
    """Karmada divides anew when a cluster leaves, and not when it joins again. What runs then counts."""
    binding, workload = info.binding, info.workload
    if not binding or binding.scheduled_generation != binding.generation or binding.weights != weights:
        return False
    whole = 0 < sum(info.dispatched.values()) == workload.replicas and not (binding.evictions or info.held)
    return whole and binding.split != divide(workload.replicas, weights, workload.uid)


def _surviving(weights: Split, snapshot: Snapshot) -> Split:
    """Karmada gives the share of a cluster that has left to the others."""
    clusters = snapshot.clusters
    return {
        name: weight for name, weight in weights.items() if name in clusters and not clusters[name].deleted_at
    }
