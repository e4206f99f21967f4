"""Karmada's controllers and the garbage collector. Each is a step of its own, to run in any order."""

from typing import NamedTuple

from smartprop.api.policy import KIND, Policy
from smartprop.api.propagation import is_duplicated, static_weights
from smartprop.planner.output.job_writes import ONLY_FOR
from smartprop.scheduling.model.division import divide

CONTROLLERS = "collector", "detector", "scheduler", "dispatcher", "executor", "reporter"


class Work(NamedTuple):
    count: int
    content: object
    suspended: bool


class Karmada:
    has_admission_rules = True

    def __init__(self, world):
        self._world = world

    def collector(self):
        """Deletes what has lost its owner. An owner that is deleted in the foreground goes last."""
        world = self._world
        alive = {(KIND, policy.uid) for policy in world.policies.values() if not policy.deleted_at}
        alive |= {(each.selector["kind"], each.uid) for each in world.resources}
        for name, policy in list(world.generated.items()):
            if policy.owners and not any((owner.kind, owner.uid) in alive for owner in policy.owners):
                del world.generated[name]
        world.policies = {name: policy for name, policy in world.policies.items() if not policy.deleted_at}

    def detector(self):
        """Claims, and copies the policy to the binding. The split is left as it was."""
        for resource in self._world.resources:
            holder = self._holder(resource)
            resource.claimed_by = holder.name if holder else ""
            if holder and self._is_refused(holder, resource):
                continue
            if holder and (resource.spec, resource.detected) != (holder.spec, resource.content()):
                resource.spec, resource.detected = holder.spec, resource.content()
                resource.binding_generation += 1

    def scheduler(self):
        """Works a split out in one step and writes it in the next, whatever has changed in between."""
        for resource in self._world.resources:
            if resource.unwritten:
                (resource.scheduled_for, resource.split), resource.unwritten = resource.unwritten, None
                resource.binding_generation += 1
            elif resource.claimed_by and resource.spec and "schedulerName" not in resource.spec:
                resource.unwritten = self._new_schedule(resource)
                if not resource.unwritten:
                    resource.scheduled_generation = resource.binding_generation

    def dispatcher(self):
        for resource in self._world.resources:
            resource.works = self._works(resource)

    def executor(self):
        """A suspension holds back an update, and not a deletion."""
        world = self._world
        for name, member in world.members.items():
            if member.up and name not in world.left:
                for resource in world.resources:
                    self._apply(resource, member)
                member.keep_only({each.ref for each in world.resources if name in each.works}, world.now)

    def reporter(self):
        for resource in self._world.resources:
            resource.reports = {
                name: entry for name in resource.works if (entry := self._report(resource, name))
            }

    def is_idle(self, resource):
        """No controller but the reporter has anything left to do for it."""
        holder, members = self._holder(resource), self._world.members
        if resource.claimed_by != (holder.name if holder else "") or resource.unwritten:
            return False
        if holder and ((holder.spec, resource.content()) != (resource.spec, resource.detected)):
            return False
        scheduled = holder and "schedulerName" not in holder.spec
        if (scheduled and self._new_schedule(resource)) or resource.works != self._works(resource):
            return False
        return all(
            resource.tried.get(name) == self._attempt(resource, member)
            for name, member in members.items()
            if member.up and name not in self._world.left
        )

    def _is_refused(self, policy, resource):
        """By the admission rule that keeps a Job's policy to that Job."""
        tolerations = policy.spec["placement"].get("clusterTolerations", ())
        others = {each["value"] for each in tolerations if each.get("key") == ONLY_FOR} - {resource.uid}
        return self.has_admission_rules and bool(others) and not policy.suspended

    def _holder(self, resource):
        """The first claim stands. After it come the scope, priority, the closest selector and the name."""
        world = self._world
        policies = [*world.generated.values(), *world.hand_written.values()]
        best = min(
            (policy for policy in policies if _closeness(policy, resource)),
            key=lambda each: (
                each.name != resource.claimed_by,
                not each.namespace,
                -each.priority,
                -_closeness(each, resource),
                each.name,
            ),
            default=None,
        )
        foreign = best and best.name in world.hand_written and best.name != resource.claimed_by
        return None if foreign and self._is_turned_down(best, resource) else best

    def _is_turned_down(self, rival, resource):
        """By the admission rules that keep what a smart policy selects for that policy's intake."""
        for policy in (each for each in self._world.policies.values() if isinstance(each, Policy)):
            in_force = policy.spec.mode == "Enforce" and not (policy.spec.suspend or policy.deleted_at)
            has_intake = policy.status.get("observedGeneration") == policy.generation and (
                resource.selector["kind"] not in policy.status.get("uncontested", ())
            )
            contested = not rival.namespace or (policy.namespace and not has_intake)
            if self.has_admission_rules and in_force and contested and _closeness(policy.spec, resource):
                return True
        return False

    def _new_schedule(self, resource):
        placement, (replicas, *_) = resource.spec["placement"], resource.detected
        joined = self._world.members.keys() - self._world.left
        allowed = sorted(joined & set(placement["clusterAffinity"]["clusterNames"]))
        whole = sum(resource.split.values()) == replicas and resource.split.keys() <= joined
        if replicas is None:
            split = dict.fromkeys(allowed, 0)
        elif is_duplicated(placement):
            split = dict.fromkeys(allowed, replicas) if replicas else {}
        elif whole and placement == resource.scheduled_for:
            return None
        else:
            weights = {name: weight for name, weight in static_weights(placement).items() if name in joined}
            split = divide(replicas, weights or dict.fromkeys(allowed, 1), resource.uid)
        return None if (placement, split) == (resource.scheduled_for, resource.split) else (placement, split)

    def _works(self, resource):
        suspension = (resource.spec or {}).get("suspension", {})
        held = suspension.get("dispatchingOnClusters", {}).get("clusterNames", ())
        return {
            name: Work(count, resource.detected, bool(suspension.get("dispatching")) or name in held)
            for name, count in resource.split.items()
            if name not in self._world.left
        }

    def _attempt(self, resource, member):
        """A suspended Work keeps the outcome of its last try."""
        work, earlier = resource.works.get(member.name), resource.tried.get(member.name)
        if work and work.suspended:
            return work, bool(earlier and earlier[1])
        return work and (work, resource.ref.name in member.refuses)

    def _apply(self, resource, member):
        attempt = resource.tried[member.name] = self._attempt(resource, member)
        if attempt and not (attempt[0].suspended or attempt[1]):
            resource.deliver(member, attempt[0].count, attempt[0].content, self._world.now)

    def _report(self, resource, cluster):
        member, attempt = self._world.members[cluster], resource.tried.get(cluster)
        if not member.up:
            return resource.reports.get(cluster)
        if attempt and attempt[1]:
            return {"applied": False, "appliedMessage": "an admission rule denied the request"}
        status = attempt and resource.status_in(member, self._world.now)
        return status and {"applied": True, "status": status}


def _closeness(policy, resource):
    """0 if the policy does not select the resource."""
    ranks = [0]
    for selector in policy.selectors:
        if selector["kind"] != resource.selector["kind"]:
            continue
        if "name" in selector:
            ranks.append(3 * (selector["name"] == resource.ref.name))
        elif "labelSelector" in selector:
            ranks.append(2 * (selector["labelSelector"]["matchLabels"].items() <= resource.labels.items()))
        else:
            ranks.append(1)
    return max(ranks)
