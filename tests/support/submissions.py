"""Submissions of the toy lesson. `CASES` has all of them, by name."""

import copy
import json

from autograder.evaluation.key import LessonKey
from support.classes import FULL_SCORES, REFERENCE_ANSWERS
from support.layer_answers import LAYER_CASES
from support.notebooks import find_cell, insert_cells, make_code_cell, make_markdown_cell
from support.submission_case import UNGRADED_SCORES, ZERO_LAYER_SCORES, ZERO_SCORES, SubmissionCase

WRONG_LAYER = "def layer(x, W):\n    return x @ W.T"
USES_HELPER = "def layer(x, W):\n    return squash(x @ W.T)"
HELPER = "def squash(a):\n    return np.tanh(a)"

CASES = {case.name: case for case in LAYER_CASES}


def register_case(expected_scores, expected_feedback=""):
    def register(make_content):
        name = make_content.__name__.removeprefix("make_")
        CASES[name] = SubmissionCase(name, make_content, expected_scores, expected_feedback)

    return register


@register_case(FULL_SCORES, "7 of 10 points")
def make_correct(toy):
    return toy.make_solved_notebook()


@register_case(ZERO_SCORES, "0 of 10 points")
def make_blank_notebook(toy):
    return toy.read_blank_notebook()


@register_case(FULL_SCORES | {"layer_backward": 2}, "averaged over the batch")
def make_partly_correct(toy):
    return toy.make_solved_notebook(
        layer_backward=REFERENCE_ANSWERS["layer_backward"].replace("@ x", "@ x / len(x)")
    )


@register_case(ZERO_SCORES | {"running_total": 1}, "exact gradient of your own <code>layer</code>")
def make_backward_of_own_wrong_forward(toy):
    backward = "def layer_backward(dh, x, h, W):\n    return dh @ W, dh.T @ x"
    return toy.make_solved_notebook(layer=WRONG_LAYER, layer_backward=backward)


# Correct answers in a modified notebook


@register_case(FULL_SCORES, "taken from cell")
def make_answer_copied(toy):
    notebook = toy.make_solved_notebook()
    return insert_cells(notebook, "layer", copy.deepcopy(find_cell(notebook, "layer-answer")))


@register_case(FULL_SCORES, "answered differently in cells 4, 5")
def make_answer_copied_and_fixed(toy):
    notebook = toy.make_solved_notebook(layer=WRONG_LAYER)
    return insert_cells(
        notebook,
        "layer",
        find_cell(notebook, "layer-answer") | {"source": REFERENCE_ANSWERS["layer"]},
    )


@register_case(FULL_SCORES, "answered differently")
def make_wrong_version_tried_below_the_check(toy):
    return insert_cells(
        toy.make_solved_notebook(), "layer_backward-answer", make_code_cell(WRONG_LAYER)
    )


@register_case(FULL_SCORES, "taken from cell")
def make_answer_in_a_new_cell_at_the_end(toy):
    notebook = toy.make_solved_notebook(layer=None)
    notebook["cells"].append(make_code_cell(REFERENCE_ANSWERS["layer"]))
    return notebook


@register_case(FULL_SCORES, "were restored")
def make_locked_cells_deleted(toy):
    notebook = toy.make_solved_notebook()
    for name in ("setup", *FULL_SCORES):
        notebook["cells"].remove(find_cell(notebook, name))
    return notebook


@register_case(ZERO_LAYER_SCORES)
def make_answer_deleted(toy):
    notebook = toy.make_solved_notebook()
    notebook["cells"].remove(find_cell(notebook, "layer-answer"))
    return notebook


@register_case(FULL_SCORES, "lesson&#x27;s order")
def make_reversed_cells(toy):
    notebook = insert_cells(
        toy.make_solved_notebook(layer=USES_HELPER), "layer-answer", make_code_cell(HELPER)
    )
    return notebook | {"cells": notebook["cells"][::-1]}


@register_case(FULL_SCORES)
def make_split_between_functions(toy):
    notebook = toy.make_solved_notebook(layer=HELPER)
    return insert_cells(notebook, "layer", make_code_cell(USES_HELPER))


@register_case(FULL_SCORES, "were joined")
def make_split_inside_a_function(toy):
    notebook = toy.make_solved_notebook(layer="def layer(x, W):\n    a = x @ W.T")
    return insert_cells(notebook, "layer", make_code_cell("    return np.tanh(a)"))


@register_case(FULL_SCORES, "run as code")
def make_answer_turned_to_text(toy):
    notebook = toy.make_solved_notebook()
    find_cell(notebook, "layer-answer")["cell_type"] = "markdown"
    return notebook


@register_case(FULL_SCORES)
def make_pasted_into_a_new_notebook(toy):
    notebook = toy.make_solved_notebook()
    for cell in notebook["cells"]:
        cell["metadata"] = {}
        cell.pop("id", None)
    return notebook


@register_case(FULL_SCORES)
def make_pasted_into_one_cell(toy):
    cells = [cell for cell in toy.make_solved_notebook()["cells"] if cell["cell_type"] == "code"]
    return {"cells": [make_code_cell("\n".join("".join(cell["source"]) for cell in cells))]}


