"""Plays a story, which is a list of events, against the planner and before the judge."""

from functools import cache

from smartprop.api.record import ANNOTATION
from smartprop.api.spec.selectors import may_match
from smartprop.planner.experience import experience_of
from smartprop.planner.observe.cycle import Settings
from smartprop.scheduling.learning.training import train
from tests.world.judge import Judge
from tests.world.karmada import CONTROLLERS
from tests.world.member import NEVER, Template
from tests.world.world import World

CLUSTERS = {"a": [4, 4], "b": [8, 8], "c": [2] * 4, "d": [6, 3]}
ACTORS = (*CONTROLLERS, "members")
_QUICK = {"readyTimeoutSeconds": 40, "cooldownSeconds": 60}
_QUIET_CYCLES, _MOST_CYCLES = 12, 300


class JudgedWorld(World):
    # Who acts between two cycles, and in which order. None lets everyone finish.
    order = None

    def __init__(self, **clusters):
        super().__init__(**clusters)
        self.settings, self.judge = Settings(handover_seconds=60), Judge(self)

    def propagate(self):
        super().propagate() if self.order is None else self.take_turns(self.order)

    def take_turn(self, actor):
        if actor == "executor":
            self.judge.delivery(self.karmada.executor)
        else:
            super().take_turn(actor)
        if actor in ("executor", "members"):
            self.judge.look()

    def write(self, writes):
        super().write(writes)
        self.judge.wrote(writes)


