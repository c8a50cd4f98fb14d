"""A mistune plugin that renders TeX math as MathML, which needs no script."""

import re
from html import escape, unescape
from typing import Any
from xml.etree.ElementTree import Element, SubElement, tostring

from latex2mathml.converter import convert_to_element

MATHML_TAGS = """
    math mi mn mo mrow mtext mspace msub msup msubsup mfrac msqrt mroot mover munder munderover
    mtable mtr mtd mstyle mpadded mphantom
"""
MATHML_ATTRIBUTES = {
    *("display", "stretchy", "mathvariant", "width", "accent", "fence", "form"),
    *("columnalign", "displaystyle", "linethickness"),
}
# As in Jupyter, display math may occur anywhere in a paragraph.
DISPLAY_MATH_PATTERN = (
    r"\$\$(?P<display_tex>[^$]+)\$\$"
    r"|(?P<bare_tex>\\begin\{(?P<environment>[a-z]+\*?)\}[\s\S]*?\\end\{(?P=environment)\})"
)
MATH_PATTERN = DISPLAY_MATH_PATTERN + r"|\$(?P<inline_tex>(?:\\[\s\S]|[^$`\\])+)\$"
LATEX_MATH_PATTERN = r"\\\((?P<round_tex>[\s\S]+?)\\\)|\\\[(?P<square_tex>[\s\S]+?)\\\]"
CODE_OR_MATH = re.compile(rf"(?P<code>(?<!`)(?P<ticks>`++)[^`]++(?P=ticks))|{DISPLAY_MATH_PATTERN}")
# latex2mathml aligns only `align*`, and prints the & of these environments.
ALIGNED_ENVIRONMENT = re.compile(r"(\\begin|\\end)\{(?:aligned|align|gathered|eqnarray\*?)\}")
BREAKABLE_OPERATORS = frozenset("=≈≠<>≤≥→⇒+−±×·⋅⊙,")
CLOSING_BRACKETS = frozenset(")]}|‖")


def register_math(md: Any) -> None:
    """Make `md` render math with Jupyter's delimiters: dollar signs and environments."""

    def parse_math(inline: Any, match: Any, state: Any) -> int | None:
        tex = match["inline_tex"]
        if tex and not _is_formula(tex, state.src[match.end() : match.end() + 1]):
            return None
        _append_math(state, tex, match["display_tex"] or match["bare_tex"])
        return int(match.end())

    md.inline.register("tex_math", MATH_PATTERN, parse_math, before="link")
    md.renderer.register("tex_math", lambda _, tex, display: _render_math(tex, display))


def register_latex_delimiters(md: Any) -> None:
    r"""Extend `register_math` to \(...\) and \[...\], which in Jupyter are escaped brackets."""

    def parse_math(inline: Any, match: Any, state: Any) -> int:
        _append_math(state, match["round_tex"], match["square_tex"])
        return int(match.end())

    md.inline.register("latex_math", LATEX_MATH_PATTERN, parse_math, before="escape")


def join_formula_lines(source: str) -> str:
    """Join the lines of display math that Markdown would read as a list item or a heading."""
    return CODE_OR_MATH.sub(
        lambda match: match["code"] or re.sub(r"\n[ \t]*(?=[-+*=])", " ", match[0]), source
    )


def _is_formula(tex: str, next_character: str) -> bool:
    """Return whether the dollar signs around `tex` delimit math, unlike those in "$5 or $10"."""
    is_padded = tex != tex.strip()
    if next_character.isdigit():
        return not is_padded and tex.startswith("\\")  # as in 2$\times$3
    if next_character.isalpha() or next_character == "\\":
        return not is_padded and not tex[0].isdigit()  # as in $n$th
    return not is_padded or len(tex.split()) == 1 or bool(re.search(r"[\\^_=+*/<>(-]", tex))


def _append_math(state: Any, inline_tex: str | None, display_tex: str | None) -> None:
    attributes = {"display": "inline" if inline_tex else "block"}
    state.append_token({"type": "tex_math", "raw": inline_tex or display_tex, "attrs": attributes})


def _render_math(tex: str, display: str) -> str:
    try:
        math = convert_to_element(ALIGNED_ENVIRONMENT.sub(r"\1{align*}", tex), display=display)
    except Exception:  # latex2mathml's exception types have no common base class
        return f"<code>{escape(tex)}</code>"
    for element in math.iter():  # latex2mathml's own serializer emits \text{<b>} as a tag
        element.text = element.text and unescape(element.text)
    _split_at_operators(math)
    return tostring(math, encoding="unicode")


def _split_at_operators(math: Element) -> None:
    """Start a row after each infix operator. Browsers do not wrap MathML, but CSS wraps rows."""
    nodes = [node for row in math for node in row]
    del math[:]
    row, follows_operand = SubElement(math, "mrow"), False
    for node in nodes:
        row.append(node)
        if follows_operand and node.tag == "mo" and node.text in BREAKABLE_OPERATORS:
            node.set("form", "infix")  # last in its row, it would be spaced as a postfix operator
            row = SubElement(math, "mrow")
        follows_operand = node.tag != "mo" or node.text in CLOSING_BRACKETS
