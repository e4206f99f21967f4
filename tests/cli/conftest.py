import pytest

from smartprop.agent.table import Table


@pytest.fixture
def untrained(monkeypatch):
    """For tests of input and output. Training takes seconds."""
    monkeypatch.setattr("smartprop.planner.preview.train", lambda *_: Table.empty())
