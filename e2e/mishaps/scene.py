"""The fleet that all mishaps share, and what a user does in one of them."""

from dataclasses import replace

from e2e.testbed import Node, deployment, wait_for
from e2e.testbed.objects import refusing
from e2e.user import DEPLOYMENT, User, only, selector
from tests.mishaps.table import PROPAGATE

_GENERAL = Node(16, 64)
_POOLS = {
    "tainted": Node(2, 4, taints=["gpu=true:NoSchedule"]),
    "cordoned": Node(2, 4, cordoned=True),
    "single": Node(4, 16),
    "small": Node(4, 16),
}
FLEET = {
    "member1": [
        _GENERAL,
        *(replace(node, name=pool, labels={"pool": pool}) for pool, node in _POOLS.items()),
    ],
    "member2": [_GENERAL],
    # Only one mishap uses it, and takes rights away there.
    "member3": [_GENERAL],
}
NO_RUNNER = "PodsRefused", 'serviceaccount "runner" not found', f"Create the ServiceAccount {PROPAGATE}"
LIMITS = {"requests": {"cpu": "100m", "memory": "64Mi"}, "limits": {"cpu": "100m", "memory": "64Mi"}}


class Scene(User):
    """By default a workload may use member1 alone, so that it cannot avoid its mishap."""

    def __init__(self, bed, namespace):
        super().__init__(bed, namespace)
        self.member, self._spec = bed.members["member1"], {}

    def run(self, workload=None, *also, clusters=("member1",), **pod):
        workload = workload or deployment("web", 2, **pod)
        self.apply(workload, *also)
        self.replicas = workload["spec"].get("replicas") or workload["spec"]["parallelism"]
        self.select(workload, *also, placement=only(*clusters))

    def select(self, *objects, **spec):
        """Adds to the policy."""
        more = [selector(each["metadata"]["name"], each["kind"], each["apiVersion"]) for each in objects]
        self._spec |= spec | {"resourceSelectors": [*self._spec.get("resourceSelectors", ()), *more]}
        self.policy(**self._spec)

    def propagate(self, item):
        self.apply(item)
        self.select(item)

    def in_member(self, *objects):
        self.member.api.apply_all(objects, self.namespace)

    def edit_pod(self, **spec):
        self.bed.api.patch(*DEPLOYMENT, self.namespace, "web", {"spec": {"template": {"spec": spec}}})

    def edit_container(self, **fields):
        self.edit_pod(containers=[deployment("web", 1)["spec"]["template"]["spec"]["containers"][0] | fields])

    def wait_until_refused(self, *creation):
        """The API server loads admission rules in its own time."""
        command = *creation, "probe", "--image=app", "--dry-run=server", "-n", self.namespace
        wait_for(lambda: self.member.kubectl(*command, check=False).returncode)

    def deny(self, group, resource):
        unless = f"request.namespace != '{self.namespace}' || 'team' in object.metadata.labels"
        self.in_member(*refusing(self.namespace, group, resource, "CREATE", unless, "needs the label team"))
