"""`rnn-course report`."""

from bs4 import BeautifulSoup

from autograder.authoring.solutions import fill_notebook
from support.classes import REFERENCE_ANSWERS
from support.notebooks import insert_cells, make_code_cell

WRONG_AXIS = REFERENCE_ANSWERS["running_total"].replace("axis=1", "axis=0")
BATCH_MEAN = REFERENCE_ANSWERS["layer_backward"].replace("da.T @ x", "da.T @ x / len(x)")


def read_report(toy):
    toy.run_cli("report", "toy")
    return BeautifulSoup((toy.root / "reports" / "toy.html").read_bytes(), "html.parser")


def read_table(report, css_class):
    [table] = report.select(f"table.{css_class}")
    return [[td.get_text(" ", strip=True) for td in tr("td")] for tr in table("tr")[1:]]


def read_awaiting(report):
    lists = report.select(".awaiting")
    return {details.summary.text: [li.text for li in details("li")] for details in lists}


def test_report_shows_scores_pass_rates_mistakes_and_review_notes(toy):
    toy.submit("ada", toy.make_solved_notebook())
    toy.submit("bo", toy.make_solved_notebook(running_total=WRONG_AXIS))
    toy.submit("cy", toy.make_solved_notebook(running_total=WRONG_AXIS, layer_backward=BATCH_MEAN))
    toy.submit("di", toy.read_blank_notebook())
    toy.submit("ed", b"{")
    toy.run_cli("grade", status=1)
    toy.set_manual_score("ada", "why", 3)
    toy.set_manual_score("bo", "why", 1)
    toy.submit(
        "bo",
        fill_notebook(
            toy.read_blank_notebook(),
            REFERENCE_ANSWERS | {"running_total": WRONG_AXIS},
            "Rewritten.",
        ),
    )
    toy.run_cli("grade", status=1)
    toy.submit("flo", toy.make_solved_notebook())

    report = read_report(toy)
    assert report.small.text == "6 submitted, 4 graded"
    assert "Out of 10: median 5.0, mean 5.0, lowest 0, highest 10." in report.text
    assert "2 of 4 still need manual grading" in report.select_one(".pending").text
    bars = [list(bar.stripped_strings) for bar in report.select(".histogram > div")]
    assert {b[1]: b[0] for b in bars if len(b) == 2} == dict.fromkeys(
        ["0–10", "40–50", "60–70", "90–100"], "1"
    )
    assert read_table(report, "exercises") == [
        ["layer", "", "75%", "3", "0", "0", "1"],
        ["layer_backward", "", "50%", "2", "1", "0", "1"],
        ["running_total", "", "25%", "1", "0", "2", "1"],
    ]
    assert read_table(report, "questions") == [["why", "2", "1", "1", "3.0 / 3"]]
    (first, count), (second, _) = read_table(report, "mistakes")
    assert "wrong-axis Your total runs over the batch" in first and count == "2"
    assert "batch-mean" in second
    assert read_awaiting(report) == {"why: 2 students": ["bo (changed; had 1)", "cy"]}
    review_notes = dict(read_table(report, "review"))
    assert list(review_notes) == ["bo", "ed", "flo"]
    assert "changed since it was graded manually" in review_notes["bo"]
    assert "not valid JSON" in review_notes["ed"] and "not graded yet" in review_notes["flo"]


def test_report_drops_notes_once_they_are_settled(toy):
    duplicate = make_code_cell(WRONG_AXIS)
    toy.submit("ada", insert_cells(toy.make_solved_notebook(), "running_total", duplicate))
    toy.submit("bo", toy.make_solved_notebook())
    toy.submit("bo", toy.make_solved_notebook(running_total=WRONG_AXIS), name="copy.ipynb")
    toy.submit("cy", b"{")
    toy.run_cli("grade", status=1)
    for grade_id in REFERENCE_ANSWERS:
        toy.set_manual_score("cy", grade_id, 1)
    report = read_report(toy)
    review_notes = dict(read_table(report, "review"))
    assert list(review_notes) == ["ada", "bo", "cy"]
    assert review_notes["cy"].endswith("To grade manually: why .")

    toy.set_manual_score("ada", "running_total", 1)
    with toy.open_gradebook() as gradebook:
        gradebook.find_submission_notebook("toy", "toy", "bo").flagged = False
        gradebook.db.commit()
    toy.set_manual_score("cy", "why", 1)
    report = read_report(toy)
    assert report.h3.find_next_sibling().text == "None."
    assert read_awaiting(report) == {"why: 2 students": ["ada", "bo"]}


def test_undecided_exercise_awaits_manual_grading_and_is_not_counted_as_wrong(toy):
    removed_api = "def running_total(xs):\n    np.reshape(xs, newshape=-1)\n    return xs.cumsum(1)"
    toy.submit("ada", toy.make_solved_notebook(running_total=removed_api))
    toy.run_cli("grade")
    toy.set_manual_score("ada", "why", 3)
    report = read_report(toy)
    assert read_awaiting(report) == {"running_total: 1 student": ["ada"]}
    assert "older library versions" in dict(read_table(report, "review"))["ada"]
    assert report.select(".exercises th")[-1].text == "review"
    assert read_table(report, "exercises")[-1][2:] == ["0%", "0", "0", "0", "0", "1"]
    toy.run_cli("return", "toy")
    feedback = BeautifulSoup(toy.read_feedback("ada"), "html.parser")
    assert feedback.select_one(".total").text.strip() == (
        "9 of 10 points so far. Answers worth 1 point still need manual grading."
    )
    assert ["running_total", "needs manual grading", "– / 1"] in read_table(feedback, "scores")
    assert "older library versions" in feedback.select(".verdict")[-1].text

    toy.set_manual_score("ada", "running_total", 1)
    report = read_report(toy)
    assert (report.h3.find_next_sibling().text, read_awaiting(report)) == ("None.", {})


def test_report_requires_submissions_but_not_grades(toy):
    assert "has no submissions" in toy.run_cli("report", status=1)
    assert "no assignment 99" in toy.run_cli("report", "99", status=1)
    toy.submit("ada", toy.make_solved_notebook())
    assert read_report(toy).small.text == "1 submitted, 0 graded"
