"""How a cell's role in the lesson decides what grading does with it."""

from autograder.notebook.lesson import Role, filter_by_role, parse_lesson
from support.classes import FULL_SCORES
from support.notebooks import insert_cells, make_code_cell, make_markdown_cell


def test_experiment_cells_do_not_run(toy):
    """The same code runs in an added cell next to the experiment, and breaks a later answer."""
    source = "np.cumsum = None\nraise ValueError('executed')"
    notebook = toy.make_solved_notebook()
    filter_by_role(parse_lesson(notebook), Role.EXPERIMENT)[0].raw["source"] += ["\n", source]
    toy.submit("experiment", notebook)
    control = toy.make_solved_notebook()
    toy.submit("control", insert_cells(control, "layer_backward-answer", make_code_cell(source)))
    toy.run_cli("grade")
    expected = {"experiment": FULL_SCORES, "control": FULL_SCORES | {"running_total": 0}}
    assert toy.read_scores() == expected
    assert toy.load_result("experiment").cell_errors == []
    [cell_error] = toy.load_result("control").cell_errors
    assert "ValueError: executed" in cell_error


def test_a_written_answer_in_the_wrong_cell_needs_manual_grading(toy):
    answer = make_markdown_cell("It squashes.")
    adjacent = toy.read_blank_notebook()
    adjacent["cells"].insert(-2, answer)
    toy.submit("adjacent", adjacent)
    toy.submit("distant", insert_cells(toy.read_blank_notebook(), "layer", answer))
    toy.submit("blank", toy.read_blank_notebook())
    toy.run_cli("grade")
    expected = {"adjacent": None, "distant": None, "blank": 0}
    with toy.open_gradebook() as gradebook:
        actual = {s: gradebook.find_grade("why", "toy", "toy", s).auto_score for s in expected}
    assert actual == expected
    assert "It squashes." in toy.read_feedback("adjacent")
