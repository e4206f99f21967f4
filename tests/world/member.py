"""A member cluster: its Deployment controller, scheduler and kubelets. Sizes are whole cores."""

import itertools
import math
from collections import Counter
from dataclasses import dataclass, field, replace

from smartprop.cluster.members import Member, Node, PodGroup
from smartprop.workloads.complaints import Complaint
from smartprop.workloads.workload import Ref

NEVER = math.inf
_serial = itertools.count()


@dataclass(frozen=True)
class Template:
    cpu: int
    start_seconds: float = 1
    max_surge: str = "25%"
    max_unavailable: str = "25%"
    strategy: str = "RollingUpdate"
    paused: bool = field(default=False, compare=False)

    def surge(self, replicas):
        return math.ceil(replicas * int(self.max_surge[:-1]) / 100)

    def unavailable(self, replicas):
        return replicas * int(self.max_unavailable[:-1]) // 100


@dataclass(eq=False)
class Pod:
    ref: Ref
    template: Template
    created: float
    node: str | None = None
    ready_at: float = NEVER
    gone_at: float = NEVER
    failing: bool = False
    serial: int = field(default_factory=lambda: next(_serial))


@dataclass
class Copy:
    """A workload as dispatched. `sizes` are its ReplicaSets, oldest first."""

    replicas: int
    template: Template
    template_generation: int
    sizes: Counter = field(default_factory=Counter)
    generation: int = 1


@dataclass
class Run:
    """A Job in one member."""

    uid: str
    cluster: str
    pods: int
    seconds: int
    started: float
    running_since: float = 0
    ended: float = 0


