"""smartprop assess on a recording of real Karmada."""

import json
import random

import pytest

from tests.bad_policies import policy_with
from tests.cli.running import SHOP, smartprop
from tests.shared import ROOT
from tests.sources.test_fuzz import SEEDS, with_other_values

pytestmark = pytest.mark.usefixtures("untrained")
SAVED = ROOT / "examples" / "running" / "karmada.json"
MEMBERS = [f"--cluster={file.stem}={file}" for file in sorted(SAVED.parent.glob("member*"))]


def assess(*flags, fleet=MEMBERS, **options):
    return smartprop("assess", *flags, fleet=fleet, **options)


def test_one_namespace_is_assessed_under_a_policy_that_is_given():
    selectors = [{"apiVersion": "apps/v1", "kind": "Deployment", "name": "db"}]
    policy = policy_with({"resourceSelectors": selectors, "placement": {"maxReplicasPerCluster": 1}})
    result = json.loads(assess("-f", SAVED, "-n", "shop", "-o", "json", text=json.dumps(policy)).stdout)
    assert (result["workloads"], result["now"]["pending"], result["rebalanced"]["pending"]) == (3, 2, 1)
    (change,) = result["adopted"]["changes"]
    assert (change["name"], change["started"], change["from"]) == ("search", 1, {"member2": 1, "member3": 1})


def test_a_cluster_without_a_file_is_named_with_the_workloads_that_it_leaves_out():
    printed = assess("-f", SAVED, fleet=MEMBERS[1:]).stdout
    assert "member1: no source has data for it." in printed
    assert "shop/Deployment/search, shop/Deployment/web: it has replicas in member1" in printed
    assert "Of 1 Pending replicas, 1 would run once adopted." in printed


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ((), "give --kubeconfig, or -f FILE"),
        (("-f", SHOP), "hold no Cluster. Save Karmada's objects with: kubectl get -A -o json clusters,"),
        (
            ("-f", SAVED, f"--cluster=member4={SAVED}"),
            "--cluster member4: Karmada has no such cluster. It has member1,",
        ),
        (("-f", SAVED, "-n", "shp"), "no Deployment or StatefulSet in namespace shp"),
        (("-f", SAVED, "--kubeconfig", SAVED), "-f takes smart policies and nothing else"),
    ],
)
def test_bad_input_is_named(flags, cause):
    result = assess(*flags)
    assert result.exit_code == 2 and cause in result.stderr


def test_a_weight_that_no_server_would_write_is_refused():
    result = assess(text=SAVED.read_text().replace('"weight": 1', '"weight": "1"'))
    assert "ResourceBinding blog/posts-deployment" in result.stderr
    assert "the weight of member1 must be a whole number from 1, not '1'" in result.stderr


def test_a_list_in_another_case_is_not_skipped():
    assert "kind: LIST must end in List" in assess(text=SAVED.read_text().replace('"List"', '"LIST"')).stderr


@pytest.mark.parametrize("seed", SEEDS[::15])
def test_a_damaged_file_gets_an_answer_or_an_error(seed, tmp_path):
    damaged = tmp_path / "karmada.json"
    damaged.write_text(with_other_values(json.loads(SAVED.read_text()), random.Random(seed)))
    assert assess("-f", damaged).exit_code in (0, 2)
