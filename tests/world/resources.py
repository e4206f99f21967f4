"""What users give to Karmada: workloads, Jobs and objects without replicas."""

import json
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime

from smartprop.workloads.workload import CLAIM, CLUSTER_CLAIM, Ref
from tests.world.member import Run, Template

NAMESPACE = "shop"
# The name of the one ClusterPropagationPolicy.
FLEET_WIDE = "fleet-wide"


def metadata(name, **more):
    return {"name": name, "namespace": NAMESPACE, "uid": name, **more}


@dataclass(kw_only=True)
class Resource:
    """The fields are Karmada's: the claim, the binding, and a Work for each cluster."""

    labels: dict = field(default_factory=dict)
    claimed_by: str = ""
    # The policy's spec and the resource's content, as the detector last copied them.
    spec: dict | None = None
    detected: object = None
    split: dict = field(default_factory=dict)
    binding_generation: int = 0
    scheduled_generation: int = 0
    # The placement that the split came from, and a result that the scheduler has yet to write.
    scheduled_for: dict | None = None
    unwritten: tuple | None = None
    works: dict = field(default_factory=dict)
    # Each Work as it was last tried on its member, and whether that refused it.
    tried: dict = field(default_factory=dict)
    reports: dict = field(default_factory=dict)

    @property
    def selector(self):
        return {
            "apiVersion": self.api_version,
            "kind": self.ref.kind.partition(".")[0],
            "name": self.ref.name,
        }

    def binding(self):
        applied = {"policy.karmada.io/applied-placement": json.dumps(self.scheduled_for or {})}
        return {
            "metadata": self._metadata(self.ref.binding_name, applied, generation=self.binding_generation),
            "spec": {
                "resource": self.selector | {"uid": self.uid},
                "clusters": [{"name": name, "replicas": count} for name, count in self.split.items()],
                "placement": self.spec["placement"],
                "suspension": self.spec.get("suspension", {}),
                "schedulerName": self.spec.get("schedulerName"),
            },
            "status": {
                "schedulerObservedGeneration": self.scheduled_generation,
                "aggregatedStatus": [{"clusterName": name, **entry} for name, entry in self.reports.items()],
            },
        }

    def _metadata(self, name, annotations=None, **more):
        claim = (
            {CLUSTER_CLAIM if self.claimed_by == FLEET_WIDE else CLAIM: self.claimed_by}
            if self.claimed_by
            else {}
        )
        return metadata(name, annotations=claim | (annotations or {}), **more)


@dataclass
class App(Resource):
    """A Deployment or a StatefulSet."""

    ref: Ref
    replicas: int
    template: Template
    generation: int = 1
    # Cores for each pod in some clusters, as an OverridePolicy sets them.
    overrides: dict = field(default_factory=dict)
    api_version = "apps/v1"

    @property
    def uid(self):
        return self.ref.name

    def manifest(self):
        rolling = {"maxSurge": self.template.max_surge, "maxUnavailable": self.template.max_unavailable}
        strategy = {"type": self.template.strategy, "rollingUpdate": rolling}
        pod = {
            "metadata": {
                "labels": {"app": self.ref.name, "team": "shop"},
                "annotations": {"image": str(self.template.start_seconds)},
            },
            "spec": _pod(self.template.cpu),
        }
        return {
            "metadata": self._metadata(self.ref.name, generation=self.generation, labels=self.labels),
            "spec": {
                "replicas": self.replicas,
                "template": pod,
                "strategy": strategy,
                "paused": self.template.paused,
            },
        }

    def content(self):
        return self.replicas, self.template, self.generation, dict(self.overrides)

    def deliver(self, member, count, content, now):
        _, template, generation, overrides = content
        member.receive(
            self.ref, count, replace(template, cpu=overrides.get(member.name, template.cpu)), generation
        )

    def status_in(self, member, now):
        return member.status(self.ref, now) if self.ref in member.copies else None


@dataclass
class Batch(Resource):
    """A Job. It starts from the beginning in any member that gets it anew."""

    ref: Ref
    uid: str
    replicas: int
    cpu: int
    seconds: int
    submitted: float
    # Further fields of its manifest.
    fields: dict = field(default_factory=dict)
    metadata: dict = field(default_factory=dict)
    history: list = field(default_factory=list)
    # Karmada sums the members' status on the Job, and never takes back that it has finished.
    complete: bool = False
    api_version = "batch/v1"

    @property
    def runs(self):
        return [{run.cluster: run.pods} for run in self.history]

    @property
    def last(self):
        return self.history[-1] if self.history else Run(self.uid, "", 0, 0, 0)

    def manifest(self):
        own = {"uid": self.uid, "creationTimestamp": _time(self.submitted)} | self.metadata
        counts = {"parallelism": self.replicas, "completions": self.replicas}
        return {
            "metadata": self._metadata(self.ref.name, **own),
            "spec": counts | {"template": {"spec": _pod(self.cpu)}} | self.fields,
            "status": {"conditions": _COMPLETE} if self.complete else {},
        }

    def content(self):
        return (self.replicas,)

    def deliver(self, member, count, content, now):
        if self.ref not in member.jobs or member.jobs[self.ref].uid != self.uid:
            self.history.append(Run(self.uid, member.name, count, self.seconds, now))
            member.start_job(self.ref, self.last, Template(self.cpu), now)

    def status_in(self, member, now):
        run = member.jobs.get(self.ref)
        if run is None or run.uid != self.uid:
            return None
        if not run.ended:
            return {"startTime": _time(run.started), "active": run.pods}
        self.complete = True
        times = {"startTime": _time(run.started), "completionTime": _time(run.ended)}
        return times | {"succeeded": run.pods, "conditions": _COMPLETE}


@dataclass
class Config(Resource):
    """A ConfigMap."""

    ref: Ref
    api_version, uid = "v1", ""

    def content(self):
        return (None,)

    def deliver(self, member, count, content, now):
        member.objects.add(self.ref)

    def status_in(self, member, now):
        return None


_COMPLETE = [{"type": "Complete", "status": "True"}]


def _pod(cpu):
    return {"containers": [{"resources": {"requests": {"cpu": cpu, "memory": f"{cpu}Gi"}}}]}


def _time(seconds):
    return datetime.fromtimestamp(seconds, UTC)
