"""Rendering untrusted Markdown as sanitized HTML that has no scripts and loads nothing."""

import re
from collections.abc import Sequence
from functools import lru_cache
from html import escape, unescape
from typing import Any

import mistune
import nh3

from autograder.notebook.images import Image, extract_inline_images
from autograder.reports.image_embedding import (
    PLACEHOLDER_ATTRIBUTES,
    embed_images,
    format_placeholder,
)
from autograder.reports.tex_math import (
    MATHML_ATTRIBUTES,
    MATHML_TAGS,
    join_formula_lines,
    register_latex_delimiters,
    register_math,
)

MAX_RENDERED_CHARACTERS = 20_000  # a longer source is shown as preformatted text
# Python that Markdown would read as emphasis or a link: a*b, x**2, __init__, layers[0](x).
UNQUOTED_CODE_PATTERN = (
    r"(?<=[^\W_]|[)\]])\*{1,2}(?=[^\W_]|[(\[]|-\w)|\b__[a-z]+__\b|(?<=[^\W_])\[[\w, :+-]*\](?=\()"
)
BOLD_OPENER = re.compile(r"(?<![\w)\]])\*\*\w")
# The only way to resize an image in Jupyter.
IMAGE_TAG_PATTERN = (
    r"""<(?i:img)\s[^<>]*?(?i:src)\s*=\s*(?P<image_url>"[^"]*"|'[^']*'|[^\s<>]++)[^<>]*+>"""
)


def render_markdown(source: str, images: Sequence[Image] = ()) -> str:
    """Render the `source` of a notebook's cell, with the cell's `images`."""
    return _render(_CELL_PARSER, source, images)


def render_comment(source: str) -> str:
    """Render a grader's comment. It was typed with no preview, so its line breaks are kept."""
    return _render(_COMMENT_PARSER, source, ())


def _render(parser: mistune.Markdown, source: str, images: Sequence[Image]) -> str:
    source, inline_images = extract_inline_images(source)
    return embed_images(_render_text(parser, source), [*images, *inline_images])


@lru_cache(maxsize=64)
def _render_text(parser: mistune.Markdown, source: str) -> str:
    if len(source) <= MAX_RENDERED_CHARACTERS:
        try:
            return _SANITIZER.clean(str(parser(join_formula_lines(source))))
        except RecursionError:
            pass
    return f"<pre>{escape(source)}</pre>"


def _filter_attribute(tag: str, attribute: str, value: str) -> str | None:
    """In the formgrader, a relative link would point into the instructor's Jupyter server."""
    return None if attribute == "href" and not value.startswith("https://") else value


def _parse_unquoted_code(inline: Any, match: re.Match[str], state: Any) -> int:
    previous_index = state.src.rfind("**", 0, match.start())
    closes_bold = match[0] == "**" and BOLD_OPENER.match(state.src, max(previous_index, 0))
    inline.process_text(match[0], state, parse_emphasis=bool(closes_bold))
    return match.end()


def _parse_image_tag(inline: Any, match: re.Match[str], state: Any) -> int:
    url = unescape(match["image_url"].strip("\"'"))
    state.append_token({"type": "image", "children": [], "attrs": {"url": url}})
    return match.end()


def _parse_line_break(inline: Any, match: re.Match[str], state: Any) -> int:
    """Keep the next line's indentation, which is significant in a few lines of code."""
    state.append_token({"type": "linebreak"})
    inline.process_text("\N{NO-BREAK SPACE}" * len(match["indentation"].expandtabs(4)), state)
    return match.end()


class _Renderer(mistune.HTMLRenderer):
    def image(self, text: str, url: str, title: str | None = None) -> str:
        return format_placeholder(url, unescape(mistune.util.striptags(text)))


def _create_cell_parser() -> mistune.Markdown:
    parser = mistune.create_markdown(
        renderer=_Renderer(escape=True), plugins=["table", "strikethrough", "url", register_math]
    )
    # HTML is shown as text, so the Markdown inside it, or after "a <b", must still be parsed.
    _remove_block_rule(parser, "raw_html")
    parser.inline.rules.remove("inline_html")
    parser.inline.register("image_tag", IMAGE_TAG_PATTERN, _parse_image_tag, before="auto_link")
    parser.inline.register("code", UNQUOTED_CODE_PATTERN, _parse_unquoted_code, before="emphasis")
    return parser


def _create_comment_parser() -> mistune.Markdown:
    parser = _create_cell_parser()
    register_latex_delimiters(parser)
    _remove_block_rule(parser, "ref_link")  # it would hide a line such as "[2]: wrong"
    parser.inline.register(
        "hard_break", r" *\n(?P<indentation>[ \t]*)", _parse_line_break, before="linebreak"
    )
    return parser


def _remove_block_rule(parser: mistune.Markdown, name: str) -> None:
    for rules in (parser.block.rules, parser.block.list_rules, parser.block.block_quote_rules):
        rules.remove(name)


_CELL_PARSER, _COMMENT_PARSER = _create_cell_parser(), _create_comment_parser()
_SANITIZER = nh3.Cleaner(
    tags=nh3.ALLOWED_TAGS | set(MATHML_TAGS.split()),
    attributes={"a": {"href"}, "ol": {"start"}, "img": PLACEHOLDER_ATTRIBUTES}
    | dict.fromkeys(MATHML_TAGS.split(), MATHML_ATTRIBUTES),
    attribute_filter=_filter_attribute,
)
