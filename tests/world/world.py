"""The control plane and the clock. One tick is one planning cycle."""

from collections import deque
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime

from smartprop.agent.optimiser import last
from smartprop.agent.table import Table
from smartprop.api.propagation import generated_name, static_weights
from smartprop.fleet.members import Member
from smartprop.fleet.snapshot import Snapshot
from smartprop.fleet.workloads import Ref
from smartprop.planner.agenda import Look, look_asked
from smartprop.planner.cycle import Settings
from smartprop.planner.plan import plan
from smartprop.planner.survey import proposing
from smartprop.simulator.division import divide
from smartprop.sources.kinds import BINDING, CLUSTER, POLICY, PROPAGATION, WORKLOADS
from tests.world.member import FakeMember, Template

NAMESPACE = "shop"


@dataclass
class App:
    ref: Ref
    replicas: int
    template: Template
    generation: int = 1
    labels: dict = field(default_factory=dict)
    # The binding.
    split: dict = field(default_factory=dict)
    spec: dict | None = None
    reports: dict = field(default_factory=dict)

    def manifest(self):
        requests = {"cpu": self.template.cpu, "memory": f"{self.template.cpu}Gi"}
        rolling = {"maxSurge": self.template.max_surge, "maxUnavailable": self.template.max_unavailable}
        pod = {
            "metadata": {"labels": {"app": self.ref.name, "team": "shop"}},
            "spec": {"containers": [{"resources": {"requests": requests}}]},
        }
        return {
            "metadata": _metadata(self.ref.name, generation=self.generation, labels=self.labels),
            "spec": {"replicas": self.replicas, "template": pod, "strategy": {"rollingUpdate": rolling}},
        }

    def binding(self):
        return {
            "metadata": _metadata(self.ref.binding_name),
            "spec": {
                "resource": {"kind": self.ref.kind, "name": self.ref.name, "uid": self.ref.name},
                "clusters": [{"name": name, "replicas": count} for name, count in self.split.items()],
                "placement": self.spec["placement"],
                "suspension": self.spec.get("suspension", {}),
            },
            "status": {
                "aggregatedStatus": [
                    {"clusterName": name, "status": status} for name, status in self.reports.items()
                ]
            },
        }


def _metadata(name, **more):
    return {"name": name, "namespace": NAMESPACE, "uid": name, **more}


