"""What every command shares."""

import os
import subprocess
import sys
import tomllib
from pathlib import Path

from typer.main import get_command
from typer.testing import CliRunner

from smartprop.cli.main import app
from tests.shared import ROOT


def test_the_version_is_the_projects():
    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    assert CliRunner().invoke(app, ["--version"]).stdout == f"smartprop {version}\n"


def test_every_command_that_reports_prints_json():
    commands = get_command(app).commands
    formats = {
        name: list(type(option.default))
        for name, command in commands.items()
        for option in command.params
        if "-o" in option.opts
    }
    assert [name for name in commands if "json" not in formats.get(name, ())] == ["run"]


def test_bash_completes_commands_and_flags():
    script = """
        eval "$(smartprop --show-completion)"
        tab() {
            COMP_WORDS=("$@") COMP_CWORD=$(($# - 1))
            _smartprop_completion "$1"
            echo "${COMPREPLY[@]}"
        }
        tab smartprop exp
        tab smartprop plan --reb
    """
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    done = subprocess.run(["bash", "-c", script], env={"PATH": path}, capture_output=True, text=True)
    assert done.stdout.split() == ["explain", "export", "--rebalance"], done.stderr
