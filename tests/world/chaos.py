"""Random events against the planner, with the safety rules checked after each cycle."""

import math
import random
from collections import Counter

from smartprop.api.propagation import Propagation
from tests.world.member import NEVER, Template
from tests.world.world import World

CLUSTERS = {"a": [4, 4, 4], "b": [8, 8], "c": [2] * 6, "d": [16], "e": [6, 3]}
NAMES = [f"app{number}" for number in range(7)]


class Chaos:
    def __init__(self, seed):
        self.random, self.world = random.Random(seed), World(**CLUSTERS)
        self.tally = Counter()

    def run(self, steps):
        events = [getattr(self, name) for name in sorted(dir(self)) if name.startswith("event_")]
        for _ in range(steps):
            self.random.choice(events)()
            for _ in range(self.random.choice([1, 1, 2, 6])):
                self._cycle(self.random.choice([1, 1, 3, 10]))
        self._check_that_it_comes_to_rest()
        return self.tally

    def event_deploy_or_delete(self):
        name, choice = self.random.choice(NAMES), self.random.choice
        if name not in self.world.apps:
            kind = "StatefulSet" if name == NAMES[0] else "Deployment"
            template = Template(
                choice([1, 1, 2, 3]), choice([1, 5, 20]), max_unavailable=choice(["0%", "25%"])
            )
            self.world.deploy(name, self.random.randint(1, 10), kind=kind, template=template, **self._spec())
        elif self.random.random() < 0.3:
            ref = self.world.apps.pop(name).ref
            del self.world.policies[name]
            self.world.generated.pop(f"smartprop-{ref.kind.lower()}-{name}", None)

    def event_scale(self):
        if name := self._app():
            self.world.change(name, self.random.randint(0, 12))

    def event_rollout(self):
        if name := self._app():
            self.world.change(name, cpu=self.random.randint(1, 4))

    def event_edit_policy(self):
        if name := self._app():
            self.world.policy(name, **self._spec())

    def event_outage(self):
        for member in self.random.sample(list(self.world.members.values()), self.random.choice([1, 1, 1, 4])):
            up = self.random.random() < 0.7
            if up != member.up:
                self.world.set_up(member.name, up)

    def event_taint(self):
        effect = self.random.choice([None, None, None, "NoSchedule", "NoExecute"])
        self.world.taints[self._member().name] = [{"key": "drain", "effect": effect}] if effect else []

    def event_monitoring(self):
        self.world.lag = self.random.choice([0, 0, 5, 60])
        self.world.blind = set(self.random.sample(list(CLUSTERS), self.random.choice([0, 0, 0, 1, 5])))

    def event_hidden_trouble(self):
        member, chance = self._member(), self.random.random
        member.rejects = {self.random.choice(NAMES)} if chance() < 0.2 else set()
        member.quota, member.crashing = 4 if chance() < 0.15 else NEVER, chance() < 0.1
        member.busy = self.random.choice([0, 0, 0.5])

    def event_leave_or_join(self):
        name = self._member().name
        leaves = not self.world.left and self.random.random() < 0.15
        for back in self.world.left:
            self.world.set_up(back, True)
        self.world.left = {name} if leaves else set()
        if leaves:
            self.world.set_up(name, False)
            self.world.members[name].copies = {}

    def event_tamper(self):
        """A generated policy is deleted, which is also how adoption starts, or loses its annotation."""
        if self.world.generated and self.random.random() < 0.3:
            name = self.random.choice(sorted(self.world.generated))
            generated = self.world.generated.pop(name)
            if self.random.random() < 0.5:
                fields = {field: getattr(generated, field) for field in Propagation.model_fields}
                self.world.generated[name] = Propagation(**fields | {"annotations": {}})

    def event_restart(self):
        self.world.timers = {}

    def _app(self):
        return self.random.choice(sorted(self.world.apps)) if self.world.apps else None

    def _member(self):
        return self.world.members[self.random.choice(list(CLUSTERS))]

    def _spec(self):
        choice = self.random.choice
        placement = choice(
            [{}, {}, {"clusterAffinity": {"exclude": [choice(list(CLUSTERS))]}}, {"maxReplicasPerCluster": 4}]
        )
        return {
            "placement": placement,
            "failoverAfterSeconds": 30,
            "moves": {"readyTimeoutSeconds": 40, "cooldownSeconds": 60},
            "rebalance": {"enabled": choice([False, False, True]), "stableSeconds": 10},
            "stateful": {"move": choice([False, False, True])},
            "suspend": self.random.random() < 0.05,
        }

    def _cycle(self, seconds):
        world = self.world
        world.advance(seconds)
        before = {name: (dict(app.split), world.running(name), app.spec) for name, app in world.apps.items()}
        writes = world.decide()
        self.tally.update(cycles=1, writes=len(writes))
        for write in writes:
            assert write.body, "a selected workload's policy was deleted"
            assert write.body["spec"]["placement"]["clusterAffinity"]["clusterNames"]
            self._check(write, *before[write.ref.name])
        return writes

    def _check(self, write, split, running, spec):
        world, app = self.world, self.world.apps[write.ref.name]
        stopped = running - world.running(app.ref.name)
        case = next(case for case in world.plan.cases if case.presence.ref == app.ref)
        if spec is None or any(item.get("suspension", {}).get("dispatching") for item in (spec, app.spec)):
            # Under a reservation, only a copy left over from an outage runs. It stays if it is seen and open.
            leftovers = (
                set() if case.presence.weights else {*case.eligibility.closed, *world.plan.cycle.doubts}
            )
            assert {pod.node.partition("-")[0] for pod in stopped} <= leftovers, (
                "a suspended policy stopped pods"
            )
            return
        held = spec.get("suspension", {}).get("dispatchingOnClusters", {}).get("clusterNames", [])
        ending_step = bool(case.presence.memory.step or held)
        # What Karmada would make of the old weights: it may not have applied a scale or a departure yet.
        split = case.presence.counts
        for cluster in Counter(app.split) - Counter(split):
            assert world.members[cluster].up, "a cluster that is not Ready got more"
            assert ending_step or not split or cluster not in world.blind, "a cluster with no data got more"
            assert ending_step or not world.taints.get(cluster), "a tainted cluster got more"
        assert app.split == split or not split or case.movable, "a StatefulSet moved"
        self.tally.update(moves=app.split != split)
        if stopped and case.presence.settled and not case.lost:
            self.tally.update(stops=1)
            assert ending_step or case.memory.step, "ready pods were stopped outside a step"
            floor = max(app.replicas - math.ceil(app.replicas / 4), 1)
            # A held step has started its new pods already, and may stop as many old ones.
            ahead = _size(case, world.ready(app.ref.name)) if held else 0
            assert len(world.running(app.ref.name)) >= min(floor, len(running) - ahead), (
                "the budget was overspent"
            )

    def _check_that_it_comes_to_rest(self):
        world = self.world
        world.lag, world.blind, world.taints, world.left = 0, set(), {}, set()
        for member in world.members.values():
            member.rejects, member.quota, member.crashing = set(), NEVER, False
            for pod in member.pods:
                pod.ready_at = min(pod.ready_at, world.now) if pod.node else NEVER
            if not member.up:
                world.set_up(member.name, True)
        for _ in range(200):
            self._cycle(5)
        assert not any(self._cycle(5) for _ in range(40)), "a quiet fleet caused writes"


def _size(case, ready):
    step = case.presence.memory.step
    if step and case.memory.retry_after > case.presence.memory.retry_after:
        return sum(max(ready.get(name, 0) - step.before.get(name, 0), 0) for name in step.awaits)
    return (Counter(step.before) - Counter(case.presence.counts)).total() if step else 0
