"""Runs commands on the example fleet."""

from typer.testing import CliRunner

from smartprop.cli.main import app
from tests.shared import ROOT

SHOP = ROOT / "examples" / "shop.yaml"
FLEET = [f"--cluster={file.stem}={file}" for file in sorted((ROOT / "examples" / "fleet").iterdir())]


def smartprop(command, *arguments, text=None, fleet=FLEET):
    source = ["-f", "-"] if text is not None else []
    arguments = [command, *source, *map(str, arguments), *fleet]
    return CliRunner().invoke(app, arguments, input=text, catch_exceptions=False)


def web(replicas=6, cpu="3", kind="Deployment", **pod):
    pod = {"containers": [{"resources": {"requests": {"cpu": cpu, "memory": "2Gi"}}}], **pod}
    spec = {"replicas": replicas, "template": {"spec": pod}}
    return {"apiVersion": "apps/v1", "kind": kind, "metadata": {"name": "web"}, "spec": spec}
