"""Seeded fleets that Karmada's own static weights have left uneven, and with pods Pending."""

import os
import random
from collections import Counter

from smartprop.kube.resources import PROPAGATION
from smartprop.workloads.workload import Ref
from tests.world import World
from tests.world.member import FakeMember, Template
from tests.world.resources import NAMESPACE, App, metadata

SEEDS = range(int(os.environ.get("FUZZ_ROUNDS", "60")) // 30)


class RankingMember(FakeMember):
    """Like a ReplicaSet, it stops pods on its most crowded nodes first, as defragmentation expects."""

    def _shrink(self, ref, template, size, now):
        pods = [pod for pod in self.live(ref) if pod.template == template]
        crowd = Counter(pod.node for pod in pods)
        pods.sort(key=lambda pod: (not pod.node, pod.ready_at > now, crowd[pod.node], -pod.serial))
        for pod in pods[size:]:
            pod.gone_at = now + 2 * bool(pod.node)
        return len(pods)


def by_weights(world, name, replicas, cpu, weights, **spec):
    """A Deployment under a PropagationPolicy of its name."""
    app = world.apps[name] = App(Ref(NAMESPACE, "Deployment", name), replicas, Template(cpu))
    rules = [{"targetCluster": {"clusterNames": [each]}, "weight": weights[each]} for each in weights]
    scheduling = {"replicaSchedulingType": "Divided", "weightPreference": {"staticWeightList": rules}}
    placement = {"clusterAffinity": {"clusterNames": list(weights)}, "replicaScheduling": scheduling}
    spec = {"resourceSelectors": [app.selector], "placement": placement} | spec
    world.hand_written[name] = PROPAGATION.parse({"metadata": metadata(name), "spec": spec})
    for _ in range(2):
        world.advance(5)


def random_fleet(seed, load):
    draw, world = random.Random(seed), World()
    world.members = {
        name: RankingMember(name, draw.choices([2, 4, 4, 8], k=draw.randint(2, 3))) for name in "abc"
    }
    cores = load * sum(sum(member.cores.values()) for member in world.members.values())
    while cores > 0:
        replicas, cpu = draw.randint(1, 5), draw.choice([1, 1, 1, 2, 3, 4])
        by_weights(world, f"w{len(world.apps)}", replicas, cpu, {name: draw.randint(1, 3) for name in "abc"})
        cores -= replicas * cpu
    return world


def adopt(world, **spec):
    for name in world.apps:
        world.policy(name, **spec)
    world.run(3, 3).hand_written.clear()
    return world.run(45, 3)


def opt_in(world, stable_seconds):
    for name in world.apps:
        world.policy(name, rebalance={"enabled": True, "stableSeconds": stable_seconds})
    return world