class World:
    # The optimiser's, from an earlier cycle.
    proposals = ()

    def __init__(self, **clusters):
        """Each cluster is a list of its nodes' cores."""
        self.members = {name: FakeMember(name, cores) for name, cores in clusters.items()}
        self.now, self.settings, self.timers = 1_000_000.0, Settings(), {}
        self.apps, self.policies, self.generated, self.extras = {}, {}, {}, []
        self.taints, self.left, self.blind, self.lag = {}, set(), set(), 0
        # Further fields of Cluster objects, by cluster.
        self.specs, self.annotations = {}, {}
        self._store = {}
        self.writes, self.plan, self.snapshot, self._history = [], None, None, deque()

    def deploy(self, name, replicas, cpu=1, kind="Deployment", template=None, **spec):
        self.apps[name] = App(Ref(NAMESPACE, kind, name), replicas, template or Template(cpu))
        self.policy(name, **spec)

    def policy(self, name, workload=None, **spec):
        kind = self.apps[workload or name].ref.kind if (workload or name) in self.apps else "Deployment"
        selectors = [{"apiVersion": "apps/v1", "kind": kind, "name": workload or name}]
        self.policies[name] = POLICY.parse(
            {"metadata": _metadata(name), "spec": {"resourceSelectors": selectors} | spec}
        )

    def change(self, name, replicas=None, **template):
        app = self.apps[name]
        app.replicas = app.replicas if replicas is None else replicas
        app.template, app.generation = replace(app.template, **template), app.generation + 1

    def set_up(self, cluster, up):
        self.members[cluster].up, self.members[cluster].since = up, self.now

    def add_node(self, cluster, cores):
        nodes = self.members[cluster].cores
        nodes[f"{cluster}-{len(nodes)}"] = cores

    def run(self, seconds, every=1):
        for _ in range(0, seconds, every):
            self.advance(every)
            self.decide()
        return self

    def advance(self, seconds=1):
        self.now += seconds
        self.propagate()
        self._history.append({name: member.observe(self.now) for name, member in self.members.items()})
        while (
            len(self._history) > 1
            and next(iter(self._history[1].values())).observed_at <= self.now - self.lag
        ):
            self._history.popleft()

    def decide(self):
        """Plans, and lets Karmada and the members act on the writes at once. Returns the writes."""
        self.snapshot = self._snapshot()
        self.snapshot.proposals = self.proposals
        self.plan = plan(self.snapshot, Table.empty(), self.settings, self.timers)
        self.timers = self.plan.timers
        if look := look_asked(self.plan.cycle):
            self.proposals = (
                last(proposing(self.plan.cases, self.plan.cycle, only_room=look is Look.ROOM)) or ()
            )
        for key in self.plan.outdated:
            policy = self.policies[key[1]]
            fields = {name: getattr(policy, name) for name in type(policy).model_fields}
            self.policies[key[1]] = type(policy)(**fields | {"status": self.plan.statuses[key].to_json()})
        needed = [write for write in self.plan.writes if write.needed]
        for write in needed:
            self.generated.pop(write.key[1], None)
            if write.body:
                self.generated[write.key[1]] = PROPAGATION.parse(write.body)
        self.writes += needed
        if needed:
            self.propagate()
        return needed

    def propagate(self):
        for app in self.apps.values():
            if generated := self.generated.get(generated_name(app.ref.kind, app.ref.name)):
                app.spec = generated.spec
                weights = generated.weights or dict.fromkeys(generated.cluster_names, 1)
                present = {name: weight for name, weight in weights.items() if name not in self.left}
                app.split = divide(app.replicas, present, app.ref.name)
                self._dispatch(app)
        for name, member in self.members.items():
            if member.up:
                wanted = {app.ref for app in self.apps.values() if name in app.split}
                member.copies = {ref: copy for ref, copy in member.copies.items() if ref in wanted}
            member.run(self.now)
        for app in self.apps.values():
            app.reports = {name: report for name in app.split if (report := self._report(app, name))}

    def ready(self, name):
        counts = {
            cluster: len(member.ready(self.apps[name].ref, self.now))
            for cluster, member in self.members.items()
            if member.up
        }
        return {cluster: count for cluster, count in counts.items() if count}

    def running(self, name):
        ref = self.apps[name].ref
        return {pod for member in self.members.values() if member.up for pod in member.ready(ref, self.now)}

    def weights(self, name):
        return static_weights(self.apps[name].spec["placement"])

    def condition(self, name, kind="Ready"):
        return next(item for item in self.plan.statuses[NAMESPACE, name].conditions if item.type == kind)

    def _dispatch(self, app):
        suspension = app.spec.get("suspension", {})
        held = (
            app.split
            if suspension.get("dispatching")
            else suspension.get("dispatchingOnClusters", {}).get("clusterNames", ())
        )
        for name, count in app.split.items():
            if self.members[name].up and name not in held:
                self.members[name].receive(app.ref, count, app.template, app.generation)

    def _report(self, app, cluster):
        member = self.members[cluster]
        if not member.up:
            return app.reports.get(cluster)
        return member.status(app.ref, self.now) if app.ref in member.copies else None

    def stored(self, kind, raw):
        """As in the operator's store, an object that has not changed is the same object."""
        key, text = (kind.name, raw["metadata"]["name"]), repr(raw)
        if self._store.get(key, ("",))[0] != text:
            self._store[key] = text, kind.parse(raw)
        return self._store[key][1]

    def _snapshot(self):
        down = Member(problem="Prometheus cannot be reached")
        seen = {name: down if name in self.blind else member for name, member in self._history[0].items()}
        return Snapshot(self.now, seen).including(
            [
                *(self._cluster(name) for name in self.members if name not in self.left),
                *self.policies.values(),
                *self.generated.values(),
                *(self.stored(WORKLOADS[app.ref.kind], app.manifest()) for app in self.apps.values()),
                *(self.stored(BINDING, app.binding()) for app in self.apps.values() if app.spec),
                *self.extras,
            ]
        )

    def _cluster(self, name):
        member = self.members[name]
        since = datetime.fromtimestamp(member.since, UTC)
        cores, used = sum(member.cores.values()), sum(pod.template.cpu for pod in member.pods if pod.node)
        summary = {
            "allocatable": {"cpu": cores, "memory": f"{cores}Gi", "pods": 110 * len(member.cores)},
            "allocated": {"cpu": used, "memory": f"{used}Gi"},
        }
        status = {
            "conditions": [{"type": "Ready", "status": str(member.up), "lastTransitionTime": since}],
            "nodeSummary": {"totalNum": len(member.cores)},
            "resourceSummary": summary,
        }
        metadata = {"name": name, "annotations": self.annotations.get(name, {})}
        spec = {"taints": self.taints.get(name, [])} | self.specs.get(name, {})
        return self.stored(CLUSTER, {"metadata": metadata, "spec": spec, "status": status})
