"""Workloads of other projects' kinds."""

from dataclasses import dataclass, field

from smartprop.kube.resources import INTERPRETERS
from smartprop.workloads.workload import Ref
from tests.world.member import Pod, Template
from tests.world.resources import NAMESPACE, App, Resource


def pod_template(cpu, **spec):
    return {"spec": {"containers": [{"resources": {"requests": {"cpu": cpu, "memory": f"{cpu}Gi"}}}], **spec}}


def interpreter(api_version, kind, *hooks):
    spec = {"target": {"apiVersion": api_version, "kind": kind}, "customizations": dict.fromkeys(hooks, "")}
    return INTERPRETERS[0].parse({"metadata": {"name": kind.lower()}, "spec": spec})


def select(world, resource, name=None, **spec):
    selector = {name: resource.selector[name] for name in ("apiVersion", "kind")}
    world.policy(name or resource.ref.name, resourceSelectors=[selector], **spec)


@dataclass
class Opaque(App):
    """Only Karmada's interpreter can read it, and its status has only the fields in `reported`."""

    api_version = "example.com/v1"
    reported: tuple = ("replicas", "readyReplicas")

    def manifest(self):
        return super().manifest() | {"spec": {"size": self.replicas, "cores": self.template.cpu}}

    def binding(self):
        binding, (replicas, template, *_) = super().binding(), self.detected
        asked = {"resourceRequest": {"cpu": template.cpu, "memory": f"{template.cpu}Gi"}}
        binding["spec"] |= {"replicas": replicas, "replicaRequirements": asked}
        return binding

    def status_in(self, member, now):
        status = super().status_in(member, now)
        return status and {"phase": "Running"} | {
            name: status[name] for name in self.reported if status[name]
        }


def add_opaque(world, name, replicas, cpu=1, hooks=("replicaResource", "replicaRevision"), **fields):
    app = world.apps[name] = Opaque(Ref(NAMESPACE, "Cache", name), replicas, Template(cpu), **fields)
    world.extras.append(interpreter(app.api_version, "Cache", *hooks))
    return app


@dataclass
class Unit(Resource):
    """Karmada counts nothing in it, so every cluster that gets it runs all of `cores`, a pod for each."""

    ref: Ref
    api_version: str
    fields: dict
    cores: list
    status: dict = field(default_factory=lambda: {"phase": "Running"})
    # Each cluster in which it was started.
    runs: list = field(default_factory=list)

    @property
    def uid(self):
        return self.ref.name

    def manifest(self):
        return {"metadata": self._metadata(self.ref.name), "spec": self.fields}

    def content(self):
        return (None,)

    def deliver(self, member, count, content, now):
        if self.ref not in member.objects:
            member.objects.add(self.ref)
            member.pods += [Pod(self.ref, Template(cpu), now) for cpu in self.cores]
            self.runs.append(member.name)

    def status_in(self, member, now):
        return self.status if self.ref in member.objects else None


def add_training(world, name, master, workers):
    """`workers` has each one's cores."""
    specs = {
        "Master": {"replicas": 1, "template": pod_template(master)},
        "Worker": {"replicas": len(workers), "template": pod_template(workers[0])},
    }
    ref, fields = Ref(NAMESPACE, "PyTorchJob", name), {"pytorchReplicaSpecs": specs}
    world.units[name] = Unit(ref, "kubeflow.org/v1", fields, [master, *workers])
    return world.units[name]


def add_ray_cluster(world, name, head, workers):
    group = {"replicas": len(workers), "template": pod_template(workers[0])}
    fields = {"headGroupSpec": {"template": pod_template(head)}, "workerGroupSpecs": [group]}
    world.units[name] = Unit(Ref(NAMESPACE, "RayCluster", name), "ray.io/v1", fields, [head, *workers])
    return world.units[name]


def add_cron_job(world, name, cpu=1):
    fields = {"schedule": "0 * * * *", "jobTemplate": {"spec": {"template": pod_template(cpu)}}}
    world.units[name] = Unit(Ref(NAMESPACE, "CronJob", name), "batch/v1", fields, [])
    return world.units[name]


def having(world, unit):
    return {name for name, member in world.members.items() if unit.ref in member.objects}


def bound_pods(world, resource):
    pods = ((name, member.live(resource.ref)) for name, member in world.members.items())
    return {name: sum(bool(pod.node) for pod in some) for name, some in pods if some}
