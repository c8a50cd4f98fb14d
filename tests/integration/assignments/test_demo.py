"""`rnn-course demo`."""

from collections import defaultdict

from autograder.sandbox import confinement
from support.classes import SampleClass
from support.commands import run_cli, run_cli_in_process


def test_demo_grades_its_sample_class(tmp_path):
    rows = [line.split() for line in run_cli("demo", cwd=tmp_path).splitlines() if "/" in line]
    pass_rates = defaultdict(list)
    for student, _, _, fraction, *_ in (row for row in rows if row[0].startswith("sample")):
        passed_count, exercise_count = map(int, fraction.split("/"))
        pass_rates[student].append(passed_count / exercise_count)
    assert pass_rates["sample-right"] == [1] * 4 and pass_rates["sample-blank"] == [0] * 4
    assert 0 < sum(pass_rates["sample-mistaken"]) < sum(pass_rates["sample-mostly-right"]) < 4
    example_feedback_path = tmp_path / rows[-1][-1]
    assert example_feedback_path.is_file()


def test_demo_runs_only_its_own_submissions_without_confinement(tmp_path, monkeypatch):
    monkeypatch.setattr(confinement, "get_confinement_error", lambda: "this system is not Linux")
    run_cli_in_process("demo", "class", cwd=tmp_path)
    SampleClass(tmp_path / "class", "01-rnn").submit("untrusted", b"{}")
    assert "cannot be confined" in run_cli_in_process("demo", "class", cwd=tmp_path, status=1)
