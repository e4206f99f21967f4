import pytest

from e2e.testbed import Bed
from e2e.user import Operator, User
from tests.shared import ROOT


@pytest.fixture(scope="session")
def session_bed(tmp_path_factory):
    with Bed(folder=tmp_path_factory.mktemp("bed")) as running:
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
        if fleet:
            bed.set_fleet(fleet)
            bed.prometheus.wait_for_scrape()  # The rate of CPU use needs a second sample.
        operators.append(Operator(bed, *flags, **options))
        return operators[-1]

    yield start
    for operator in operators:
        operator.process.stop()
        print(operator.process.output())
        assert "Traceback" not in operator.process.output()
    # Or the next test's operator would wait for it to expire.
    bed.start_api_server()
    bed.api.delete("coordination.k8s.io/v1", "Lease", "kube-system", "smartprop")
