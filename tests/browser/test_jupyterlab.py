"""The student's JupyterLab: the session that `rnn-course start` opens, and its File menu."""

import json
import re
import shutil

import nbformat
import pytest
from playwright.sync_api import expect

from autograder.atomic_write import write_atomically
from support.classes import REFERENCE_ANSWERS
from support.commands import CHECKOUT, run_cli, wait_until
from support.jupyter import start_jupyter_server

SLIDER_SOURCE = (
    "from labkit.plots import figure\nfrom labkit.sliders import explore\n"
    "def draw(gate):\n    print('gate is', round(gate, 2))\n    figure()\n"
    "explore(draw, gate=(0, 1, 0.5))"
)


def try_run_cell(page):
    """Return whether the cell started. A key pressed while the kernel is connecting is lost."""
    page.locator(".jp-CodeCell .cm-content").click()
    page.keyboard.press("Control+Enter")
    page.wait_for_timeout(1000)
    return bool(re.search(r"[\d*]", page.locator(".jp-InputPrompt").inner_text()))


def click_menu_item(page, menu, item_pattern):
    page.get_by_role("menuitem", name=menu, exact=True).click()
    page.locator(".lm-Menu-itemLabel").filter(has_text=re.compile(item_pattern)).click()


def submit_file_dialog(page, item_pattern, name):
    click_menu_item(page, "File", item_pattern)
    page.locator(".jp-Dialog input[type=text], .jp-Dialog input:not([type])").fill(name)
    page.locator(".jp-Dialog .jp-mod-accept").click()


def activate_tab(page, name):
    page.locator(".lm-DockPanel-tabBar .lm-TabBar-tabLabel", has_text=name).click()


def run_all_cells(page):
    """Return the output of the last cell."""
    page.get_by_text(re.compile(r"\| Idle")).wait_for()
    click_menu_item(page, "Edit", "^Clear Outputs of All Cells")
    output = page.locator(".jp-OutputArea-output:visible", has_text="as grading will run it")
    expect(output).to_have_count(0)
    click_menu_item(page, "Run", "^Run All Cells")
    return output.inner_text()


@pytest.fixture
def no_autosave(tmp_path, monkeypatch):
    path = tmp_path / "settings/@jupyterlab/docmanager-extension/plugin.jupyterlab-settings"
    write_atomically(path, json.dumps({"autosave": False}))
    monkeypatch.setenv("JUPYTERLAB_SETTINGS_DIR", str(tmp_path / "settings"))


@pytest.fixture
def lesson(pristine_toy, tmp_path):
    """A lesson's directory, with a notebook worth 1 point and a copy worth 7."""
    directory = shutil.copytree(pristine_toy.released_notebook.parent, tmp_path / "my-course/toy")
    for name, blank_answers in (("toy", ["layer", "layer_backward"]), ("solved", [])):
        notebook = pristine_toy.make_solved_notebook(**dict.fromkeys(blank_answers))
        notebook["cells"] = [c for c in notebook["cells"] if "needs" not in "".join(c["source"])]
        (directory / f"{name}.ipynb").write_text(json.dumps(notebook))
    return directory


def test_the_last_cell_grades_the_open_notebook_after_rename_and_save_as(lesson, no_autosave, page):
    page.set_viewport_size({"width": 1200, "height": 2000})
    with start_jupyter_server(lesson.parent) as url:
        page.goto(f"{url}/lab/tree/toy/toy.ipynb")
        assert "The saved toy.ipynb," in run_all_cells(page)

        submit_file_dialog(page, "^Rename Notebook", "mine.ipynb")
        activate_tab(page, "mine.ipynb")
        (lesson / "solved.ipynb").rename(lesson / "toy.ipynb")
        output = run_all_cells(page)
        assert output.startswith("The saved mine.ipynb,")
        assert output.strip().endswith("1 of 7 autograded points.")

        # The kernel now has an answer that only the other file contains.
        page.locator(".cm-content", has_text="def layer(").fill(REFERENCE_ANSWERS["layer"])
        output = run_all_cells(page)
        assert "this kernel and the saved mine.ipynb differ" in output
        assert "layer passes in this kernel, but would not in grading" in output

        submit_file_dialog(page, "^Save Notebook As", "moved.ipynb")
        page.get_by_role("button", name="Discard").click()  # the old tab's unsaved changes
        activate_tab(page, "moved.ipynb")
        output = run_all_cells(page)
        assert output.startswith("The saved ../moved.ipynb,")
        assert output.strip().endswith("3 of 7 autograded points.")
    output = run_cli("check", cwd=lesson, status=1)
    assert "moved.ipynb was graded" in output and "3 of 7 autograded points" in output


def test_start_opens_the_syllabus_and_a_slider_redraws_its_figure(tmp_path, page):
    (tmp_path / "home").mkdir()
    with start_jupyter_server(tmp_path / "home", "rnn-course", "start") as url:
        page.goto(f"{url}/lab")
        title = (CHECKOUT / "course/README.md").read_text().splitlines()[0].removeprefix("# ")
        page.get_by_role("heading", name=title).wait_for()
        notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(SLIDER_SOURCE)])
        notebook.metadata.kernelspec = {"name": "python3", "display_name": "Python 3"}
        nbformat.write(notebook, tmp_path / "home/my-course/slider.ipynb")
        page.goto(f"{url}/lab/tree/slider.ipynb")
        wait_until(lambda: try_run_cell(page))
        page.get_by_text("gate is 0.5").wait_for()
        page.locator(".noUi-handle").press("ArrowRight")
        page.get_by_text("gate is 0.51").wait_for()
        page.locator(".jp-OutputArea img").wait_for()
        assert page.locator(".jp-OutputArea img").count() == 1
