"""nbgrader's own pages in a real browser: the formgrader, and the students' assignment list."""

import base64
import io
import json
import shutil
from datetime import UTC, datetime, timedelta

from PIL import Image

from autograder.authoring.solutions import fill_notebook
from support.classes import FULL_SCORES, REFERENCE_ANSWERS
from support.commands import run_program
from support.exchange import RELEASED_FILES, SampleExchange, append_config
from support.jupyter import start_jupyter_server
from support.masters import edit_master, set_points
from support.notebooks import find_cell

RUBRIC = "Three points for naming the squashing"


def click_action(page, button, row=None, expected_title="Success"):
    """Click `button` in the only table row, or in the one with `row`. Return the dialog's text."""
    table_row = page.locator("tr", has_text=row) if row else page.locator("tbody tr")
    table_row.locator(f"td.{button} a").click()
    dialog = page.locator(".modal.in")
    text = dialog.inner_text()
    assert dialog.locator(".modal-title").inner_text() == expected_title, text
    page.reload()
    return text


def test_generate_autograde_manual_grade_and_feedback(toy, page):
    master = toy.root / "source" / "toy" / "toy.ipynb"
    master.write_text(master.read_text().replace("## Recap", "## Summary"))
    notebook = toy.make_solved_notebook(
        running_total=REFERENCE_ANSWERS["running_total"].replace("axis=1", "axis=0")
    )
    experiment = next(c for c in notebook["cells"] if "tags" in c["metadata"])
    Image.new("RGB", (123, 45), "red").save(png := io.BytesIO(), "png")
    plot = {"image/png": base64.b64encode(png.getvalue()).decode()}
    experiment["outputs"] = [{"output_type": "display_data", "metadata": {}, "data": plot}]
    toy.submit("ada", notebook)

    with start_jupyter_server(toy.root) as url:
        page.goto(f"{url}/formgrader/manage_assignments")
        click_action(page, "assign")
        assert "## Summary" in toy.released_notebook.read_text()
        assert "## Summary" in toy.released_notebook.with_name("key.json").read_text()

        page.goto(f"{url}/formgrader/manage_submissions/toy")
        click_action(page, "autograde")
        assert toy.read_scores() == {"ada": FULL_SCORES | {"running_total": 0}}
        assert page.inner_text("td.status .label") == "needs manual grading"

        page.goto(f"{url}/formgrader/gradebook/toy/toy")
        page.get_by_text("Submission #1").click()
        page.wait_for_function("window.formgrader?.grades?.loaded && formgrader.comments.loaded")
        answer = page.locator(".nbgrader_cell", has=page.locator("#why"))
        assert "A sample answer" in answer.inner_text() and answer.locator("mfrac").is_visible()
        assert page.get_by_text(RUBRIC).is_visible()
        assert page.get_by_text("Plot as submitted").is_visible()
        assert page.locator(".output_png img").evaluate("img => img.naturalWidth") == 123
        assert page.get_by_text("Your total runs over the batch").is_visible()
        for field, value in {"#why": "2.5", "#why-comment": "Name the <bound>."}.items():
            with page.expect_response(lambda response: response.request.method == "PUT"):
                page.fill(field, value)
                page.locator(field).blur()

        page.goto(f"{url}/formgrader/manage_submissions/toy")
        assert page.inner_text("td.score:has-text('/')") == "8.5 / 10"
        click_action(page, "generate-feedback")

    page.goto(toy.get_feedback_path("ada").as_uri())
    text = page.inner_text("body")
    assert "8.5 of 10 points" in text and "2.5 / 3" in text and "Name the <bound>." in text
    saved = [*toy.root.glob("autograded/*/*/*"), *toy.root.glob("feedback/*/*/*")]
    assert len(saved) == 2
    assert [path for path in (master, *saved) if RUBRIC in path.read_text()] == [master]
    assert "0 graded, 1 unchanged" in toy.run_cli("grade")