class FakeMember:
    def __init__(self, name, cores):
        self.name, self.cores = name, {f"{name}-{index}": size for index, size in enumerate(cores)}
        self.copies, self.pods = {}, []
        self.jobs, self.objects = {}, set()
        # Workloads that its API server will neither create nor update.
        self.refuses = set()
        self.up, self.since = True, 0
        # What no source shows: workloads that no node accepts, a cap on pods, and pods that crash.
        self.rejects, self.quota, self.crashing = set(), NEVER, False
        # What its API would show, by template: why pods are not created, and why they do not run.
        self.denials, self.failures, self._complaints = {}, {}, {}
        self.busy = 0
        # Cores that a webhook adds to every pod.
        self.sidecar = 0

    def receive(self, ref, replicas, template, generation):
        template = replace(template, cpu=template.cpu + self.sidecar)
        copy = self.copies.setdefault(ref, Copy(replicas, template, generation))
        if (copy.replicas, copy.template, copy.template_generation) != (replicas, template, generation):
            copy.generation += 1
        if replicas != copy.replicas:
            _scale(copy, replicas)
        copy.replicas, copy.template, copy.template_generation = replicas, template, generation

    def start_job(self, ref, run, template, now):
        for pod in self.live(ref):
            _stop(pod, now)
        self.jobs[ref] = run
        self.pods += [Pod(ref, template, now) for _ in range(run.pods)]

    def keep_only(self, refs, now):
        """Deletes every other object, and stops the pods that no count calls for any more."""
        self.copies = {ref: copy for ref, copy in self.copies.items() if ref in refs}
        self.jobs = {ref: run for ref, run in self.jobs.items() if ref in refs}
        self.objects &= refs
        for pod in self.pods:
            if pod.ref not in refs:
                _stop(pod, now)
        for ref, copy in self.copies.items():
            for template, size in copy.sizes.items():
                self._shrink(ref, template, size, now)

    def run(self, now):
        for ref, run in self.jobs.items():
            self._tend(ref, run, now)
        self.pods = [pod for pod in self.pods if pod.gone_at > now]
        for ref, copy in self.copies.items():
            # The real controller goes on with a rollout only once its ReplicaSets have followed a scale.
            self._follow_sizes(ref, copy, now)
            self._roll(ref, copy, now)
            self._follow_sizes(ref, copy, now)
        self.pods = [pod for pod in self.pods if pod.gone_at > now]
        self._schedule(now)
        self._fail(now)

    def live(self, ref):
        return [pod for pod in self.pods if pod.ref == ref and pod.gone_at == NEVER]

    def ready(self, ref, now):
        return [pod for pod in self.live(ref) if pod.ready_at <= now]

    def status(self, ref, now):
        copy, ready = self.copies[ref], len(self.ready(ref, now))
        only_deployments = {
            "unavailableReplicas": copy.sizes.total() - ready,
            "observedGeneration": copy.generation,
        }
        return (only_deployments if ref.kind == "Deployment" else {}) | {
            "replicas": len(self.live(ref)),
            "readyReplicas": ready,
            "availableReplicas": ready,
            "updatedReplicas": sum(pod.template == copy.template for pod in self.live(ref)),
            "generation": copy.generation,
            "resourceTemplateGeneration": copy.template_generation,
        }

    def observe(self, now):
        nodes = {name: Node(name, _amounts(cores, 110), _amounts(0, 0)) for name, cores in self.cores.items()}
        groups = {}
        for pod in self.pods:
            size = _amounts(pod.template.cpu, 1)
            group = groups.setdefault(pod.ref, {}).setdefault(pod.template, PodGroup(size))
            group.newest_created = max(group.newest_created, pod.created)
            if pod.node is None:
                group.unschedulable += 1
                continue
            if pod.failing and pod.gone_at == NEVER:
                group.failure = self.failures.get(pod.template, "")
            (group.bound if pod.gone_at == NEVER else group.terminating)[pod.node] += 1
            for name, amount in size.items():
                nodes[pod.node].requested[name] += amount
        for node in nodes.values():
            node.measured = {
                name: node.requested[name] + self.busy * node.allocatable[name] for name in ("cpu", "memory")
            }
        pods = {ref: list(parts.values()) for ref, parts in groups.items()}
        return Member(now, list(nodes.values()), pods, complaints=dict(self._complaints))

    def _roll(self, ref, copy, now):
        if copy.template.paused:
            return
        new, old = copy.template, [template for template in +copy.sizes if template != copy.template]
        ceiling = copy.replicas + (new.surge(copy.replicas) if old else 0)
        copy.sizes[new] = min(copy.replicas, copy.sizes[new] + max(ceiling - copy.sizes.total(), 0))
        ready = Counter(pod.template for pod in self.ready(ref, now))
        least = copy.replicas - new.unavailable(copy.replicas)
        removable = copy.sizes.total() - least - max(copy.sizes[new] - ready[new], 0)
        if removable <= 0:
            return
        # Unready old pods go first, and ready ones only while more than enough are ready.
        for budget, kept in ((removable, ready), (ready.total() - least, Counter())):
            for template in old:
                removed = max(min(budget, copy.sizes[template] - kept[template]), 0)
                copy.sizes[template] -= removed
                budget -= removed

    def _follow_sizes(self, ref, copy, now):
        for template, size in copy.sizes.items():
            self._resize(ref, template, size, now)

    def _shrink(self, ref, template, size, now):
        pods = [pod for pod in self.live(ref) if pod.template == template]
        for pod in sorted(pods, key=lambda pod: (pod.node is None, pod.ready_at, pod.serial))[size:]:
            _stop(pod, now)
        return len(pods)

    def _tend(self, ref, run, now):
        pods = self.live(ref)
        if pods and all(pod.node for pod in pods) and not run.running_since:
            run.running_since = now
        if run.running_since and not run.ended and now >= run.running_since + run.seconds:
            run.ended = now
            for pod in pods:
                pod.gone_at = now

    def _resize(self, ref, template, size, now):
        for _ in range(size - self._shrink(ref, template, size, now)):
            if words := self.denials.get(template):
                first = self._complaints[ref].first if ref in self._complaints else now
                self._complaints[ref] = Complaint(words, first, now)
            elif len(self.pods) < self.quota:
                self.pods.append(Pod(ref, template, now))

    def _fail(self, now):
        for pod in self.pods:
            if pod.node and pod.failing != (pod.template in self.failures):
                pod.failing = not pod.failing
                pod.ready_at = NEVER if pod.failing else now + pod.template.start_seconds

    def _schedule(self, now):
        free = dict(self.cores)
        for pod in self.pods:
            if pod.node:
                free[pod.node] -= pod.template.cpu
        for pod in self.pods:
            fitting = [name for name in free if free[name] >= pod.template.cpu] if not pod.node else []
            if fitting and pod.ref.name not in self.rejects:
                pod.node = max(fitting, key=free.get)
                pod.ready_at = NEVER if self.crashing else now + pod.template.start_seconds
                free[pod.node] -= pod.template.cpu


def _stop(pod, now):
    pod.gone_at = min(pod.gone_at, now + 2 if pod.node else now)


def _amounts(cores, pods):
    return {"cpu": cores * 1000, "memory": cores * 2**30, "pods": pods}


def _scale(copy, replicas):
    """Kubernetes' proportional scaling, for a change of count in the middle of a rollout."""
    active = sorted(+copy.sizes, key=lambda template: -copy.sizes[template])
    if len(active) == 1:
        copy.sizes[active[0]] = replicas
    if len(active) < 2:
        return
    was, allowed = (count + copy.template.surge(count) for count in (copy.replicas, replicas))
    change = allowed - copy.sizes.total()
    limit = min if change > 0 else max
    for template in active:
        share = math.floor(copy.sizes[template] * allowed / was + 0.5) - copy.sizes[template]
        share = limit(share, change) if change else 0
        copy.sizes[template] += share
        change -= share
    copy.sizes[active[0]] = max(copy.sizes[active[0]] + change, 0)
