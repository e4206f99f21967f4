"""The mishaps that need no real API server. Each gets two clusters of four cores, and a policy named web."""

from tests.mishaps.kubelet import IMAGE, crashing, event, failure_in, retried, unready, waiting
from tests.mishaps.table import CLUSTERS, IMAGES, NODES, POLICIES, PROPAGATE, VOLUMES, Table
from tests.world.member import Template

MISHAPS = Table()
DRAIN = [{"key": "drain", "effect": "NoExecute"}]


def only(*clusters):
    return {"clusterAffinity": {"clusterNames": list(clusters)}}


def failing(world, *records):
    world.deploy("web", 2)
    for member in world.members.values():
        member.failures[Template(1)] = failure_in(*records)


def mend_template(world):
    world.change("web", start_seconds=2)


def supply_object(world):
    world.add_config()
    world.config_policy()
    world.run(2)
    for member in world.members.values():
        if member.objects:
            member.failures.clear()


@MISHAPS.add(
    IMAGES,
    "The image's tag does not exist",
    "PodsFailing",
    "not found",
    "Correct the image, or push it",
    "Degraded",
)
def missing_tag(world):
    cause = f'rpc error: code = NotFound desc = failed to pull and unpack image "{IMAGE}": {IMAGE}: not found'
    failing(world, waiting("ImagePullBackOff", f'Back-off pulling image "{IMAGE}": ErrImagePull: {cause}'))
    yield
    mend_template(world)


@MISHAPS.add(
    IMAGES,
    "The image's name is malformed",
    "PodsFailing",
    "InvalidImageName",
    "Correct the image",
    "Degraded",
)
def malformed_image(world):
    cause = 'Failed to apply default image tag "Web": invalid reference format'
    failing(world, waiting("InvalidImageName", cause))
    yield
    mend_template(world)


@MISHAPS.add(
    IMAGES,
    "The registry needs a login",
    "PodsFailing",
    "401 Unauthorized",
    "Add imagePullSecrets and propagate that Secret",
    "Degraded",
)
def private_registry(world):
    failing(world, waiting("ErrImagePull", "failed to authorize: unexpected status: 401 Unauthorized"))
    yield
    mend_template(world)


@MISHAPS.add(
    IMAGES,
    "A variable's Secret is not in the member",
    "PodsFailing",
    'secret "login" not found',
    f"Create the Secret {PROPAGATE}",
    "Degraded",
)
def missing_secret(world):
    failing(world, waiting("CreateContainerConfigError", 'secret "login" not found'))
    yield
    supply_object(world)


@MISHAPS.add(
    IMAGES,
    "The container runs out of memory",
    "PodsFailing",
    "keeps exiting (OOMKilled, code 137)",
    "Raise the container's memory limit",
    "Degraded",
)
def out_of_memory(world):
    failing(world, crashing("OOMKilled", 137))
    yield
    mend_template(world)


@MISHAPS.add(
    IMAGES,
    "A probe kills the container before it has started",
    "PodsFailing",
    "keeps exiting (Error, code 137)",
    "Something kills it, most often a liveness or startup probe",
    "Degraded",
)
def impatient_probe(world):
    failing(world, retried("Error", 137))
    yield
    mend_template(world)


@MISHAPS.add(
    IMAGES,
    "A readiness probe never passes",
    "PodsFailing",
    "not ready for 5 minutes or more",
    "Most often a readiness probe fails",
    "Degraded",
)
def wrong_probe(world):
    failing(world, unready(since=-300))
    yield
    mend_template(world)


@MISHAPS.add(
    VOLUMES,
    "A mounted ConfigMap is not in the member",
    "PodsFailing",
    'configmap "settings" not found',
    f"Create the ConfigMap {PROPAGATE}",
    "Degraded",
)
def missing_config_map(world):
    cause = 'MountVolume.SetUp failed for volume "settings" : configmap "settings" not found'
    failing(world, waiting("ContainerCreating"), event("Pod", "web-5d4-x1", "FailedMount", cause))
    yield
    supply_object(world)


@MISHAPS.add(
    VOLUMES,
    "A StatefulSet is in a cluster that is drained",
    "MoveBlocked",
    "its volumes would stay behind",
    "Set spec.stateful.move",
)
def volumes_in_a_drained_cluster(world):
    world.deploy("web", 2, kind="StatefulSet", moves={"maxUnavailable": "100%"})
    (home,) = world.run(4, every=2).split("web")
    world.taints[home] = DRAIN
    yield
    world.policy("web", moves={"maxUnavailable": "100%"}, stateful={"move": True})


