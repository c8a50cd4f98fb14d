"""The Jinja2 environment. Templates escape every value unless a filter here marks it safe."""

import functools
from typing import Any

lazy from jinja2 import Environment, PackageLoader, StrictUndefined
lazy from markupsafe import Markup

from autograder.evaluation.formatting import format_html, format_inline_code
lazy from autograder.reports.markdown import render_comment, render_markdown


def render_template(name: str, **context: Any) -> str:
    """Render the file `name` in templates/."""
    return _get_environment().get_template(name).render(context)


def format_number(value: float) -> str:
    """Format `value` to the six decimals of an export, without trailing zeros."""
    return f"{round(value, 6):z.15g}"


def format_points(value: float) -> str:
    """Format `value` with its unit, as in "1 point" and "2.5 points"."""
    return f"{format_number(value)} point{'' if value == 1 else 's'}"


@functools.cache
def _get_environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("autograder.reports"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        auto_reload=False,
    )
    # The filters that return Markup escape or sanitize their own input.
    environment.filters |= {
        "inline_code": lambda text: Markup(format_inline_code(text)),
        "markdown": lambda source, images: Markup(render_markdown(source, images)),
        "comment": lambda source: Markup(render_comment(source)),
        "verdict": lambda verdict: Markup(format_html(verdict)),
        "number": format_number,
        "points": format_points,
    }
    return environment
