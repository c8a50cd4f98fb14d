"""Collect, Generate Feedback and Release Feedback."""

import json
import os
from datetime import datetime

from support.commands import run_cli_in_process, run_program
from support.exchange import append_config, assert_failure, assert_success, load_api
from support.masters import set_points

TIMESTAMP = "2026-01-31 17:00:00.000000 UTC"


def test_feedback_is_current_or_withheld(toy, exchange):
    solved = json.dumps(toy.make_solved_notebook())
    ada_page = exchange.submit("ada", solved, TIMESTAMP)
    bo_page = exchange.submit("bo", solved, TIMESTAMP, name="my toy.ipynb")
    toy.submit("an-emailed", toy.make_solved_notebook())
    api = load_api(toy)
    assert_success(api.collect("toy"))
    assert_success(api.autograde("toy", "*"))

    toy.set_manual_score("ada", "why", 2)
    output = run_program("nbgrader", "release_feedback", "toy", cwd=toy.root)
    assert "an-emailed did not submit through the exchange" in output
    assert "9 of 10 points" in ada_page.read_text() and "7 of 10 points" in bo_page.read_text()
    assert "through the exchange" in assert_failure(api.release_feedback("toy", "an-emailed"))

    blank = json.dumps(toy.read_blank_notebook())
    resubmission_page = exchange.submit("ada", blank, "2026-02-01 09:00:00.000000 UTC")
    assert_success(api.collect("toy"))
    toy.set_manual_score("bo", "why", 1)
    for action in (api.generate_feedback, api.release_feedback):
        assert "ada, toy: no feedback: changed since it was graded" in assert_failure(action("toy"))
    assert not (resubmission_page.exists() or toy.get_feedback_path("ada").exists())
    assert "8 of 10 points" in bo_page.read_text()

    set_points(toy, "layer_backward", 1)
    output = run_program("nbgrader", "generate_feedback", "toy", cwd=toy.root, status=1)
    assert "bo, toy: no feedback: changed since it was graded" in output
    assert_success(api.autograde("toy", "bo"))
    assert_success(api.release_feedback("toy", "bo"))
    assert "5 of 7 points" in bo_page.read_text()


def test_collect_takes_the_latest_submission_in_any_time_zone(toy, exchange):
    append_config(toy, "c.Exchange.timezone = 'America/New_York'")
    solved = json.dumps(toy.make_solved_notebook())
    api = load_api(toy)
    exchange.submit("ada", "earlier", "2026-11-01 01:50:00.000000 EDT")
    assert_success(api.collect("toy"))
    exchange.submit("ada", solved, "2026-11-01 01:10:00.000000 EST")
    exchange.submit("bo", "earlier", "2026-11-01 20:00:00.000000 +0545")
    exchange.submit("bo", solved, "2026-11-01 12:00:00.000000 -03")
    exchange.submit("cy", solved, "2026-11-01 12:00:00.000000 +04")
    assert_success(api.collect("toy"))
    run_cli_in_process("grade", cwd=toy.root)

    rows = {row["student"]: row for row in api.get_submissions("toy")}
    assert {s: (row["timestamp"], row["autograded"]) for s, row in rows.items()} == {
        "ada": ("2026-11-01T06:10:00", True),
        "bo": ("2026-11-01T15:00:00", True),
        "cy": ("2026-11-01T08:00:00", True),
    }
    assert (toy.root / "replaced/ada/toy/1/toy.ipynb").read_text() == "earlier"


def test_collect_replaces_emailed_work_only_with_a_later_upload(toy, exchange):
    emailed = toy.submit("ada", b"emailed")
    for path in (emailed, emailed.parent):
        os.utime(path, (datetime(2026, 6, 1).timestamp(),) * 2)
    exchange.submit("ada", "earlier", TIMESTAMP)
    assert_success(load_api(toy).collect("toy"))
    assert emailed.read_text() == "emailed"
    exchange.submit("ada", "later", "2026-07-01 12:00:00.000000 UTC")
    assert_success(load_api(toy).collect("toy"))
    assert emailed.read_text() == "later"
    assert (toy.root / "replaced/ada/toy/1/toy.ipynb").read_text() == "emailed"


def test_collect_refuses_a_submission_with_a_link_and_collects_the_others(toy, exchange):
    exchange.submit("ada", "work", TIMESTAMP)
    exchange.submit("bo", "work", TIMESTAMP)
    [directory] = exchange.course_directory.glob("inbound/bo+*")
    (directory / "master.ipynb").symlink_to(toy.root / "source/toy/toy.ipynb")
    assert "contains a symbolic link" in assert_failure(load_api(toy).collect("toy"))
    assert [path.name for path in (toy.root / "submitted").iterdir()] == ["ada"]
