from pathlib import Path

import pytest

from autograder.cli import instructor


@pytest.mark.parametrize(
    "command_line, lessons, origin",
    [
        ("class", (), None),
        ("class --lessons A B", ("A", "B"), None),
        ("class --lessons A --from X", ("A",), "X"),
        ("class --lessons A B --lessons C", ("A", "B", "C"), None),
        ("--lessons A B --from X class", ("A", "B"), "X"),
        ("--lessons A B -- class", ("A", "B"), None),
    ],
)
def test_list_option_takes_values_up_to_the_next_option(command_line, lessons, origin):
    context = instructor.init_class.make_context("init", command_line.split())
    assert context.params == {"directory": Path("class"), "lessons": lessons, "origin": origin}


def test_assignment_may_be_given_as_a_path():
    context = instructor.make_handout.make_context("handout", ["source/04-gru/"])
    assert context.params == {"name": "04-gru"}
