import shutil

import pytest

from autograder.formats.migrations import FORMAT_VERSION
from support.commands import FIXTURES


@pytest.fixture(params=range(1, FORMAT_VERSION + 1), ids="format-{}".format)
def fixture_directory(request):
    """What a release of each format version stored, as recorded by make_format_fixture.py."""
    return FIXTURES / f"format-{request.param}"


@pytest.fixture
def extract_fixture(fixture_directory, tmp_path):
    def extract(name):
        shutil.unpack_archive(fixture_directory / f"{name}.zip", tmp_path / name)
        return tmp_path / name

    return extract
