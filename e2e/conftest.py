import pytest

from e2e.testbed import Bed


@pytest.fixture(scope="session")
def session_bed(tmp_path_factory):
    """The running processes. Tests take `bed`; this is for session-wide set-up such as CRDs."""
    with Bed(folder=tmp_path_factory.mktemp("bed")) as running:
        yield running


@pytest.fixture
def bed(session_bed):
    print(f"The test bed's logs are in {session_bed.dir / 'logs'}")
    yield session_bed
    session_bed.reset()


@pytest.fixture
def namespace(bed):
    return bed.namespace()