def test_the_exchange_from_release_to_feedback(toy, page, tmp_path):
    exchange, home = tmp_path / "exchange", tmp_path / "student"
    exchange.mkdir()
    exchange.chmod(0o777)
    home.mkdir()
    exchange_config = (
        f"c.Exchange.root = {str(exchange)!r}\nc.Exchange.cache = {str(home / '.cache')!r}\n"
    )
    with (toy.root / "nbgrader_config.py").open("a") as config:
        config.write(f"{exchange_config}c.Exchange.timezone = 'America/Chicago'\n")
    (home / "nbgrader_config.py").write_text(
        f"c.CourseDirectory.course_id = 'class'\n{exchange_config}"
        "c.Exchange.timezone = 'Asia/Shanghai'"  # also CST
    )
    run_program("nbgrader", "release_assignment", "toy", cwd=toy.root)

    def validate_notebook():
        page.get_by_role("button", name="Validate").click()
        text = page.locator(".jp-Dialog-body").inner_text()
        page.locator(".jp-Dialog-button.jp-mod-accept").click()
        return text

    with start_jupyter_server(home) as url:
        page.goto(f"{url}/lab")
        page.get_by_role("menuitem", name="Nbgrader").click()
        page.get_by_role("menuitem", name="Assignment List").click()
        page.get_by_role("button", name="Fetch", exact=True).click()
        page.locator("#fetched_assignments_list a", has_text="toy").first.click()
        fetched = home / "toy" / "toy.ipynb"
        file_names = {path.name for path in fetched.parent.iterdir()}
        assert file_names == {"toy.ipynb", "checks.py", "key.json"}
        blank = json.loads(fetched.read_bytes())
        fetched.write_text(json.dumps(fill_notebook(blank, REFERENCE_ANSWERS | {"layer": ""})))
        assert "layer: not answered yet" in validate_notebook()
        fetched.write_text(json.dumps(fill_notebook(blank, REFERENCE_ANSWERS)))
        assert "Success!" in validate_notebook()
        page.get_by_role("button", name="Submit").click()
        page.get_by_role("button", name="Fetch Feedback").wait_for()

        run_program("nbgrader", "collect", "toy", cwd=toy.root)
        toy.run_cli("grade")
        [(student, scores)] = toy.read_scores().items()
        assert scores == FULL_SCORES
        with toy.open_gradebook() as gradebook:
            timestamp = gradebook.find_submission("toy", student).timestamp.replace(tzinfo=UTC)
        assert abs(datetime.now(UTC) - timestamp) < timedelta(minutes=30)
        toy.set_manual_score(student, "why", 2)
        run_program("nbgrader", "release_feedback", "toy", cwd=toy.root)
        page.get_by_role("button", name="Fetch Feedback").click()
        page.get_by_text("view feedback").wait_for()

    [feedback] = home.glob("toy/feedback/*/toy.html")
    assert "9 of 10 points" in feedback.read_text(encoding="utf-8")


def test_the_buttons_refuse_what_our_commands_refuse_and_show_final_totals(toy, page, tmp_path):
    toy = toy.copy(tmp_path / "rnn? #1 a%20b [2027] é" / "class")
    exchange = SampleExchange(toy, tmp_path / "exchange")
    append_config(toy, "c.Exchange.timezone = 'America/New_York'")
    toy.configure(late_percent_per_day=10)
    with edit_master(toy) as master:
        Image.new("RGB", (67, 45), "blue").save(png := io.BytesIO(), "png")
        answer, image = find_cell(master, "why"), base64.b64encode(png.getvalue()).decode()
        answer["source"] = "![model](attachment:image.png)"
        answer["attachments"] = {"image.png": {"image/png": image}}
    toy.run_cli("deadline", "toy", "2027-01-31", "17:00")
    stray = shutil.copy(toy.root / "source/toy/toy.ipynb", toy.root / "source/toy/Untitled.ipynb")
    solved = toy.make_solved_notebook()
    late_page = exchange.submit("late", json.dumps(solved), "2027-01-31 13:00:00.000000 EST")
    toy.submit("emailed", solved, "toy (1).ipynb")

    def read_row(student):
        row = page.locator("tr", has_text=student)
        return row.locator("td.status").inner_text(), row.locator("td.score").inner_text()

    with start_jupyter_server(toy.root) as url:
        page.goto(f"{url}/formgrader/manage_assignments")
        for button in ("assign", "release"):
            assert "Untitled.ipynb" in click_action(page, button, expected_title="Error")
        stray.unlink()
        click_action(page, "release")
        assert exchange.read_release().keys() == RELEASED_FILES
        click_action(page, "collect")

        page.goto(f"{url}/formgrader/manage_submissions/toy")
        for student in ("late", "emailed"):
            click_action(page, "autograde", student)
        toy.set_manual_score("late", "why", 2)
        page.reload()
        assert read_row("late") == ("graded", "8.1 / 10")
        assert read_row("emailed") == ("needs manual grading", "– / 10")

        page.goto(f"{url}/formgrader/gradebook/toy/toy")
        page.get_by_text("Submission #1").click()
        assert page.locator("blockquote img").evaluate("img => img.naturalWidth") == 67
        stray.touch()
        page.reload()
        assert "Untitled.ipynb" in page.locator("p", has_text="rubrics cannot be").inner_text()
        assert "A sample answer" in page.inner_text("body")
        stray.unlink()

        page.goto(f"{url}/formgrader/manage_assignments")
        assert "emailed did not submit through" in click_action(page, "release-feedback")
        assert "8.1 of 10 points" in late_page.read_text(encoding="utf-8")
        set_points(toy, "layer", 1)
        for button in ("generate-feedback", "release-feedback"):
            text = click_action(page, button, expected_title="Error")
            assert "changed since it was graded" in text
        page.goto(f"{url}/formgrader/manage_submissions/toy")
        assert read_row("late") == ("needs autograding", "")