@MISHAPS.add(
    NODES,
    "A scale-up outgrows the fleet",
    "DoesNotFit",
    "fits 4 (0/1 nodes are available: 1 short of free cpu",
    "Add nodes or lower the requests",
)
def scale_up(world):
    world.deploy("web", 4)
    world.run(4, every=2).change("web", 10)
    yield
    world.add_node("b", 2)


@MISHAPS.add(
    NODES,
    "A rollout has no room for its extra pod",
    "MoveBlocked",
    "no room for its rollout's next pod",
    "Raise its strategy's maxUnavailable",
)
def rollout_in_a_full_fleet(world):
    world.deploy("web", 4, template=Template(2, max_unavailable="0%"))
    world.run(4, every=2).change("web", start_seconds=2)
    yield
    world.change("web", max_unavailable="50%")


@MISHAPS.add(
    NODES,
    "A Job is larger than any cluster",
    "DoesNotFit",
    "needs room for 6 pods in one cluster",
    "Lower its parallelism",
)
def large_job(world):
    world.job_policy("web")
    job = world.submit("web", pods=6, seconds=1000)
    yield
    job.replicas = 4


@MISHAPS.add(
    NODES,
    "No node matches, and Prometheus hides the labels",
    "Unschedulable",
    "Prometheus does not show the cause",
    "Read the pods' events in the member",
)
def hidden_labels(world):
    world.members["a"].rejects.add("web")
    world.deploy("web", 2, placement=only("a"))
    yield
    world.members["a"].rejects.clear()


@MISHAPS.add(
    CLUSTERS,
    "Prometheus is down",
    "NoMetrics",
    "Prometheus cannot be reached",
    "Run smartprop doctor",
    "Degraded",
)
def prometheus_down(world):
    world.deploy("web", 2)
    world.blind = {"a", "b"}
    yield
    world.blind = set()


@MISHAPS.add(
    CLUSTERS,
    "Metrics are stale",
    "NoMetrics",
    "its data is more than 120 s old",
    "Run smartprop doctor",
    "Degraded",
)
def stale_metrics(world):
    world.deploy("web", 2)
    world.run(5, every=5).lag = 1000
    world.run(120, every=60)
    yield
    world.lag = 0


@MISHAPS.add(
    CLUSTERS,
    "The cluster with room is tainted",
    "DoesNotFit",
    "fits 0 (tainted drain)",
    "Widen spec.placement",
)
def tainted_cluster(world):
    world.taints["b"] = DRAIN
    world.deploy("web", 6)
    yield
    world.policy("web", placement={"clusterTolerations": [{"key": "drain", "operator": "Exists"}]})


@MISHAPS.add(
    CLUSTERS,
    "A StatefulSet's cluster is down",
    "ClusterLost",
    "stays with its volumes in",
    "Restore the cluster",
)
def cluster_down(world):
    world.deploy("web", 2, kind="StatefulSet")
    (home,) = world.run(4, every=2).split("web")
    world.set_up(home, False)
    yield
    world.set_up(home, True)


@MISHAPS.add(
    POLICIES,
    "A cluster's name is misspelt",
    "NoEligibleCluster",
    "aa does not exist",
    "Correct spec.placement",
)
def misspelt_cluster(world):
    world.deploy("web", 2, placement=only("aa"))
    yield
    world.policy("web", placement=only("a"))


@MISHAPS.add(
    POLICIES,
    "A workload's name is misspelt",
    "WorkloadNotFound",
    "Deployment/wbe does not exist",
    "Correct spec.resourceSelectors",
)
def misspelt_workload(world):
    world.deploy("web", 2)
    world.policy("web", workload="wbe")
    yield
    world.policy("web")


@MISHAPS.add(
    POLICIES,
    "A catch-all policy came first",
    "HeldByOtherPolicy",
    "is held by PropagationPolicy catch-all",
    "Delete that policy",
)
def catch_all(world):
    world.catch_all("a")
    world.deploy("web", 2)
    world.delete_policy("web")
    world.propagate()
    world.policy("web")
    yield
    world.hand_written.clear()
