import os

import pytest

from e2e.testbed import AttachedBed, Bed
from e2e.testbed.attached import DeployedOperator
from e2e.user import LEASE, Operator, User
from tests.shared import ROOT

# A bed's dozen Go servers share a few cores, and spend less with one thread each and fewer collections.
os.environ.update(GOMAXPROCS="1", GOGC="300")

ATTACH = os.environ.get("TESTBED_ATTACH")
# They test the bed's own processes, or expect a Karmada on which nothing is installed yet.
LOCAL_ONLY = {"test_testbed.py", "test_attach.py", "test_install.py", "test_guides.py"}


def pytest_runtest_setup(item):
    if ATTACH and item.path.name in LOCAL_ONLY:
        pytest.skip("needs a bed of local processes, not an attached one")


@pytest.fixture(scope="session")
def session_bed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bed")
    with AttachedBed(ATTACH, folder=folder) if ATTACH else Bed(folder=folder) as running:
        if ATTACH:
            DeployedOperator(running).stop()
        else:
            running.install_crds(ROOT / "crds")
        yield running


@pytest.fixture
def bed(session_bed):
    print(f"The test bed's logs are in {session_bed.dir / 'logs'}")
    yield session_bed
    session_bed.reset()


@pytest.fixture
def namespace(bed):
    return bed.namespace()


@pytest.fixture
def user(bed, namespace):
    return User(bed, namespace)


@pytest.fixture
def start(bed):
    """Sets the members' nodes and starts an operator. Its log is shown if the test fails."""
    operators = []

    def start(fleet, *flags, **options):
        if bed.attached and (flags or operators or options not in ({}, {"source": "both"})):
            pytest.skip("needs an operator with its own settings, and an attached bed runs the deployed one")
        if fleet:
            bed.set_fleet(fleet)
            bed.prometheus.wait_for_scrape()  # The rate of CPU use needs a second sample.
        operators.append(
            DeployedOperator(bed).start(**options) if bed.attached else Operator(bed, *flags, **options)
        )
        return operators[-1]

    yield start
    log = "".join(operator.stop() if bed.attached else _stop(operator.process) for operator in operators)
    print(log)
    if not bed.attached:
        bed.start_api_server()
    bed.api.delete(*LEASE)  # Or the next test's operator would wait for it to expire.
    assert "Traceback" not in log or any(getattr(operator, "is_faulty", False) for operator in operators)


def _stop(process):
    process.stop()
    return process.output()
