import pytest

from support.exchange import SampleExchange


@pytest.fixture
def exchange(toy, tmp_path):
    return SampleExchange(toy, tmp_path / "exchange")
