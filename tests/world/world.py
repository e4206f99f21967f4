"""The control plane and the clock. One tick is one planning cycle."""

from collections import deque
from dataclasses import replace
from datetime import UTC, datetime

from smartprop.api.cluster_policy import KarmadaNamespace
from smartprop.api.propagation import static_weights
from smartprop.cluster.members import Member
from smartprop.cluster.snapshot import Snapshot
from smartprop.kube.resources import (
    BINDING,
    CLUSTER,
    CLUSTER_POLICY,
    POLICY,
    PROPAGATION,
    WATCHED,
    Kind,
)
from smartprop.planner.observe.cycle import Settings
from smartprop.planner.plan import plan
from smartprop.scheduling.scoring.table import Table
from smartprop.scheduling.search.improvement import last
from smartprop.workloads.workload import Ref
from tests.world.karmada import CONTROLLERS, Karmada
from tests.world.member import FakeMember, Template
from tests.world.resources import FLEET_WIDE, NAMESPACE, App, Batch, Config, metadata

_KINDS = {kind.name: kind for kind in WATCHED}
_CATCH_ALL = [("apps/v1", "Deployment"), ("apps/v1", "StatefulSet"), ("batch/v1", "Job"), ("v1", "ConfigMap")]


def _kind_of(adapter):
    return Kind(adapter.api_version, adapter.kind, "", adapter)


