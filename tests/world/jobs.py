"""A fleet that also runs Jobs. As under Karmada, a Job whose placement changes runs again."""

from dataclasses import dataclass, field
from datetime import UTC, datetime

from smartprop.api.propagation import generated_name
from smartprop.fleet.workloads import Ref
from smartprop.simulator.division import divide
from smartprop.sources.kinds import BINDING, POLICY, WORKLOADS
from tests.world.member import Pod, Template
from tests.world.world import NAMESPACE, World


@dataclass
class Batch:
    ref: Ref
    uid: str
    pods: int
    cpu: int
    seconds: int
    submitted: float
    spec: dict = field(default_factory=dict)
    metadata: dict = field(default_factory=dict)
    placement: dict | None = None
    split: dict = field(default_factory=dict)
    # Every split that it was ever started with.
    runs: list = field(default_factory=list)
    started: float = 0
    running_since: float = 0
    ended: float = 0

    def manifest(self):
        requests = {"cpu": self.cpu, "memory": f"{self.cpu}Gi"}
        template = {"spec": {"containers": [{"resources": {"requests": requests}}]}}
        metadata = {"name": self.ref.name, "namespace": NAMESPACE, "uid": self.uid}
        return {
            "metadata": metadata | {"creationTimestamp": _time(self.submitted)} | self.metadata,
            "spec": {"parallelism": self.pods, "completions": self.pods, "template": template} | self.spec,
        }

    def binding(self):
        status = {"startTime": _time(self.started), "active": self.pods}
        if self.ended:
            done = [{"type": "Complete", "status": "True"}]
            status |= {
                "active": 0,
                "succeeded": self.pods,
                "conditions": done,
                "completionTime": _time(self.ended),
            }
        return {
            "metadata": {"name": self.ref.binding_name, "namespace": NAMESPACE},
            "spec": {
                "resource": {"kind": "Job", "name": self.ref.name, "uid": self.uid},
                "clusters": [{"name": name, "replicas": count} for name, count in self.split.items()],
                "placement": self.placement,
            },
            "status": {"aggregatedStatus": [{"clusterName": name, "status": status} for name in self.split]},
        }


def _time(seconds):
    return datetime.fromtimestamp(seconds, UTC)


class JobWorld(World):
    def __init__(self, **clusters):
        super().__init__(**clusters)
        self.jobs = {}
        self.job_policy()

    def job_policy(self, name="batch", selector=None, **spec):
        selectors = [{"apiVersion": "batch/v1", "kind": "Job", **(selector or {})}]
        metadata = {"name": name, "namespace": NAMESPACE, "uid": name}
        self.policies[name] = POLICY.parse(
            {"metadata": metadata, "spec": {"resourceSelectors": selectors} | spec}
        )

    def submit(self, name, pods=1, cpu=1, seconds=10, **more):
        ref = Ref(NAMESPACE, "Job", name)
        self.jobs[name] = Batch(ref, f"{name}-{self.now}", pods, cpu, seconds, self.now, **more)
        return self.jobs[name]

    def listed(self, name, policy="batch"):
        return next(item for item in self.plan.statuses[NAMESPACE, policy].workloads if item.name == name)

    def propagate(self):
        for job in self.jobs.values():
            if generated := self.generated.get(generated_name("Job", job.ref.name)):
                job.placement = generated.spec["placement"]
                self._send(job, divide(job.pods, generated.weights, job.uid))
            self._finish(job)
        for member in self.members.values():
            member.batch = {job.ref for job in self.jobs.values() if not job.ended}
        super().propagate()

    def _send(self, job, split):
        if split != job.split:
            job.split, job.started, job.ended = split, self.now, 0
            job.runs.append(split)
            for name, count in split.items():
                self.members[name].pods += [Pod(job.ref, Template(job.cpu), self.now) for _ in range(count)]

    def _finish(self, job):
        pods = [pod for name in job.split for pod in self.members[name].live(job.ref)]
        if pods and all(pod.node for pod in pods) and not job.running_since:
            job.running_since = self.now
        if job.running_since and not job.ended and self.now >= job.running_since + job.seconds:
            job.ended = self.now
            for pod in pods:
                pod.gone_at = self.now

    def _snapshot(self):
        jobs = [self.stored(WORKLOADS["Job"], job.manifest()) for job in self.jobs.values()]
        bindings = [self.stored(BINDING, job.binding()) for job in self.jobs.values() if job.split]
        return super()._snapshot().including([*jobs, *bindings])
