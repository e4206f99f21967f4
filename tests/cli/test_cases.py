"""Small inputs in tests/cases, and others of their kinds."""

import json
import tracemalloc

import pytest

from smartprop.api.propagation import static_weights
from tests.cli.running import smartprop, web
from tests.shared import ROOT

TWO = "east=nodes.yaml", "west=nodes.yaml"
ESCAPE = "\x1b]0;owned\x07\x1b[2J\x9b"


@pytest.fixture
def case(monkeypatch):
    def run(name, *clusters, command="plan", flags=()):
        monkeypatch.chdir(ROOT / "tests" / "cases" / name)
        return smartprop(command, "-f", "app.yaml", *flags, fleet=[f"--cluster={each}" for each in clusters])

    return run


def policy(*selectors, namespace="default"):
    kind = {"apiVersion": "smartprop.io/v1alpha1", "kind": "SmartPropagationPolicy"}
    chosen = [{"apiVersion": version, "kind": name} for version, name in selectors]
    return kind | {"metadata": {"name": "all", "namespace": namespace}, "spec": {"resourceSelectors": chosen}}


@pytest.mark.parametrize("name", ["fallback-group-never-grows", "pool-at-zero-nodes"])
def test_a_later_group_that_can_grow_gets_what_no_group_holds_yet(case, name):
    result = case(name, "own=own.yaml", "cloud=cloud.yaml")
    assert (result.exit_code, result.stdout.split()[-4:]) == (0, ["6", "6", "0", "0"])


def test_a_cluster_without_nodes_or_pools_is_refused(case):
    result = case("pool-at-zero-nodes", "own=cloud.yaml", "cloud=cloud.yaml")
    assert result.exit_code == 2 and "cluster own: its files hold no Node" in result.stderr


def test_the_pods_of_a_dump_are_read_from_its_subfolders(case):
    result = case("dump-folder-reads-as-empty", "east=dump")
    assert result.exit_code == 1 and "no room for 4 of 4" in result.stderr


def test_a_cluster_scoped_kind_is_refused(case):
    result = case("cluster-scoped-selector-accepted", *TWO)
    assert result.exit_code == 2 and "cannot select a ClusterRole" in result.stderr


@pytest.mark.parametrize(
    ("selector", "cause"),
    [
        (("v1", "Namespace"), "cluster-scoped"),
        (("example.com/v1", "Tenant"), "cluster-scoped"),
        (("apps/v1", "Deploymnet"), "Write Deployment"),
        (("apps/v1", "ConfigMap"), "Write apiVersion v1"),
        (("autoscaling.karmada.io/v1alpha1", "FederatedHPA"), "never propagates"),
        (("example.com/v1", "Widget"), ""),
        (("other.example/v1", "Widget"), ""),
    ],
)
def test_a_selector_is_refused_only_if_it_can_never_match(selector, cause):
    spec = {
        "group": "example.com",
        "scope": "Cluster",
        "names": {"kind": "Tenant"},
        "versions": [{"name": "v1"}],
    }
    crd = {"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition", "spec": spec}
    result = smartprop("plan", text=json.dumps([crd, policy(selector)]))
    assert result.exit_code == 2 * bool(cause) and cause in result.stderr


def test_nothing_is_placed_in_a_namespace_that_karmada_reserves():
    objects = [web(), policy(("apps/v1", "Deployment"), namespace="karmada-system")]
    result = smartprop("plan", "-n", "karmada-system", text=json.dumps(objects))
    assert result.exit_code == 1 and "never propagates the namespace karmada-system" in result.stderr


def test_a_job_is_told_how_many_of_its_pods_each_cluster_holds(case):
    held = "east fits 4, west fits 4 (0/1 nodes are available: 1 short of free cpu)"
    assert held in case("job-message-says-has-room", *TWO).stderr


@pytest.mark.parametrize("command", ["plan", "explain"])
def test_resources_are_named_as_kubernetes_names_them(case, command):
    output = case("resource-names-mangled", "east=nodes.yaml", command=command).output
    assert "1Gi ephemeral-storage, 1 nvidia.com/gpu" in output and "_" not in output


def test_a_policy_of_karmadas_is_not_skipped_in_silence(case):
    result = case("unconverted-policy-ignored", *TWO)
    assert (
        result.exit_code == 0
        and "app.yaml: PropagationPolicy api is planned as smartprop convert" in result.stderr
    )


def cluster_file(folder, **allocatable):
    node = {"kind": "Node", "metadata": {"name": "n"}, "status": {"allocatable": allocatable}}
    (folder / "nodes.json").write_text(json.dumps(node))
    return [f"--cluster={name}={folder}/nodes.json" for name in ("east", "west")]


@pytest.mark.parametrize("command", ["plan", "explain"])
def test_a_node_that_claims_billions_of_pods_is_planned_in_little_memory(tmp_path, command):
    workload = web(100_000, "0")
    workload["spec"]["template"]["spec"]["containers"] = [{}]
    fleet = cluster_file(tmp_path, cpu="8", memory="8Gi", pods="4000000000")
    tracemalloc.start()
    try:
        assert smartprop(command, text=json.dumps(workload), fleet=fleet).exit_code == 0
        assert tracemalloc.get_traced_memory()[1] < 300 * 2**20
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    "arguments", [["plan"], ["plan", "-o", "yaml"], ["plan", "--lose", ESCAPE], ["explain"]]
)
def test_no_escape_in_a_name_reaches_the_terminal(tmp_path, arguments):
    workload = web(99) | {"metadata": {"name": f"web{ESCAPE}"}}
    workload["spec"]["template"]["spec"]["containers"][0]["resources"]["requests"][f"gpu{ESCAPE}"] = 1
    fleet = cluster_file(tmp_path, cpu="8", memory="8Gi", pods="9", **{f"gpu{ESCAPE}": 1})
    output = (
        smartprop(*arguments, text=json.dumps(workload), fleet=fleet).output
        + smartprop("fleet", fleet=fleet).output
    )
    assert output.count("owned") >= 2 and not set(output) & {"\x1b", "\x07", "\x9b"}


def test_one_replica_is_scaled_into_every_cluster(case):
    result = case("one-replica-then-all-in-one-cluster", *TWO, "north=nodes.yaml", flags=["--scale=api=15"])
    assert (result.exit_code, result.stdout.count("-> 5")) == (0, 3)


def test_a_scale_down_ends_with_overflow_empty(case):
    flags = "--scale=api=4", "--output=json"
    result = case("overflow-kept-after-scale-down", "own=own.yaml", "rented=rented.yaml", flags=flags)
    (printed,) = json.loads(result.stdout)["items"]
    assert static_weights(printed["spec"]["placement"]) == {"own": 4}
