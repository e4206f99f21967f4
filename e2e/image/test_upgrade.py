"""An earlier release is installed, and upgraded to this one while workloads scale, arrive and move."""

import itertools
import json
import os
import shutil
import subprocess
import threading
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest
import yaml

from e2e.image.images import built
from e2e.image.kubelet import RunningKubelet
from e2e.lows import Lows
from e2e.reader import Reader
from e2e.testbed import RUN_SECONDS, Bed, Node, deployment, wait_for
from e2e.testbed.objects import job
from e2e.user import LEASE, User, only, selector
from tests.shared import ROOT

EARLIER, BASE = os.environ.get("TESTBED_UPGRADE_FROM"), os.environ.get("TESTBED_BASE")
pytestmark = pytest.mark.skipif(not EARLIER, reason="needs root and Buildah: make e2e-image")
IMAGE, SHIPPED = "localhost/smartprop-e2e", ("crds", "manifests")
STEADY, SCALED, MOVED = (
    [f"{name}-{number}" for number in range(4)] for name in ("steady", "scaled", "moved")
)
REPLICAS = 8


@pytest.fixture
def earlier(tmp_path):
    """The earlier release's tree."""
    (folder := tmp_path / "earlier").mkdir()
    tree = subprocess.run(["git", "archive", EARLIER], cwd=ROOT, stdout=subprocess.PIPE, check=True).stdout
    subprocess.run(["tar", "--extract"], cwd=folder, input=tree, check=True)
    return folder


@pytest.fixture
def images(earlier):
    sources = {f"{IMAGE}:earlier": earlier, f"{IMAGE}:current": ROOT}
    with ExitStack() as stack:
        yield {name: stack.enter_context(built(name, source, BASE)) for name, source in sources.items()}


@pytest.fixture
def bed(images, tmp_path):
    """member4 leaves the fleet, to be the host."""
    with Bed(4, folder=tmp_path / "bed") as running:
        if not running.real:
            pytest.fail("the image reads members through the cluster proxy: set KARMADA_BIN and KARMADA_SRC")
        running.set_fleet({name: [Node(16, 64)] * 3 for name in running.members})
        running.unjoin("member4")
        yield running


def check_out(reader, source, tag):
    for name in SHIPPED:
        shutil.rmtree(reader.dir / name)
        shutil.copytree(source / name, reader.dir / name)
    set_tag(reader, tag)


def set_tag(reader, tag):
    file = reader.dir / "manifests" / "host" / "kustomization.yaml"
    images = [{"name": "smartprop", "newName": IMAGE, "newTag": tag}]
    file.write_text(yaml.safe_dump(yaml.safe_load(file.read_text()) | {"images": images}))


@contextmanager
def churning(user):
    """Every few seconds a workload is scaled, and a Deployment or a Job arrives. Yields what should run."""
    wanted, done = {}, threading.Event()

    def churn():
        for number in itertools.count():
            if done.wait(2):
                return
            name = SCALED[number % len(SCALED)]
            wanted[name] = REPLICAS + number % 5
            user.scale(wanted[name], name)
            if number % 4 == 0:
                user.apply(deployment(f"new-{number}", 2))
                wanted[f"new-{number}"] = 2
            elif number % 4 == 2:
                user.apply(job(f"job-{number}", 2, "100m", annotations={RUN_SECONDS: "3"}))

    thread = threading.Thread(target=churn)
    thread.start()
    try:
        yield wanted
    finally:
        done.set()
        thread.join()


def leader(bed, kubelet):
    holder = bed.api.get(*LEASE)["spec"]["holderIdentity"]
    return {each.name: each for each in kubelet.running}[holder.rpartition("-")[0]]


def wait_for_release(bed, kubelet, tag):
    wait_for(lambda: [each.image for each in kubelet.running], equals=[f"{IMAGE}:{tag}"] * 2)
    wait_for(lambda: "First plan as leader" in leader(bed, kubelet).process.output())


