"""Where the tests' data lives."""

import json
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
SHARED = ROOT.parent / "shared"
RECORDED = ROOT / "tests" / "recorded"


def shared(relative):
    """A path in the folder of public data beside the checkout. Skips the test when it is absent."""
    path = SHARED / relative
    if not path.exists():
        pytest.skip(f"needs ../shared/{relative}, public data that is not part of the repository")
    return path


def recorded_rows(name):
    return [json.loads(line) for line in (RECORDED / name).read_text().splitlines()]


def members_in(source, clusters, bindings=()):
    """As Prometheus alone shows them."""
    return {name: readings.member for name, readings in source.survey(clusters, bindings, {}, ()).items()}
