"""The handout, in an environment that has only torch, NumPy, matplotlib and a kernel."""

import base64
import json
import os
import re
import shutil
import sysconfig
import tomllib
import venv
import zipfile
from importlib.metadata import distribution
from pathlib import Path

import nbformat
import pytest
from bs4 import BeautifulSoup
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from nbclient import NotebookClient
from packaging.requirements import Requirement

from autograder.assignments.bundle import HANDOUT_LAYERS, list_package_files
from autograder.authoring.master import Master
from autograder.authoring.solutions import fill_notebook, get_reference_answers
from autograder.classroom.directory import Classroom
from autograder.classroom.paths import ClassPaths
from autograder.gradebook.grades import read_grades
from autograder.notebook.handout_markup import format_setup_cell
from support.classes import FULL_SCORES, REFERENCE_ANSWERS, SampleClass
from support.commands import CHECKOUT, run_cli, run_program
from support.notebooks import make_code_cell

LESSON, NOTEBOOK = "07-forecasting", "forecasting.ipynb"  # it has torch, figures and data
ASCII_LOCALE = {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}
ASSERT_MINIMAL_ENVIRONMENT = """
import importlib.util, locale
assert not any(map(importlib.util.find_spec, ["nbgrader", "nbformat", "ipywidgets"]))
assert "UTF" not in locale.getpreferredencoding().upper()
"""
# Colab's kernel starts with google.colab imported, and `upload` saves the student's choice.
MOCK_COLAB = """
import importlib.util, shutil, sys, types
assert not importlib.util.find_spec("autograder")
sys.modules["google.colab"] = types.ModuleType("google.colab")
sys.modules["google.colab.files"] = types.ModuleType("google.colab.files")
sys.modules["google.colab.files"].upload = lambda: shutil.copy({zip_path!r}, ".")
"""


@pytest.fixture(scope="module")
def sample_class(tmp_path_factory):
    directory = tmp_path_factory.mktemp("handout")
    run_cli("init", "class", "--lessons", LESSON, cwd=directory)
    sample_class = SampleClass(directory / "class", LESSON)
    sample_class.run_cli("handout", LESSON)
    return sample_class


@pytest.fixture(scope="module")
def execute_cells(tmp_path_factory):
    """A function that runs cells in a new kernel of the minimal venv, and returns their outputs."""
    venv_root = tmp_path_factory.mktemp("minimal")
    venv.create(venv_root, symlinks=True)
    packages = Path(sysconfig.get_path("purelib", "venv", {"base": venv_root}))
    pending, linked = ["torch", "numpy", "matplotlib", "ipykernel"], set()
    while pending:
        if (installed := distribution(pending.pop())).name in linked:
            continue
        linked.add(installed.name)
        for top_level in {file.parts[0] for file in installed.files} - {"..", "__pycache__"}:
            if not (packages / top_level).exists():
                (packages / top_level).symlink_to(installed.locate_file(top_level))
        requirements = map(Requirement, installed.requires or [])
        pending += [
            r.name for r in requirements if not r.marker or r.marker.evaluate({"extra": ""})
        ]
    (venv_root / "minimal").mkdir()
    argv = [str(venv_root / "bin/python"), "-m", "ipykernel_launcher", "-f", "{connection_file}"]
    kernel_spec = {"argv": argv, "display_name": "minimal"}
    (venv_root / "minimal" / "kernel.json").write_text(json.dumps(kernel_spec))
    environment = {k: v for k, v in os.environ.items() if k != "PYTHONPATH"} | ASCII_LOCALE

    def execute_cells(directory, sources):
        notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, sources)))
        specs = KernelSpecManager(kernel_dirs=[str(venv_root)])
        kernel = AsyncKernelManager(kernel_name="minimal", kernel_spec_manager=specs)
        client = NotebookClient(notebook, kernel, allow_errors=True, startup_timeout=300)
        client.execute(cwd=str(directory), env=environment, cleanup_kc=True)
        return [output for cell in notebook.cells for output in cell.outputs]

    return execute_cells


def filter_errors(outputs):
    return [output for output in outputs if output.output_type == "error"]


def join_text(outputs):
    """Concatenate the streams and displayed values of `outputs`."""
    return "".join(
        output.text if output.output_type == "stream" else output.data["text/plain"] + "\n"
        for output in outputs
        if output.output_type != "error"
    )


def get_handout_path(sample_class):
    return sample_class.root / "handouts" / f"{sample_class.assignment}.zip"


def read_handout_files(sample_class):
    with zipfile.ZipFile(get_handout_path(sample_class)) as archive:
        prefix = f"{sample_class.assignment}/"
        return {name.removeprefix(prefix): archive.read(name) for name in archive.namelist()}


