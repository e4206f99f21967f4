import pytest

from tests.kube.fake_karmada import FakeKarmada


@pytest.fixture
def karmada(tmp_path):
    return FakeKarmada(tmp_path)
