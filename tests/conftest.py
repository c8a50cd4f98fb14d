import os

import pytest

from support.classes import TOY_CHECKOUT, SampleClass
from support.commands import run_cli

os.environ.setdefault("OMP_NUM_THREADS", "1")


def pytest_runtest_setup(item):
    if item.get_closest_marker("cuda"):
        import torch

        if not torch.cuda.is_available():
            pytest.skip("no CUDA device")


@pytest.fixture(scope="session")
def pristine_toy(tmp_path_factory):
    """A class on the toy lesson that all tests share, and so must not modify."""
    directory = tmp_path_factory.mktemp("pristine")
    run_cli("init", "class", "--from", TOY_CHECKOUT, cwd=directory)
    return SampleClass(directory / "class")


@pytest.fixture
def toy(pristine_toy, tmp_path):
    """The test's own copy of `pristine_toy`."""
    return pristine_toy.copy(tmp_path / "class")
