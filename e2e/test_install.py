"""docs/install.md word for word, every manifest and example, and the walls between namespaces."""

import base64
import json

import pytest

from e2e.reader import Reader
from e2e.testbed import deployment, free_port, holds_for, wait_for
from e2e.testbed.objects import manifest, open_crd
from e2e.user import GENERATED, MIXED_FLEET, SERVICE_ACCOUNT, SMART, User, cores, grant_permissions, selector
from smartprop.api.policy import Spec
from tests.manual import documented_objects
from tests.shared import ROOT

# Each is applied or planned by the test module beside it.
EXAMPLES = {
    "shop.yaml": "e2e/test_install.py",
    "fleet": "tests/cli/test_plan.py",
    "running": "tests/cli/test_assess.py",
    "argocd": "e2e/test_argocd.py",
}
RBAC = "rbac.authorization.k8s.io"


class Installer(Reader):
    def run_the_pod(self):
        """What a kubelet would do with the pod's arguments, ConfigMap and Secret."""
        pod = self.host.pods("smartprop")[0].raw["spec"]
        (container,) = pod["containers"]
        settings = self._data("ConfigMap", container["envFrom"][0]["configMapRef"]["name"])
        for name, text in self._data("Secret", pod["volumes"][0]["secret"]["secretName"]).items():
            (self.dir / name).write_bytes(base64.b64decode(text))
        mount = container["volumeMounts"][0]["mountPath"]
        arguments = [word.replace(mount, str(self.dir)) for word in container["args"]]
        command = ["smartprop", *arguments, f"--listen=127.0.0.1:{free_port()}"]
        return self.bed.spawn("smartprop", command, self.env | settings)

    def _data(self, kind, name):
        return self.host.api.get("v1", kind, "smartprop", name)["data"]


@pytest.fixture
def reader(bed, tmp_path):
    yield Installer(bed, tmp_path)
    bed.install_crds(ROOT / "crds")


def test_the_install_page_installs_upgrades_and_uninstalls(bed, reader):
    bed.set_fleet(MIXED_FLEET)
    user = User(bed, "default")
    for heading in ("1. Karmada and the members", "2. The operator's kubeconfig", "3. The host cluster"):
        reader.follow("install.md", heading)
    assert bed.credentials.token not in (reader.dir / "smartprop.config").read_text()
    operator = reader.run_the_pod()
    reader.follow("install.md", "4. Place a workload")
    user.wait_ready({"member2": 4, "member3": 2}, "frontend")

    with user.keeping_pods("frontend"):
        reader.follow("install.md", "Upgrade")
        operator.stop()
        reader.follow("install.md", "Uninstall")
        names = [item["metadata"]["name"] for item in bed.api.list(*GENERATED, "default")]
        assert {name.partition("-")[0] for name in names} == {"exported"}
    user.scale(3, "frontend")
    user.wait_ready({"member2": 2, "member3": 1}, "frontend")
    assert all(json.loads(line) for line in operator.output().splitlines())


def test_every_manifest_and_documented_object_passes_a_server_side_dry_run(bed):
    member, dry_run = bed.members["member1"], ("apply", "--dry-run=server", "--warnings-as-errors")
    for name in ("smartprop", "monitoring"):
        member.api.apply(manifest("v1", "Namespace", name))
    # The Prometheus Operator's schemas are not at hand, so these take any spec.
    member.install_crds(open_crd("monitoring.coreos.com", kind) for kind in ("PodMonitor", "PrometheusRule"))
    for file in [*ROOT.glob("manifests/*/kustomization.yaml"), *ROOT.glob("e2e/kind/*/kustomization.yaml")]:
        cluster = bed if file.parent.name == "karmada" else member
        cluster.kubectl(*dry_run, "--server-side", "--force-conflicts", "-k", file.parent)

    objects = [item for _, item in documented_objects()]
    for item in objects:
        item["metadata"].pop("namespace", None)
        if item["kind"] == SMART[1]:
            Spec.model_validate(item["spec"])
    assert sum(item["kind"] == SMART[1] for item in objects) >= 4
    bed.kubectl(*dry_run, "-f", "-", input="\n---\n".join(map(json.dumps, objects)))


def test_no_example_is_left_without_a_test():
    assert {path.name for path in (ROOT / "examples").iterdir()} == EXAMPLES.keys()


def may(bed, user, *action):
    return bed.kubectl("auth", "can-i", "--as", user, *action, check=False).stdout.strip() == "yes"


def test_a_namespace_neither_affects_nor_sees_the_workloads_of_another(bed, start):
    start(cores(4, 4, 0))
    bank, rival = User(bed, bed.namespace("bank")), User(bed, bed.namespace("rival"))
    bank.deploy({"member1": 3, "member2": 3}, "ledger")
    bank.apply(deployment("vault", 1), manifest("v1", "ConfigMap", "keys"))
    bank.wait_reason("Placed", "ledger")
    written = bank.generated("ledger")

    with bank.keeping_pods("ledger"):
        rival.apply(deployment("own", 4, 1))
        everything = selector(), selector(None, "ConfigMap", "v1")
        rival.policy("all", *everything, priority=1000, rebalance={"enabled": True, "stableSeconds": 1})
        for name, guess in {"right": "vault", "wrong": "nothing"}.items():
            rival.policy(f"{name}-name", selector(guess))
            rival.policy(f"{name}-namespace", selector(guess, namespace="bank"))
        assert "2 of 4" in rival.wait_reason("DoesNotFit", "all")
        for suffix, reason in {"name": "WorkloadNotFound", "namespace": "InvalidSpec"}.items():
            right, wrong = (rival.wait_reason(reason, f"{name}-{suffix}") for name in ("right", "wrong"))
            assert right.replace("vault", "nothing") == wrong
        holds_for(lambda: bank.generated("ledger"), 3, equals=written)

    assert bed.binding("bank", "vault") is bed.binding("bank", "keys", "ConfigMap") is None
    visible = json.dumps([bed.api.list(*SMART, "rival"), bed.api.list(*GENERATED, "rival"), rival.events()])
    assert "ledger" not in visible
    assert "keys" not in visible


def test_the_operator_and_a_namespaces_editor_have_only_their_own_rights(bed, namespace):
    grant_permissions(bed)
    role = {"apiGroup": RBAC, "kind": "ClusterRole", "name": "edit"}
    subjects = [{"kind": "User", "name": "editor"}]
    bed.api.apply(manifest(f"{RBAC}/v1", "RoleBinding", "edit", namespace, roleRef=role, subjects=subjects))
    wait_for(lambda: may(bed, "editor", "create", "spp", "-n", namespace))
    assert not may(bed, "editor", "list", "spp", "-n", "default")
    assert not may(bed, "editor", "patch", "spp", "--subresource=status", "-n", namespace)

    operator = "system:serviceaccount:" + ":".join(SERVICE_ACCOUNT)
    assert may(bed, operator, "list", "deployments", "-A")
    refused = (
        "get secrets",
        "patch deployments",
        "patch resourcebindings",
        "patch spp",
        "impersonate users/admin",
    )
    assert [action for action in refused if may(bed, operator, *action.split(), "-n", namespace)] == []
