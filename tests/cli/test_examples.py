"""The manual's commands that need only the example files print what it shows."""

import re
import shlex
import subprocess
import sys

import pytest

from tests.cli.running import smartprop
from tests.shared import ROOT

TEXT = "".join(
    (ROOT / "docs" / page).read_text()
    for page in ("guides/assess.md", "guides/preview.md", "reference/commands.md")
)
EXAMPLES = re.findall(r"```sh\nsmartprop ([^`]*)```\n\n```\n([^`]*)```", TEXT)


@pytest.mark.parametrize(("command", "shown"), EXAMPLES, ids=["assess", "plan", "what if", "explain"])
def test_an_example_prints_what_is_shown(command, shown, untrained, monkeypatch):
    monkeypatch.chdir(ROOT)
    printed = smartprop(*shlex.split(command.replace("\\\n", "")), fleet=()).stdout
    assert " ".join(shown.split()) in " ".join(printed.split())


def test_help_imports_no_heavy_library():
    command = [sys.executable, "-X", "importtime", "-m", "smartprop", "--help"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "explain" in result.stdout and "| smartprop.cli.main" in result.stderr
    assert not re.findall(r"\| +(numpy|pydantic|kubernetes|rich|yaml)$", result.stderr, re.MULTILINE)
