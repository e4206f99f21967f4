"""Judges the safety rules as an outsider would: by the users' specs, our writes and the members' pods.

It never looks at a plan or at the annotation. It knows only whether Karmada has caught up, since a write
cannot be blamed for what happened after it was made.
"""

import math
from collections import Counter, defaultdict
from dataclasses import dataclass, field

from smartprop.scheduling.model.division import counts_under
from tests.world.member import NEVER


@dataclass
class _Record:
    """One resource since it was last at rest: Karmada idle, and no cluster held."""

    # Ours from its claim on, until no smart policy has selected it for the time that the manual gives.
    managed: bool = False
    selected_at: float = -math.inf
    # The pods that ran at rest, and the fewest ready ones and the lowest floor since.
    pods: set = field(default_factory=set)
    fewest: int = 0
    floor: float = math.inf
    # What the user has scaled away, and the clusters that there has been a reason to leave.
    scaled_away: int = 0
    may_leave: set = field(default_factory=set)
    # Added replicas that the operator has yet to act on, and those that met a rollout and may move later.
    added: int = 0
    added_in_rollout: int = 0
    # Something happened while a write was on its way.
    overtaken: bool = False
    # The last few generated policies, so that going back is told from going somewhere new.
    weights: list = field(default_factory=list)
    # By the spec.suspension that the operator last acted on.
    held_by_user: frozenset = frozenset()