def read_handout_notebook(sample_class):
    return json.loads(read_handout_files(sample_class)[sample_class.released_notebook.name])


def list_non_experiment_sources(notebook):
    cells = [c for c in notebook["cells"] if c["cell_type"] == "code"]
    return ["".join(c["source"]) for c in cells if "tags" not in c["metadata"]]


@pytest.fixture(scope="module")
def master(sample_class):
    return Master(sample_class.root / "source" / LESSON)


@pytest.fixture
def solved_notebook(sample_class, master):
    return fill_notebook(read_handout_notebook(sample_class), get_reference_answers(master))


def test_extracted_handout_runs_checks_and_dry_run(
    sample_class, master, solved_notebook, execute_cells, tmp_path
):
    shutil.unpack_archive(get_handout_path(sample_class), tmp_path / "my work")
    directory = tmp_path / "my work" / LESSON
    (directory / NOTEBOOK).write_text(json.dumps(solved_notebook, ensure_ascii=False), "utf-8")
    sources = list_non_experiment_sources(solved_notebook)
    outputs = execute_cells(directory, [ASSERT_MINIMAL_ENVIRONMENT, *sources, "check.notebook()"])
    assert filter_errors(outputs) == []
    check_text, _, dry_run_text = join_text(outputs).partition(
        f"The saved {NOTEBOOK}, as grading will run it:\n"
    )
    count, points = len(master.checks), sum(cell.points for cell in master.checks.values())
    assert check_text.count(": correct") == count
    assert dry_run_text.splitlines() == [
        *(f"✓ {name}: correct" for name in master.checks),
        f"{count} of {count} exercises correct: {points:g} of {points:g} autograded points.",
    ]


def test_colab_setup_cell_requests_the_zip_and_preserves_the_notebook(
    sample_class, master, solved_notebook, execute_cells, tmp_path
):
    setup, *sources = list_non_experiment_sources(solved_notebook)
    colab = MOCK_COLAB.format(zip_path=str(get_handout_path(sample_class)))
    outputs = execute_cells(
        tmp_path, [colab, setup, setup, *sources, "weather()", "check.notebook()"]
    )
    assert join_text(outputs).count(f"Choose {LESSON}.zip") == 1
    assert join_text(outputs).count(": correct") == len(master.checks)
    [error] = filter_errors(outputs)
    assert f"save a copy of this notebook as {tmp_path / LESSON / NOTEBOOK}" in error.evalue

    (tmp_path / LESSON / NOTEBOOK).write_text("the student's work")
    (tmp_path / LESSON / "key.json").unlink()  # as after an interrupted extraction
    outputs = execute_cells(tmp_path, [colab, setup, "import autograder.student"])
    assert (filter_errors(outputs), join_text(outputs)) == ([], f"{LESSON} is ready.\n")
    assert (tmp_path / LESSON / "key.json").exists()
    assert (tmp_path / LESSON / NOTEBOOK).read_text() == "the student's work"


def test_setup_cell_without_handout_files_raises_instructions(
    sample_class, execute_cells, tmp_path
):
    setup = list_non_experiment_sources(read_handout_notebook(sample_class))[0]
    [error] = filter_errors(execute_cells(tmp_path, [setup]))
    assert error.evalue == f"Put {LESSON}.zip in {tmp_path}, then run this cell again."


def test_handout_contains_the_public_key_and_no_secret(sample_class, master):
    files = read_handout_files(sample_class)
    assert [name for name in files if re.search(r"\.toml|\.pyc", name)] == []
    assert [name for name in files if name.endswith((".csv", ".txt", ".gz"))] == [
        "labkit/data/jfk-weather-2013.csv"
    ]
    assert files["key.json"] == (sample_class.released_notebook.parent / "key.json").read_bytes()

    regions = [r for c in master.cells for r in re.findall("(?s)BEGIN SOL.*?END SOL", c.source)]
    assert regions
    seed_bytes = ClassPaths(sample_class.root).seed_file.read_bytes()
    secrets = [max(region.splitlines(), key=len).strip() for region in regions]
    secrets += [seed_bytes.decode().strip(), "Model answer"]

    def find_secrets(contents):
        text = b"".join(contents).decode().replace('\\"', '"')
        return [secret for secret in secrets if secret in text]

    assert find_secrets([master.path.read_bytes(), seed_bytes]) == secrets  # positive control
    assert find_secrets(files.values()) == []