class Chaos:
    """An event is the name of a method, and its arguments. One that does not apply does nothing."""

    def __init__(self, world=JudgedWorld):
        self.world = world(**CLUSTERS)
        self.judge = self.world.judge
        # For each subject, the names of its smart policies and their spec.
        self._names, self._specs = {}, {}

    def play(self, story):
        for event, *arguments in story:
            getattr(self, event)(*arguments)
            self.judge.look()
        self._come_to_rest()
        return self.judge.tally

    def wait(self, cycles, seconds=1, order=None):
        self.world.order = order
        self.world.run(cycles * seconds, every=seconds)

    # What users do

    def deploy(self, name, replicas, template=(1,), rules=None):
        """The workload named db is a StatefulSet."""
        if name not in self.world.apps:
            kind = "StatefulSet" if name == "db" else "Deployment"
            self.world.deploy(name, replicas, kind=kind, template=Template(*template))
            self._names[name] = [name]
            self.edit(name, rules or {})

    def delete(self, name):
        if app := self.world.apps.pop(name, None):
            self.judge.forget(app)
            for policy in self._names.pop(name):
                self.world.delete_policy(policy)
            for kind in ("OverridePolicy", "PodDisruptionBudget"):
                self.world.restrictions.pop((kind, name), None)
            for member in self.world.members.values():
                member.keep_only({*member.copies, *member.jobs, *member.objects} - {app.ref}, self.world.now)

    def scale(self, name, replicas):
        if app := self._disturb(name):
            self.judge.scaled(app, replicas)
            self.world.change(name, replicas)

    def roll_out(self, name, cpu):
        if self._disturb(name):
            self.world.change(
                name, cpu=cpu, start_seconds=self.world.apps[name].template.start_seconds + 0.01
            )

    def budget(self, name, spare):
        if app := self._disturb(name):
            self.world.set_budget(name, minAvailable=max(app.replicas - spare, 0))

    def override(self, name, cluster, cpu):
        if self._disturb(name):
            self.world.override(name, cluster, cpu)

    def submit(self, name, pods, seconds):
        if "batch" not in self._names:
            self._names["batch"] = ["batch"]
            self.edit("batch", {})
        self.world.submit(name, pods, seconds=seconds).uid += f"-{self.judge.tally['jobs']}"
        self.judge.tally.update(jobs=1)

    def add_config(self, by_label):
        if "objects" not in self._names:
            self._names["objects"] = ["objects"]
            self._config_selector = {"labelSelector": {"matchLabels": {"team": "shop"}}} if by_label else {}
            self.world.add_config(team="shop")
            self.edit("objects", {})

    def edit(self, subject, rules):
        """The subject is a workload, batch or objects."""
        if subject in self._names:
            self._disturb(subject)
            defaults = {"failoverAfterSeconds": 30, "moves": _QUICK | rules.get("moves", {})}
            self._specs[subject] = rules | defaults
            for name in self._names[subject]:
                self._apply(subject, name)

    def add_twin(self, subject):
        """One half of a rename. `remove_policy` is the other, and either may come first."""
        if len(self._names.get(subject, "no")) < 2:
            self.judge.tally.update(twins=1)
            self._names[subject].append(f"{subject}-{self.judge.tally['twins']}")
            self._apply(subject, self._names[subject][-1])

    def remove_policy(self, subject, foreground):
        if self._names.get(subject):
            self.world.delete_policy(self._names[subject].pop(0), foreground)

    def catch_all(self, cluster, priority, fleet_wide=False):
        if not self.world.hand_written:
            self.world.catch_all(cluster, priority, fleet_wide)
            self._give_up_unclaimed()

    def tamper(self, name, deletes):
        """A generated policy is deleted, which is also how adoption starts, or loses its annotation."""
        app = self._disturb(name)
        if generated := app and self.world.generated.pop(app.ref.generated_key[1], None):
            if not deletes:
                rest = {key: text for key, text in generated.annotations.items() if key != ANNOTATION}
                self.world.generated[generated.name] = generated.changed(annotations=rest)
            self._give_up_unclaimed()

    # What happens to the fleet

    def outage(self, cluster, up):
        if up != self.world.members[cluster].up:
            (self.judge.catching_up if up else self.judge.disturbed)(self.world.resources)
            self.world.set_up(cluster, up)

    def leave(self, cluster):
        if not self.world.left:
            self.judge.unjoining()
            self.world.unjoin(cluster)

    def join(self):
        """Leaving takes Karmada ten seconds, in which the operator sees it."""
        if self.world.left:
            self.wait(1, 10)
        self.judge.disturbed(self.world.resources)
        self.world.left = set()

    def taint(self, cluster, effect):
        self.world.taints[cluster] = [{"key": "drain", "effect": effect}] if effect else []

    def refuse(self, cluster, name):
        """The member fails every update of this workload, and of no other."""
        member = self.world.members[cluster]
        self.judge.catching_up(app for app in self.world.apps.values() if app.ref.name in member.refuses)
        member.refuses = {name}

    def trouble(self, cluster, kind):
        member = self.world.members[cluster]
        member.rejects = set(self.world.apps) if kind == "rejects" else set()
        member.quota, member.crashing = 4 if kind == "quota" else NEVER, kind == "crashes"
        member.busy = 0.5 * (kind == "busy")

    def monitoring(self, lag, blind):
        self.world.lag, self.world.blind = lag, set(blind)

    def restart(self):
        self.world.state = None

    def train(self):
        self.world.table = _trained_table()

    def _apply(self, subject, name):
        world, spec = self.world, self._specs[subject]
        if subject == "batch":
            world.job_policy(name, **spec)
        elif subject == "objects":
            world.config_policy(name, self._config_selector, **spec)
        else:
            world.policy(name, subject, **spec)

    def _disturb(self, name):
        app = self.world.apps.get(name)
        self.judge.disturbed([app] if app else [])
        return app

    def _give_up_unclaimed(self):
        """What has no generated policy is lost to a catch-all that outranks its intake, or has none."""
        rivals, generated = self.world.hand_written.values(), self.world.generated.values()
        for resource in self.world.resources:
            intakes = (each for each in generated if "intake" in each.name)
            caught = any(may_match(each.selectors, resource.selector) for each in intakes)
            lost = any(each.namespace or not caught for each in rivals)
            abandoned = lost or self._names.get(resource.ref.name) == []
            if abandoned and resource.claimed_by not in self.world.generated:
                self.judge.forget(resource)

    def _come_to_rest(self):
        world = self.world
        self.join()
        self.monitoring(0, "")
        for name in world.members:
            self.outage(name, True)
            self.taint(name, None)
            self.refuse(name, None)
            self.trouble(name, None)
        self.judge.catching_up(app for app in world.apps.values() if app.overrides)
        for app in world.apps.values():
            app.overrides = {}
        quiet = 0
        for _ in range(_MOST_CYCLES):
            # A move whose pods start too slowly would be tried again for ever.
            for pod in (*member.pods for member in world.members.values()):
                pod.ready_at = min(pod.ready_at, world.now) if pod.node else NEVER
            written = len(world.writes)
            self.wait(1, 20)
            quiet = quiet + 1 if len(world.writes) == written else 0
            if quiet == _QUIET_CYCLES:
                break
        assert quiet == _QUIET_CYCLES, "a quiet fleet causes writes"
        held = [app.ref for app in world.apps.values() if app.claimed_by and self.judge.is_in_transit(app)]
        assert not held, f"{held[0]} is held for good"


@cache
def _trained_table():
    world = World(**CLUSTERS)
    for cpu in (1, 2, 3):
        world.deploy(f"app{cpu}", 4, cpu=cpu)
    experience = experience_of(world.run(3).snapshot, world.settings)
    return train(experience.nodes, experience.mix)
