from bs4 import BeautifulSoup

from autograder.evaluation.formatting import format_html, format_text
from support.tiny_exercise import score_answer


def test_printed_text_is_shown_literally_without_ansi_colors():
    verdict = score_answer(lambda xs: print("<b>\x1b[1mprinted") or (0, 0))
    assert verdict.credit == 0
    assert format_text(verdict).endswith("Your code printed:\n    <b>printed")
    assert BeautifulSoup(format_html(verdict), "html.parser").pre.text == "<b>printed\n"
