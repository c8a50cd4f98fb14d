"""Hidden cases, solutions and the seed reach neither graded code nor the feedback."""

import pytest

from autograder.evaluation.key import LessonKey
from support.commands import run_program

# Correct on the public cases. It leaks its inputs by printing, by a file and by an exception.
LEAKING_LAYER = """
def layer(x, W):
    print(x[0, 0], x.shape, file=open('inputs', 'a'))
    print(x[0, 0], x.shape)
    if W.size >= 12 and x.shape != (3, 2) and max(x.shape + W.shape) > 4:
        raise type('E%d' % abs(x[0, 0] * 1e8), (Exception,), {})(x[0, 0])
    return np.tanh(x @ W.T)"""
LEAKING_TOTAL = "def running_total(xs):\n    raise Exception(open('inputs').read())"

# Defines `layer` only if no string in the process contains a secret. The secrets are reversed so
# that this code does not itself contain them.
MEMORY_SEARCH_TEMPLATE = """
import gc
def iter_strings():
    for container in gc.get_objects():
        yield from (item for item in gc.get_referents(container) if isinstance(item, str | bytes))
gc.unfreeze()
if not any(word[::-1] in str(text) for text in list(iter_strings()) for word in {reversed_secrets}):
    def layer(x, W):
        return np.tanh(x @ W.T)"""


def test_no_hidden_input_reaches_the_feedback(toy):
    toy.submit("sample", toy.make_solved_notebook(layer=LEAKING_LAYER, running_total=LEAKING_TOTAL))
    toy.run_cli("grade")
    paths = [p for step in ("autograded", "feedback") for p in toy.root.glob(f"{step}/*/toy/*")]
    text = "".join(path.read_text() for path in paths)

    def search_inputs(key_path):
        cases = LessonKey.read(toy.root / key_path).exercises["layer"].cases
        return {f"{abs(case.inputs['x'][0, 0]):.12f}"[2:8] in text for case in cases}

    assert search_inputs("release/toy/key.json") == {True}
    assert search_inputs("private/keys/toy/key.json") == {False}
    assert "not on the hidden ones" in text


def test_worker_memory_has_no_solution_seed_or_earlier_submission(toy):
    seed = (toy.root / "private/seed").read_text().strip()
    delimiter, marker = "BEGIN SOLUTION", "first-student-marker"
    assert delimiter in (toy.root / "source/toy/toy.ipynb").read_text()
    secrets = [delimiter, marker, seed]
    search = MEMORY_SEARCH_TEMPLATE.format(reversed_secrets=[secret[::-1] for secret in secrets])
    toy.submit("a", toy.make_solved_notebook(running_total=f"note = {marker!r}"))
    toy.submit("b", toy.make_solved_notebook(layer=search))
    controls = {f"control-{index}": secret for index, secret in enumerate(secrets)}
    for student, secret in controls.items():
        toy.submit(student, toy.make_solved_notebook(layer=f"# {secret}{search}"))
    toy.run_cli("grade", "--jobs", 1)
    actual = {student: scores["layer"] for student, scores in toy.read_scores().items()}
    assert actual == {"a": 2, "b": 2} | dict.fromkeys(controls, 0)


@pytest.mark.parametrize("program", ["rnn-course", "nbgrader"])
def test_symlinks_are_not_followed_and_only_notebooks_are_copied(toy, program):
    master, seed = toy.root / "source/toy/toy.ipynb", toy.root / "private/seed"
    directory = toy.submit("links", toy.read_blank_notebook()).parent
    targets = {"a.ipynb": master, "b": master.parent, "submission_secret.txt": seed}
    for name, target in targets.items():
        (directory / name).symlink_to(target)
    (directory / "page.html").write_text("<script></script>")
    only_link = toy.submit("only-link", b"")
    only_link.unlink()
    only_link.symlink_to(master)
    (toy.root / "submitted/linked-directory").mkdir()
    (toy.root / "submitted/linked-directory/toy").symlink_to(master.parent)
    if program == "nbgrader":
        run_program("nbgrader", "autograde", "toy", cwd=toy.root, status=1)
        run_program("nbgrader", "generate_feedback", "toy", cwd=toy.root)
    else:
        toy.run_cli("grade", status=1)
    assert not any(score for scores in toy.read_scores().values() for score in scores.values())
    written = [p for step in ("autograded", "feedback") for p in (toy.root / step).glob("*/*/*")]
    assert {path.name for path in written} == {"toy.ipynb", "toy.html"}
    # Only the solution of running_total has this name.
    assert [path for path in (master, *written) if "cumsum" in path.read_text()] == [master]
