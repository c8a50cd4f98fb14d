"""Each lesson from top to bottom in a real kernel."""

import shutil

import pytest

from autograder.notebook.lesson import Role, parse_lesson
from support.commands import CHECKOUT

pytestmark = pytest.mark.whole_lessons
LESSONS = sorted(path.parent.name for path in CHECKOUT.glob("source/*/*.ipynb"))


def execute_lesson(lesson, notebook_root, tmp_path, monkeypatch):
    """Run the notebook from `notebook_root` in a copy of the built lesson.

    Return every output, and the text of the check cells' outputs.
    """
    # Imported here, so that `pytest -m cuda` can collect this directory without them.
    import nbformat
    from nbclient import NotebookClient

    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)  # as a student runs it
    directory = shutil.copytree(CHECKOUT / "course" / lesson, tmp_path / lesson)
    path = shutil.copy(next((CHECKOUT / notebook_root / lesson).glob("*.ipynb")), directory)
    notebook = nbformat.read(path, 4)
    client = NotebookClient(notebook, timeout=900, allow_errors=True, skip_cells_with_tag="none")
    client.execute(cwd=directory)
    cells = parse_lesson(notebook)
    outputs = [output for cell in cells for output in cell.raw.get("outputs", [])]
    verdicts = [o.data["text/plain"] for c in cells if c.role is Role.CHECK for o in c.raw.outputs]
    return outputs, verdicts


@pytest.mark.parametrize("lesson", LESSONS)
def test_master_runs_without_errors_or_warnings(lesson, tmp_path, monkeypatch):
    outputs, verdicts = execute_lesson(lesson, "source", tmp_path, monkeypatch)
    assert [o for o in outputs if o.output_type == "error" or o.get("name") == "stderr"] == []
    assert any("image/png" in output.get("data", {}) for output in outputs)
    assert all(verdict.startswith("✓") for verdict in verdicts)
    stdout = "".join(output.get("text", "") for output in outputs)
    assert not verdicts or f"{len(verdicts)} of {len(verdicts)} exercises correct" in stdout


@pytest.mark.parametrize("lesson", [name for name in LESSONS if name != "00-tour"])
def test_blank_notebook_shows_no_traceback(lesson, tmp_path, monkeypatch):
    outputs, verdicts = execute_lesson(lesson, "course", tmp_path, monkeypatch)
    tracebacks = [output.traceback for output in outputs if output.output_type == "error"]
    assert all(len(t) == 1 and "This cell needs" in t[0] for t in tracebacks), tracebacks
    assert verdicts and all(verdict.endswith("not answered yet") for verdict in verdicts)