def assert_confined(container):
    inside = Path(f"/proc/{container.pid}")
    status = (inside / "status").read_text().split()
    assert [status[status.index(field) + 1] for field in ("Uid:", "NoNewPrivs:")] == ["65532", "1"]
    with pytest.raises(OSError, match="Read-only file system"):
        (inside / "root" / "var" / "tmp" / "file").touch()
    assert container.passes("livenessProbe")


def test_a_rolling_upgrade_under_load_keeps_pods_ready_and_loses_no_work(bed, earlier, images, tmp_path):
    (folder := tmp_path / "clone").mkdir()
    reader, host, user = Reader(bed, folder), bed.members["member4"], User(bed, "default")
    destination = bed.members["member3"]
    shutil.copy(host.kubeconfig, folder / "host.config")
    with RunningKubelet(bed, host, images) as kubelet:
        check_out(reader, earlier, "earlier")
        reader.follow("install.md", "1. Karmada and the members")
        reader.run("manifests/kubeconfig.sh karmada.config > smartprop.config")
        reader.follow("install.md", "3. The host cluster")
        wait_for_release(bed, kubelet, "earlier")

        others = {"matchExpressions": [{"key": "app", "operator": "NotIn", "values": MOVED}]}
        user.policy(
            "all",
            selector(labelSelector=others),
            selector(None, "Job", "batch/v1"),
            placement=only("member1", "member2"),
        )
        user.policy("moved", *map(selector, MOVED), placement=only("member1"))
        user.apply(*(deployment(name, REPLICAS, "500m") for name in (*STEADY, *SCALED, *MOVED)))
        wait_for(lambda: len(user.running(None)), equals=REPLICAS * len((*STEADY, *SCALED, *MOVED)))
        steady = {name: user.running(name) for name in STEADY}

        with Lows(bed, "default") as lows:
            with churning(user) as wanted:
                # The first steps stay open until the new release has them.
                destination.kubelet.start_seconds = 3600
                user.policy("moved", *map(selector, MOVED), placement=only("member3"))
                wait_for(lambda: {pod.workload for pod in destination.pods("default")}, equals=set(MOVED))
                check_out(reader, ROOT, "current")
                reader.follow("install.md", "Upgrade")
                wait_for_release(bed, kubelet, "current")
                destination.kubelet.recover()
                exits = [each.process.popen.poll() for each in kubelet.containers.values()]
                assert exits == [0, 0, None, None]

                crashed = leader(bed, kubelet)
                assert_confined(crashed)
                crashed.kill()
                wait_for(lambda: "Trained on" in leader(bed, kubelet).process.output(), 180)
            for name in MOVED:
                user.wait_ready({"member3": REPLICAS}, name)
            wait_for(lambda: {name: len(user.running(name)) for name in wanted}, equals=wanted)
            jobs = [each["metadata"]["name"] for each in bed.api.list("batch/v1", "Job", "default")]
            phases = {name: ["Succeeded"] * 2 for name in jobs}
            wait_for(lambda: {name: [pod.phase for pod in user.pods(name)] for name in jobs}, equals=phases)
            user.wait_reason("Placed", "all")
            reader.run("smartprop doctor --kubeconfig smartprop.config")
        print(f"{len(wanted)} workloads scaled or new, {len(jobs)} Jobs. Fewest ready: {lows.fewest}")
        assert {name: user.running(name) for name in STEADY} == steady
        assert min(lows.fewest[name] for name in (*STEADY, *SCALED)) == REPLICAS
        # 0.2.0 stopped a quarter of a workload's pods before it started their replacements.
        assert min(lows.fewest[name] for name in MOVED) >= REPLICAS * 3 // 4

        with user.keeping_pods(None):
            reader.follow("install.md", "Uninstall")
        for container in kubelet.containers.values():
            records = map(json.loads, container.process.output().splitlines())
            assert [each for each in records if "Traceback" in str(each)] == []
