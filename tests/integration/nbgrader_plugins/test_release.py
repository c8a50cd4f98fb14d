"""Generate, Release and `handout` publish the same files, and no solution."""

import shutil
import zipfile

from support.commands import run_cli_in_process, run_program
from support.exchange import RELEASED_FILES, assert_failure, assert_success, load_api
from support.masters import edit_master
from support.notebooks import find_cell, make_markdown_cell

SECRET = "U0VDUkVUIEFOU1dFUg=="


def read_handout(toy):
    with zipfile.ZipFile(toy.root / "handouts/toy.zip") as archive:
        files = {name.removeprefix("toy/"): archive.read(name) for name in archive.namelist()}
    return {n: data for n, data in files.items() if not n.startswith(("autograder/", "labkit/"))}


def test_a_second_notebook_is_refused_by_every_command(toy, exchange):
    source = toy.root / "source/toy"
    shutil.copy(source / "toy.ipynb", source / "Untitled.ipynb")
    api = load_api(toy)
    messages = [
        run_cli_in_process("handout", "toy", cwd=toy.root, status=1),
        run_program("nbgrader", "generate_assignment", "-f", "toy", cwd=toy.root, status=1),
        assert_failure(api.generate_assignment("toy")),
        assert_failure(api.release_assignment("toy")),
    ]
    assert all("it has 2: Untitled.ipynb, toy.ipynb" in message for message in messages)
    assert {path.name for path in toy.released_notebook.parent.iterdir()} == RELEASED_FILES
    assert exchange.read_release() == {}


def test_an_assignment_without_a_notebook_is_refused_with_the_cause(toy):
    (toy.root / "source/extra").mkdir()
    log = assert_failure(load_api(toy).generate_assignment("extra"))
    assert "source/extra contains no master notebook" in log


def test_only_referenced_files_and_no_data_of_a_solution_are_released(toy, exchange):
    source = toy.root / "source/toy"
    strays = ["answers.pdf", "drafts/old.ipynb", "figures/answer.png", "solved.py", "toy.html"]
    for name in [*strays, "data/points.csv"]:
        (source / name).parent.mkdir(exist_ok=True)
        (source / name).write_text(SECRET if name in strays else "1,2")
    with edit_master(toy) as master:
        answer = find_cell(master, "why")
        answer["source"] = "![](attachment:image.png) ![](figures/answer.png)"
        answer["attachments"] = {"image.png": {"image/png": SECRET}}
        answer["metadata"]["note"] = master["metadata"]["widgets"] = {"state": SECRET}
        text = make_markdown_cell("[Data](data/points.csv) ![](attachment:given.png)")
        attachments = {"given.png": {"image/png": "R0lWRU4="}, "deleted.png": {"image/png": SECRET}}
        master["cells"].append(text | {"id": "data", "attachments": attachments})

    log = assert_success(load_api(toy).release_assignment("toy"))
    output = run_cli_in_process("handout", "toy", cwd=toy.root)
    for report, files in ((log, exchange.read_release()), (output, read_handout(toy))):
        assert f"not released: {', '.join(strays)}." in report
        assert files.keys() == RELEASED_FILES | {"data/points.csv"}
        assert [name for name, content in files.items() if SECRET.encode() in content] == []
        assert b"R0lWRU4=" in files["toy.ipynb"]


def test_a_release_that_was_edited_by_hand_is_regenerated(toy, exchange):
    master, release = toy.root / "source/toy/toy.ipynb", toy.released_notebook.parent
    blank = toy.released_notebook.read_bytes()
    shutil.copy(master, toy.released_notebook)
    assert "which was modified" in assert_success(load_api(toy).release_assignment("toy"))
    assert exchange.read_release()["toy.ipynb"] == blank

    (release / ".ipynb_checkpoints").mkdir()
    shutil.copy(master, release / ".ipynb_checkpoints/toy-checkpoint.ipynb")
    run_cli_in_process("handout", "toy", cwd=toy.root)
    assert read_handout(toy).keys() == RELEASED_FILES


def test_an_edit_of_a_package_initializer_is_released(toy):
    source = toy.root / "source/toy"
    (source / "tools").mkdir()
    (source / "release.txt").write_text("tools")
    for content in (b"SIZE = 1", b"SIZE = 2"):
        (source / "tools/__init__.py").write_bytes(content)
        run_cli_in_process("handout", "toy", cwd=toy.root)
        assert read_handout(toy)["tools/__init__.py"] == content


def test_a_master_that_fails_its_checks_is_not_released(toy, exchange):
    master = toy.root / "source/toy/toy.ipynb"
    master.write_text(master.read_text().replace("(1 - h**2)", "(1 - h)"))
    api = load_api(toy)
    for action in (api.generate_assignment, api.release_assignment):
        assert "The reference fails its own check" in assert_failure(action("toy"))
    assert exchange.read_release() == {}


def test_a_listed_file_with_solutions_is_refused(toy, exchange):
    source = toy.root / "source/toy"
    shutil.copy(source / "toy.ipynb", source / "toy.md")
    (source / "release.txt").write_text("*")
    assert "toy.md contains solutions" in assert_failure(load_api(toy).release_assignment("toy"))
    assert {path.name for path in toy.released_notebook.parent.iterdir()} == RELEASED_FILES
