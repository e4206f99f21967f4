"""What smartprop says fits, against real schedulers and API servers. benchmarks/fit.py is the long run."""

from e2e.referee import judge
from e2e.test_prometheus import read
from e2e.testbed import Node, deployment, wait_for
from e2e.testbed.objects import job, manifest
from smartprop.workloads.workload import Ref
from tests.fitting import Fleet


def test_kube_scheduler_binds_exactly_what_is_promised(bed):
    # In 33 a node lacks the hostname label, and in 42 two spreads cut across each other.
    outcomes = [judge(bed.members["member1"].api, seed) for seed in (*range(8), 33, 42)]
    assert [outcome for outcome in outcomes if not outcome.exact] == []
    assert sum(outcome.promised > 0 for outcome in outcomes) >= 4


def test_quotas_limit_ranges_and_jobs_are_read_from_prometheus(bed, namespace):
    api = bed.members["member1"].api
    bed.set_fleet({"member1": [Node(8, 16)]})
    defaults = {"type": "Container", "defaultRequest": {"cpu": "500m"}}
    api.apply_all(
        [
            manifest("v1", "LimitRange", "usual", spec={"limits": [defaults]}),
            manifest("v1", "ResourceQuota", "team", spec={"hard": {"cpu": "2600m"}}),
            manifest("v1", "ResourceQuota", "idle", spec={"hard": {"pods": "0"}, "scopes": ["BestEffort"]}),
            job("batch", 1),
        ],
        namespace,
    )
    bare = deployment("web", 1)["spec"]["template"]
    bare["metadata"] |= {"name": "web", "namespace": namespace}
    del bare["spec"]["containers"][0]["resources"]

    def seen():
        members = read(bed.prometheus.url, "member1")
        jobs = members["member1"].pods[Ref(namespace, "Job", "batch")]
        return jobs[0].bound.total(), Fleet(members, bare).capacity()

    wait_for(seen, equals=(1, [3]))
