import pytest
import torch


@pytest.fixture(autouse=True)
def seeded():
    """Seed torch's CPU generator for each test, and restore its state afterwards."""
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(0)
        yield
