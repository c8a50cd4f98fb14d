"""Rendering Markdown with TeX math."""

import re

import pytest
from bs4 import BeautifulSoup

from autograder.reports.markdown import render_comment, render_markdown


@pytest.mark.parametrize(
    "source",
    [
        "$$\\begin{aligned} a &= b \\\\ c &= d \\end{aligned}$$",
        "\\begin{align}\na &= b \\\\\nc &= d\n\\end{align}",
    ],
)
def test_aligned_equations_become_table_rows(source):
    math = BeautifulSoup(render_markdown(source), "html.parser").math
    assert [row.text for row in math("mtr")] == ["a=b", "c=d"]


def test_sanitizing_preserves_all_text_and_only_https_links():
    html = render_markdown("$\\text{a<b>c}$ <q>d</q> [e](/api) [f](https://x.test)")
    document = BeautifulSoup(html, "html.parser")
    assert document.text.strip() == "a<b>c <q>d</q> e f"
    assert re.findall('href="(.*?)"', html) == ["https://x.test"]


def parse_comment(source):
    return BeautifulSoup(render_comment(source), "html.parser")


@pytest.mark.parametrize(
    "text",
    [
        "It costs $5.",
        "It costs $5, or $10 with $HOME and $PATH set.",
        "From $5-$10.",
        "From 5$ to 10$.",
        "a < b and c > d, a<b and c>d, R&D",
        "W_z * h_prev + U_z * x_t",
        "(1-z)*h + z*n, 2*-x + 3*-y",
        "x**2 + y**2",
        "h_{t-1} and W_{z}",
        "__init__ calls layers[0](x)",
        "[2]: wrong",
        "<script>alert(1)</script>",
    ],
)
def test_plain_text_in_a_comment_is_unchanged(text):
    assert parse_comment(text).p.contents == [text]


@pytest.mark.parametrize(
    ("source", "selector", "expected_texts"),
    [
        ("**Good**, but *two* **GRU**s", "strong, em", ["Good", "two", "GRU"]),
        ("Use `a*b*c` or `$x$`", "code", ["a*b*c", "$x$"]),
        ("Fix:\n- one\n- two", "li", ["one", "two"]),
        ("3. third", "ol[start='3'] li", ["third"]),
        ("See https://x.test/_a_/", "a[href]", ["https://x.test/_a_/"]),
        ("a <b and $c$> d", "math", ["c"]),
        ("$5 for $h_t$, $ a + b $, the $n$th, 2$\\times$3", "math", ["ht", "a+b", "n", "×"]),
        ("\\(a_1\\) and \\[b\\]", "math", ["a1", "b"]),
        ("$$\na\n=\nb\n+ c\n$$", "math[display=block]", ["a=b+c"]),
        ("$\\frac{1}{2} + x^$", "code", ["\\frac{1}{2} + x^"]),
    ],
)
def test_comment_renders_markdown_and_math(source, selector, expected_texts):
    assert [element.text for element in parse_comment(source).select(selector)] == expected_texts


def test_comment_keeps_line_breaks_and_indentation():
    html = render_comment("for x in xs:\r\n  h = f(h)\nreturn h")
    assert html == "<p>for x in xs:<br>\n&nbsp;&nbsp;h = f(h)<br>\nreturn h</p>\n"


def test_formula_can_wrap_after_infix_operators_only():
    rows = parse_comment("$a = -(b) - \\frac{c + d}{2}$").select("math > mrow")
    assert [row.text for row in rows] == ["a=", "−(b)−", "c+d2"]
