import pytest

from autograder.authoring.release import UNRELEASED_PATTERNS
from autograder.authoring.support_files import select_support_files
from autograder.errors import UserError
from support.notebooks import make_code_cell, make_markdown_cell

FILES = {
    **dict.fromkeys(["checks.py", "mistakes.toml", "old.ipynb", "toy.py.bak", "solved.zip"], ""),
    **dict.fromkeys(["data/a.csv", "data/b.csv", "figures/my plot.png", "words.txt"], ""),
    **dict.fromkeys(["tools/__init__.py", "tools/colors.py", "tools/answers.py"], ""),
    "helper.py": "WORDS = open('words.txt')",
    "tools/plots.py": "from . import colors",
    "student.py": "",
}


@pytest.fixture
def select_files(tmp_path):
    for name, content in FILES.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(content)

    def select_names(*cells):
        paths = select_support_files(tmp_path, {"cells": cells}, UNRELEASED_PATTERNS)
        return {path.as_posix() for path in paths} ^ {"checks.py"}

    return select_names


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("np.loadtxt('./data/a.csv')", {"data/a.csv"}),
        ("%matplotlib inline\nPath('data') / 'b.csv'", {"data/b.csv"}),
        ("import helper", {"helper.py", "words.txt"}),
        ("%run helper.py", {"helper.py", "words.txt"}),
        (
            "from tools.plots import draw",
            {f"tools/{n}.py" for n in ("__init__", "plots", "colors")},
        ),
        ("from autograder.student import Checker", set()),
        ("batch['data']  # as in solved.zip", set()),
        ("['mistakes.toml', 'old.ipynb', 'toy.py.bak', '../private/seed']", set()),
    ],
)
def test_references_in_code(select_files, source, expected):
    assert select_files(make_code_cell(source)) == expected


@pytest.mark.parametrize(
    "source",
    [
        '![A plot](figures/my%20plot.png "title"), unlike solved.zip',
        "![A plot](<figures/my plot.png>)",
        '<img src="./figures/my plot.png" width="50">',
        "![A plot][plot]\n\n[plot]: figures/my%20plot.png",
    ],
)
def test_references_in_markdown(select_files, source):
    assert select_files(make_markdown_cell(source)) == {"figures/my plot.png"}


@pytest.mark.parametrize(
    ("source", "name"),
    [
        ("(see ![A plot](plot(1).png))", "plot(1).png"),
        ("<IMG SRC=plot.png width=50>", "plot.png"),
        ("""<a href = "Ada's.pdf">Notes</a>""", "Ada's.pdf"),
        ("[plot]: <my plot.png>", "my plot.png"),
    ],
)
def test_other_forms_of_a_link_target(select_files, tmp_path, source, name):
    (tmp_path / name).touch()
    assert select_files(make_markdown_cell(source)) == {name}


@pytest.mark.parametrize(
    "source",
    [
        "np.savetxt('./data/a.csv', solve(np.loadtxt('data/b.csv')))",
        "path = Path('data') / 'a.csv'\ntorch.save(model, path)",
        "with open(os.path.join('data', 'a.csv'), 'w') as file:\n    file.write(answer)",
        "Path('data/a.csv').write_text(answer)",
        "%%writefile data/a.csv\n1,2",
    ],
)
def test_an_output_of_the_notebook_is_released_only_if_listed(select_files, tmp_path, source):
    cells = make_code_cell(source), make_code_cell("load('data/a.csv'), open('data/b.csv', 'r')")
    assert select_files(*cells) == {"data/b.csv"}
    (tmp_path / "release.txt").write_text("data/a.csv")
    assert select_files(*cells) == {"data/a.csv", "data/b.csv"}


@pytest.mark.parametrize("line", ["data", "data/", "./data/*.csv"])
def test_release_list_adds_files(select_files, tmp_path, line):
    (tmp_path / "release.txt").write_text(f"\ufeff# for the experiment\r\n\r\n{line}\r\n")
    assert select_files() == {"data/a.csv", "data/b.csv"}


def test_a_line_that_matches_nothing_is_refused(select_files, tmp_path):
    (tmp_path / "release.txt").write_text("dtaa/*.csv")
    with pytest.raises(UserError, match="matches no file"):
        select_files()