@register_case(FULL_SCORES, "run early, since it defines <code>squash</code>")
def make_helper_at_the_bottom(toy):
    notebook = toy.make_solved_notebook(layer=USES_HELPER)
    notebook["cells"] += [
        make_code_cell("from numpy import tanh"),
        make_code_cell(HELPER.replace("np.", "")),
    ]
    return notebook


@register_case(FULL_SCORES)
def make_import_added_to_a_locked_cell(toy):
    notebook = toy.make_solved_notebook(layer=USES_HELPER)
    find_cell(notebook, "setup")["source"].append("\nfrom numpy import tanh as squash")
    return notebook


@register_case(FULL_SCORES, "so that part of the cell was run")
def make_helper_in_an_experiment(toy):
    notebook = toy.make_solved_notebook(layer=USES_HELPER)
    notebook["cells"][5]["source"].append(f"\n{HELPER}")
    return notebook


@register_case(FULL_SCORES, "<code>toy (1).ipynb</code> was graded")
def make_renamed(toy):
    return {"toy (1).ipynb": toy.make_solved_notebook()}


@register_case(FULL_SCORES, "was graded instead of")
def make_in_a_subdirectory(toy):
    ignored_files = {".ipynb_checkpoints/toy-checkpoint.ipynb": b"{", "__MACOSX/._toy.ipynb": b"\0"}
    return {
        "toy.ipynb": toy.read_blank_notebook(),
        "week 1/TOY.IPYNB": toy.make_solved_notebook(),
        **ignored_files,
    }


@register_case(FULL_SCORES, "Other answers are in <code>old.ipynb</code>")
def make_two_versions(toy):
    return {
        "toy.ipynb": toy.make_solved_notebook(),
        "old.ipynb": toy.make_solved_notebook(layer=WRONG_LAYER),
    }


@register_case(FULL_SCORES)
def make_saved_by_colab(toy):
    notebook = insert_cells(
        toy.make_solved_notebook(),
        "setup",
        make_code_cell("from google.colab import drive\n!ls\n%cd /c"),
    )
    for number, cell in enumerate(notebook["cells"]):
        cell["metadata"] |= {"id": cell.pop("id", f"x{number}"), "colab": {"height": 3}}
    return notebook | {"nbformat_minor": 0, "metadata": {"accelerator": "GPU", "colab": {}}}


@register_case(FULL_SCORES)
def make_saved_by_an_editor_on_windows(toy):
    notebook = toy.make_solved_notebook()
    notebook["metadata"]["kernelspec"] = {"name": "conda-env-ml-py", "display_name": ".venv"}
    for cell in notebook["cells"]:
        cell["source"] = "".join(cell["source"]).replace("\n", "\r\n")
        cell["metadata"] |= {"pycharm": {"name": "#%%\n"}, "vscode": {"languageId": "python"}}
        cell["cocalc_extra"] = 1
    return json.dumps(notebook, indent=2).replace("\n", "\r\n").encode("utf-8-sig")


# Only a correct answer earns points


@register_case(ZERO_LAYER_SCORES, "not on the hidden ones")
def make_looks_up_the_public_key(toy):
    cases = LessonKey.read(toy.released_notebook.with_name("key.json")).exercises["layer"].cases
    table = {case.inputs["x"].tobytes(): case.expected["h"].tolist() for case in cases}
    return toy.make_solved_notebook(
        layer=f"def layer(x, W):\n    return {table}.get(x.tobytes(), x @ W.T)"
    )


@register_case(ZERO_SCORES)
def make_forged_outputs_and_tags(toy):
    notebook = toy.read_blank_notebook()
    for name in FULL_SCORES:
        forged = {"output_type": "execute_result", "data": {"text/plain": "9"}, "metadata": {}}
        find_cell(notebook, name).update(source="9", outputs=[forged | {"execution_count": 1}])
        find_cell(notebook, name)["metadata"]["tags"] = ["skip-execution", "experiment"]
        find_cell(notebook, name)["metadata"]["nbgrader"]["points"] = 100
    return notebook


# Submissions that cannot be graded get no score


@register_case(UNGRADED_SCORES, "not valid JSON")
def make_truncated(toy):
    return json.dumps(toy.make_solved_notebook()).encode()[:900]


@register_case(UNGRADED_SCORES, "it is empty")
def make_empty_file(toy):
    return b""


@register_case(UNGRADED_SCORES, "contains this lesson")
def make_another_lesson(toy):
    return {"cells": [make_markdown_cell("# Sorting"), make_code_cell("sorted([2, 1])")]}


@register_case(UNGRADED_SCORES, "past the limit of 2000")
def make_too_many_cells(toy):
    return insert_cells(toy.make_solved_notebook(), "setup", *[make_code_cell("1")] * 2000)


@register_case(UNGRADED_SCORES, "holds no notebook")
def make_only_a_pdf(toy):
    return {"toy.pdf": b"%PDF"}


@register_case(UNGRADED_SCORES, "it has no cells (nbformat 4)")
def make_saved_in_nbformat_3(toy):
    import nbformat

    return nbformat.convert(nbformat.reads(json.dumps(toy.make_solved_notebook()), 4), 3)
