import pytest

from smartprop.scheduling.scoring.table import Table


@pytest.fixture
def untrained(monkeypatch):
    """For tests of input and output. Training takes seconds."""
    monkeypatch.setattr("smartprop.offline.dry_run.train", lambda *_: Table.empty())
