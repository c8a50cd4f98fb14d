from datetime import datetime

from support.commands import run_cli_in_process


def test_negative_utc_offset_is_not_parsed_as_an_option(toy):
    output = run_cli_in_process("deadline", "toy", "2027-01-31", "17:00", "-05:00", cwd=toy.root)
    assert output.splitlines()[0] == "toy is due Sunday 2027-01-31 22:00:00 in UTC (UTC+0000)."
    until = ("2027-02-01", "17:00", "-05:00")
    run_cli_in_process("extend", "toy", "ann", *until, "--new", cwd=toy.root)
    with toy.open_gradebook() as gradebook:
        assert gradebook.find_assignment("toy").duedate == datetime(2027, 1, 31, 22)
        assert gradebook.find_submission("toy", "ann").duedate == datetime(2027, 2, 1, 22)