def test_autograder_files_are_exactly_the_handout_layers(sample_class):
    package = CHECKOUT / "autograder"
    expected = {package / "__init__.py"}
    for layer in HANDOUT_LAYERS:
        module = package / layer
        paths = module.rglob("*") if module.is_dir() else [module.with_suffix(".py")]
        expected |= {path for path in paths if not path.is_dir() and path.suffix != ".pyc"}
    actual = {
        CHECKOUT / name
        for name in read_handout_files(sample_class)
        if name.startswith("autograder/")
    }
    assert actual == expected


def test_handout_layers_are_the_import_contract_from_student_downward():
    pyproject = tomllib.loads((CHECKOUT / "pyproject.toml").read_text("utf-8"))
    [contract] = [
        c for c in pyproject["tool"]["importlinter"]["contracts"] if c["type"] == "layers"
    ]
    layers = [name.strip() for layer in contract["layers"] for name in layer.split("|")]
    assert list(HANDOUT_LAYERS) == layers[layers.index("student") :]


def test_bundled_code_supports_the_minimum_python_version():
    [minor] = re.findall(r"version_info < \(3, (\d+)\)", format_setup_cell(LESSON))
    bundled = [path for path in list_package_files("").values() if path.suffix == ".py"]
    lessons = [*CHECKOUT.glob("source/*/checks.py"), *CHECKOUT.glob("source/*/*.ipynb")]
    # Besides newer syntax, F821 finds newer built-ins and forward references in annotations.
    rules = ["--isolated", "--no-cache", "--select", "F821", "--target-version", f"py3{minor}"]
    assert "All checks passed" in run_program(
        "ruff", "check", *rules, *bundled, *lessons, cwd=CHECKOUT
    )


@pytest.mark.parametrize(
    ("lesson_code", "expected_files"),
    [
        ("weather = 0", []),
        ("from labkit import datasets\ndatasets.novel()", ["pride-and-prejudice.txt"]),
        ("from labkit.datasets import pronunciations as words", ["cmudict.tsv.gz"]),
    ],
)
def test_dataset_is_bundled_only_with_a_lesson_that_loads_it(lesson_code, expected_files):
    names = [
        path.name for path in list_package_files(lesson_code).values() if path.parent.name == "data"
    ]
    assert sorted(names) == sorted(["README.md", "cmudict.LICENSE", *expected_files])


def test_figures_are_embedded_as_png_in_a_valid_notebook(sample_class):
    nbformat.validate(nbformat.from_dict(notebook := read_handout_notebook(sample_class)))
    text = "".join("".join(cell["source"]) for cell in notebook["cells"])
    images = re.findall(r"\]\(data:image/png;base64,(\S+)", text)
    assert len(images) == sample_class.released_notebook.read_text("utf-8").count("](figures/") > 0
    assert all(base64.b64decode(image).startswith(b"\x89PNG") for image in images)


def test_blank_handout_scores_zero_without_notes_or_pending_grades(sample_class):
    sample_class.submit("untouched", read_handout_notebook(sample_class))
    stripped = read_handout_notebook(sample_class)
    stripped["cells"] = [{k: c[k] for k in ("cell_type", "source")} for c in stripped["cells"]]
    sample_class.submit("metadata-lost", stripped)
    sample_class.run_cli("grade")
    grades = read_grades(Classroom(sample_class.root), LESSON)
    for student in ("untouched", "metadata-lost"):
        assert grades[student].pending_cells == []
        result = sample_class.load_result(student)
        assert {(item.score, item.answered) for item in result.items} == {(0, False)}
        assert result.repairs + result.ambiguities + result.cell_errors == []


def test_import_added_to_the_setup_cell_is_executed_in_grading(toy):
    toy.run_cli("handout", "toy")
    layer = "def layer(x, W):\n    return squash(x @ W.T)"
    notebook = fill_notebook(read_handout_notebook(toy), REFERENCE_ANSWERS | {"layer": layer})
    notebook["cells"][1] = make_code_cell(
        notebook["cells"][1]["source"] + "\nfrom numpy import tanh as squash"
    )
    toy.submit("ada", notebook)
    toy.run_cli("grade")
    assert toy.read_scores() == {"ada": FULL_SCORES}
    assert toy.load_result("ada").cell_errors == []
    assert BeautifulSoup(toy.read_feedback("ada"), "html.parser").select(".cell-errors") == []


def test_missing_figure_is_reported(toy):
    master = toy.root / "source" / "toy" / "toy.ipynb"
    master.write_text(master.read_text().replace("## Recap", "![A cell](figures/cell.svg)"))
    assert "figures/cell.svg, which is missing" in toy.run_cli("handout", "toy", status=1)
    assert not get_handout_path(toy).exists()