class Judge:
    def __init__(self, world):
        self.world, self.tally = world, Counter()
        self._records = defaultdict(_Record)
        self._job_pods = defaultdict(set)

    def forget(self, resource):
        self._records.pop(resource.ref, None)

    def scaled(self, app, replicas):
        # With no policy in force, the weights may be from before a cluster left. Karmada goes back to them.
        generated = self._generated(app)
        unplanned = generated and all(each.spec.hands_off for each in self._policies(app))
        self._records[app.ref].overtaken |= bool(unplanned) and app.split != self._split(app, generated)
        self._records[app.ref].scaled_away += max(app.replicas - replicas, 0)
        self._records[app.ref].added += max(replicas - app.replicas, 0)

    def disturbed(self, resources):
        """Call before an event that changes what these resources can spare."""
        for resource in resources:
            self._records[resource.ref].overtaken |= not self.world.karmada.is_idle(resource)

    def catching_up(self, resources):
        """A member is about to get all that it has missed."""
        for resource in resources:
            self._records[resource.ref].overtaken = True

    def unjoining(self):
        """Karmada divides anew, and the weights of a suspended policy may be from an earlier fleet."""
        self.disturbed(self.world.resources)
        frozen = (
            app
            for app in self.world.apps.values()
            if any(each.spec.hands_off for each in self._policies(app))
        )
        self.catching_up(frozen)

    def look(self):
        for app in self.world.apps.values():
            record = self._update(app, self.world.running(app.ref.name))
            record.fewest = min(record.fewest, len(self.world.running(app.ref.name)))
            record.floor = min(record.floor, self._floor(app))
            record.may_leave |= self._reasons_to_leave(app)
        for config in self.world.configs.values():
            self._update(config, self._managed_pods())
        for job in self.world.jobs.values():
            members = self.world.members.values()
            runs = [
                member for member in members if job.ref in member.jobs and member.jobs[job.ref].uid == job.uid
            ]
            self._job_pods[job.uid] |= {pod for member in runs for pod in member.live(job.ref) if pod.node}
            assert len(self._job_pods[job.uid]) <= job.replicas, f"{job.ref} ran twice"

    def delivery(self, deliver):
        """Pods that stop while Karmada updates the members stop for a count, and not for a rollout."""
        world = self.world
        running = {name: world.running(name) for name in world.apps}
        objects = {name: set(member.objects) for name, member in world.members.items()}
        deliver()
        for name, before in running.items():
            if (stopped := before - world.running(name)) and self._records[world.apps[name].ref].managed:
                self._check_stopped(world.apps[name], stopped)
        for name, member in world.members.items():
            for ref in objects[name] - member.objects:
                record = self._records[ref]
                users = record.pods & self._managed_pods() & set(member.pods)
                assert not (record.managed and users), f"{ref} was deleted from {name} under its pods"

    def wrote(self, writes):
        """Call with each cycle's writes, before Karmada acts on them."""
        self.tally.update(cycles=1, writes=len(writes))
        for resource in filter(self._policies, self.world.resources):
            self._records[resource.ref].selected_at = self.world.now
            if active := [each.spec for each in self._policies(resource) if not each.spec.hands_off]:
                self._records[resource.ref].held_by_user = active[0].held_clusters
        for write in writes:
            policy = self.world.generated.get(write.key[1])
            unscheduled = not policy or "schedulerName" in policy.spec
            assert unscheduled or policy.cluster_names, f"{policy.name} names no cluster"
            if write.ref and (app := self.world.apps.get(write.ref.name)):
                self._note_added(app)
        for app in self.world.apps.values():
            if generated := self._generated(app):
                self._check_weights(app, generated)
                self._check_status(app, generated)

    def is_in_transit(self, resource):
        """It is Duplicated, or has a hold that no user has asked for."""
        spec, asked = resource.spec or {}, self._records[resource.ref].held_by_user
        copied = (
            spec.get("placement", {}).get("replicaScheduling", {}).get("replicaSchedulingType")
            == "Duplicated"
        )
        return copied or not set(_held(spec)) <= asked

    def _update(self, resource, pods):
        world, record = self.world, self._records[resource.ref]
        wanted = world.now - record.selected_at < world.settings.handover_seconds
        record.managed = wanted and (record.managed or resource.claimed_by in world.generated)
        if world.karmada.is_idle(resource):
            record.overtaken = False
            if not (self.is_in_transit(resource) or self._lends(resource)):
                record.pods, record.fewest, record.floor = pods, len(pods), math.inf
                # Karmada ignores the scaling of a workload that has no policy.
                record.scaled_away = max(sum(resource.split.values()) - (resource.content()[0] or 0), 0)
                record.may_leave = set()
        return record

    def _lends(self, resource):
        """A step may borrow a share from a cluster that the user holds, and then needs no hold of its own."""
        held = (
            (name, self.world.members[name].copies.get(resource.ref)) for name in _held(resource.spec or {})
        )
        return any(copy and copy.replicas > resource.split.get(name, 0) for name, copy in held)

    def _note_added(self, app):
        record, statuses = self._records[app.ref], (each.get("status", {}) for each in app.reports.values())
        rolling = any(each.get("updatedReplicas", 0) < each.get("replicas", 0) for each in statuses)
        if rolling:
            record.added_in_rollout += record.added
        record.added = 0

    def _check_stopped(self, app, stopped):
        record, left = self._records[app.ref], len(self.world.running(app.ref.name))
        self.tally.update(stops=1, excused=record.overtaken)
        if record.overtaken:
            return
        unasked = [pod for pod in stopped & record.pods if pod.node.partition("-")[0] not in record.may_leave]
        record.added_in_rollout -= max(len(unasked) - record.scaled_away, 0)
        assert record.added_in_rollout >= 0, f"{len(unasked)} ready pods of {app.ref} stopped for no reason"
        least = min(record.floor, record.fewest) - record.scaled_away
        assert left >= least, f"{app.ref} fell to {left} ready pods, and its budget was {least}"

    def _check_weights(self, app, generated):
        world, history = self.world, self._records[app.ref].weights
        if history and generated.spec != history[-1].spec and self._records[app.ref].managed:
            self.tally.update(moves=1)
            earlier = [app.split, *(self._split(app, each) for each in history)]
            # With nothing left of it, it is placed like a new one: by Karmada's summaries if need be.
            blind = world.blind if earlier[-1] else ()
            # A step that is undone takes back what it sent.
            sent = Counter(earlier[-1]) - Counter(earlier[1])
            self._records[app.ref].may_leave |= sent.keys()
            # A held cluster still runs the count that it had before the step.
            copies = ((name, member.copies.get(app.ref)) for name, member in world.members.items())
            earlier.append({name: copy.replicas for name, copy in copies if copy})
            for name, count in self._split(app, generated).items():
                if count > max(split.get(name, 0) for split in earlier):
                    assert world.members[name].up, f"{name} is not Ready, and got more of {app.ref}"
                    assert name not in blind, f"{name} has no data, and got more of {app.ref}"
                    assert not world.taints.get(name), f"{name} is tainted, and got more of {app.ref}"
                    assert self._is_movable(app), f"{app.ref} moved without its volumes"
        if not history or generated.spec != history[-1].spec:
            history[:] = [*history[-1:], generated]

    def _check_status(self, app, generated):
        down = [name for name in self._split(app, generated) if not self.world.members[name].up]
        for policy in self._policies(app):
            ready = next(item for item in policy.status["conditions"] if item["type"] == "Ready")
            assert not down or ready["status"] == "False", f"Ready is true while {app.ref} is in {down[0]}"

    def _generated(self, app):
        policy = self.world.generated.get(app.ref.generated_key[1])
        return policy if policy and policy.weights and app.claimed_by in ("", policy.name) else None

    def _split(self, app, policy):
        """What the members are told. A held one hears nothing."""
        joined = {name: weight for name, weight in policy.weights.items() if name not in self.world.left}
        told = counts_under(policy.division._replace(weights=joined), app.replicas, app.uid)
        return {name: count for name, count in told.items() if name not in policy.held}

    def _policies(self, resource):
        return [
            policy
            for policy in self.world.policies.values()
            for selector in policy.spec.resource_selectors
            if selector.kind == resource.ref.kind and selector.name in (None, resource.ref.name)
            if not policy.deleted_at
        ]

    def _is_movable(self, app):
        return app.ref.kind == "Deployment" or any(each.spec.stateful.move for each in self._policies(app))

    def _floor(self, app):
        stops_first = any(policy.spec.moves.max_surge == 0 for policy in self._policies(app))
        if app.ref.kind == "Deployment" and app.template.strategy != "Recreate" and not stops_first:
            rolling = any(_is_rolling(app, member) for member in self.world.members.values())
            return app.replicas - rolling * app.template.unavailable(app.replicas)
        allowed = [policy.spec.moves.max_unavailable for policy in self._policies(app)]
        own = min((_remainder(app.replicas, each) for each in allowed), default=app.replicas)
        budget = self.world.restrictions.get(("PodDisruptionBudget", app.ref.name))
        return max(own, budget.min_available if budget else 0)

    def _reasons_to_leave(self, app):
        world, clusters = self.world, set()
        if not self._is_movable(app):
            return clusters
        for spec in (policy.spec for policy in self._policies(app)):
            rules = spec.placement
            if (
                spec.rebalance.enabled
                or rules.spread_constraints
                or rules.max_replicas_per_cluster
                or rules.min_replicas_per_cluster
            ):
                return set(world.members)
            if affinity := rules.cluster_affinity:
                clusters |= {
                    *(affinity.exclude or ()),
                    *world.members.keys() - (affinity.cluster_names or world.members),
                }
        for name, member in world.members.items():
            drained = any(taint["effect"] == "NoExecute" for taint in world.taints.get(name, ()))
            if drained or _is_rolling(app, member) or not member.up:
                clusters.add(name)
        return clusters

    def _managed_pods(self):
        refs = {ref for ref, record in self._records.items() if record.managed}
        pods = (*member.pods for member in self.world.members.values())
        return {pod for pod in pods if pod.ref in refs and pod.node and pod.gone_at == NEVER}


def _held(spec):
    return spec.get("suspension", {}).get("dispatchingOnClusters", {}).get("clusterNames", ())


def _is_rolling(app, member):
    return any(pod.template != member.copies[app.ref].template for pod in member.live(app.ref))


def _remainder(replicas, unavailable):
    """As the manual defines moves.maxUnavailable."""
    if unavailable == "100%":
        return 0
    count = unavailable if isinstance(unavailable, int) else math.ceil(replicas * int(unavailable[:-1]) / 100)
    return max(replicas - count, 1)