class World:
    # The optimiser's, from an earlier cycle.
    proposals = ()
    table = Table.empty()
    # The planner contains an error in one workload, which must not hide it from a test.
    expects_failures = False

    def __init__(self, **clusters):
        """Each cluster is a list of its nodes' cores."""
        self.members = {name: FakeMember(name, cores) for name, cores in clusters.items()}
        self.now, self.settings, self.state = 1_000_000.0, Settings(), None
        self.apps, self.policies, self.generated, self.extras = {}, {}, {}, []
        self.jobs, self.configs, self.hand_written, self.restrictions = {}, {}, {}, {}
        # Indivisible workloads of other projects' kinds.
        self.units = {}
        self.karmada = Karmada(self)
        self.taints, self.left, self.blind, self.lag = {}, set(), set(), 0
        # Further fields of Cluster objects, by cluster.
        self.specs, self.annotations, self.statuses = {}, {}, {}
        self._store, self.namespace_labels = {}, {}
        self.writes, self.plan, self.snapshot, self._history = [], None, None, deque()

    def deploy(self, name, replicas, cpu=1, kind="Deployment", template=None, **spec):
        self.apps[name] = App(Ref(NAMESPACE, kind, name), replicas, template or Template(cpu))
        self.policy(name, **spec)

    def policy(self, name, workload=None, **spec):
        kind = self.apps[workload or name].ref.kind if (workload or name) in self.apps else "Deployment"
        selectors = [{"apiVersion": "apps/v1", "kind": kind, "name": workload or name}]
        self.policies[name] = POLICY.parse(
            {"metadata": metadata(name), "spec": {"resourceSelectors": selectors} | spec}
        )

    def cluster_policy(self, name, *selectors, **spec):
        raw = {"metadata": {"name": name, "uid": name}, "spec": {"resourceSelectors": selectors} | spec}
        self.policies[name] = CLUSTER_POLICY.parse(raw)

    def job_policy(self, name="batch", selector=None, **spec):
        self.policy(
            name, resourceSelectors=[{"apiVersion": "batch/v1", "kind": "Job", **(selector or {})}], **spec
        )

    def config_policy(self, name="objects", selector=None, **spec):
        self.policy(
            name, resourceSelectors=[{"apiVersion": "v1", "kind": "ConfigMap", **(selector or {})}], **spec
        )

    def delete_policy(self, name, foreground=False):
        policy = self.policies.pop(name)
        if foreground:
            self.policies[name] = policy.changed(deleted_at="now")

    def catch_all(self, cluster, priority=0, fleet_wide=False):
        """A hand-written policy that sends every workload and ConfigMap that it can get to one cluster."""
        scheduling = {"replicaSchedulingType": "Divided", "replicaDivisionPreference": "Weighted"}
        spec = {
            "resourceSelectors": [{"apiVersion": version, "kind": kind} for version, kind in _CATCH_ALL],
            "placement": {"clusterAffinity": {"clusterNames": [cluster]}, "replicaScheduling": scheduling},
            "priority": priority,
        }
        own = {"name": FLEET_WIDE} if fleet_wide else metadata("catch-all")
        self.hand_written[own["name"]] = PROPAGATION.parse({"metadata": own, "spec": spec})

    def submit(self, name, pods=1, cpu=1, seconds=10, **more):
        ref = Ref(NAMESPACE, "Job", name)
        self.jobs[name] = Batch(ref, f"{name}-{self.now}", pods, cpu, seconds, self.now, **more)
        return self.jobs[name]

    def add_config(self, name="settings", **labels):
        self.configs[name] = Config(Ref(NAMESPACE, "ConfigMap", name), labels=labels)

    def set_budget(self, name, **limit):
        self._restrict("PodDisruptionBudget", name, limit | {"selector": {"matchLabels": {"app": name}}})

    def override(self, name, cluster, cpu):
        app, patch = self.apps[name], {"path": "/spec/template/spec/containers/0/resources"}
        app.overrides[cluster] = cpu
        selector = {"apiVersion": "apps/v1", "kind": app.ref.kind, "name": name}
        rules = [{"overriders": {"plaintext": [patch]}}]
        self._restrict("OverridePolicy", name, {"resourceSelectors": [selector], "overrideRules": rules})

    def _restrict(self, kind, name, spec):
        self.restrictions[kind, name] = _KINDS[kind].parse({"metadata": metadata(name), "spec": spec})

    def unjoin(self, cluster):
        """Karmada removes all that it has put there."""
        self.left.add(cluster)
        self.members[cluster].keep_only(set(), self.now)
        for resource in self.resources:
            for by_cluster in (resource.works, resource.tried, resource.reports):
                by_cluster.pop(cluster, None)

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
        self.plan = plan(self.snapshot, self.table, self.settings, self.state)
        for failure in () if self.expects_failures else self.plan.state.failures.values():
            raise failure.error
        self.state = self.plan.state
        if scope := self.state.queue.search:
            self.proposals = last(self.plan.search(scope)) or ()
        for key in self.plan.outdated:
            policy = self.policies[key[1]]
            fields = {name: getattr(policy, name) for name in type(policy).model_fields}
            self.policies[key[1]] = type(policy)(**fields | {"status": self.plan.statuses[key].to_json()})
        needed = [write for write in self.plan.writes if write.needed]
        self.write(needed)
        if needed:
            self.propagate()
        return needed

    def write(self, writes):
        for write in writes:
            self.generated.pop(write.key[1], None)
            if write.body:
                self.generated[write.key[1]] = PROPAGATION.parse(write.body)
        self.writes += writes

    def propagate(self):
        """Karmada and the members do all that they can at this moment."""
        collector, detector, scheduler, *delivery, reporter = CONTROLLERS
        self.take_turns([collector, detector, *[scheduler] * 4, *delivery, "members", reporter])

    def take_turns(self, actors):
        for actor in actors:
            self.take_turn(actor)

    def take_turn(self, actor):
        if actor == "members":
            for member in self.members.values():
                member.run(self.now)
        else:
            getattr(self.karmada, actor)()

    @property
    def resources(self):
        return [*self.apps.values(), *self.jobs.values(), *self.units.values(), *self.configs.values()]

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

    def split(self, name):
        """As Karmada has divided it."""
        return self.apps[name].split

    def condition(self, name, kind="Ready"):
        return next(
            item for item in self.plan.statuses[self.policies[name].key].conditions if item.type == kind
        )

    def listed(self, name, policy="batch"):
        return next(
            item for item in self.plan.statuses[self.policies[policy].key].workloads if item.name == name
        )

    def stored(self, kind, raw):
        """As in the operator's store, an object that has not changed is the same object."""
        key, text = (kind, raw["metadata"]["name"]), repr(raw)
        if self._store.get(key, ("",))[0] != text:
            self._store[key] = text, kind.parse(raw)
        return self._store[key][1]

    def _snapshot(self):
        down = Member(problem="Prometheus cannot be reached")
        seen = {name: down if name in self.blind else member for name, member in self._history[0].items()}
        workloads = [*self.apps.values(), *self.jobs.values(), *self.units.values()]
        adapters = Snapshot(0, {}).including(self.extras).adapters
        kinds = {each.ref: adapters.of(each.api_version, each.selector["kind"]) for each in workloads}
        return Snapshot(self.now, seen).including(
            [
                *(self._cluster(name) for name in self.members if name not in self.left),
                KarmadaNamespace(name=NAMESPACE, labels=self.namespace_labels),
                *self.policies.values(),
                *self.generated.values(),
                *self.hand_written.values(),
                *(
                    self.stored(_kind_of(kinds[each.ref]), each.manifest())
                    for each in workloads
                    if kinds[each.ref]
                ),
                *(self.stored(BINDING, each.binding()) for each in self.resources if each.spec),
                *self.restrictions.values(),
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
        status |= self.statuses.get(name, {})
        metadata = {"name": name, "annotations": self.annotations.get(name, {})}
        spec = {"taints": self.taints.get(name, [])} | self.specs.get(name, {})
        return self.stored(CLUSTER, {"metadata": metadata, "spec": spec, "status": status})


class JobWorld(World):
    """With a policy for all Jobs."""

    def __init__(self, **clusters):
        super().__init__(**clusters)
        self.job_policy()
