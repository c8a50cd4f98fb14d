"""Finding text that a student wrote in a code cell, which may be a written answer."""

import ast
import keyword
import re
import textwrap

from autograder.notebook.code_analysis import CodeAnalysis, analyze_code
from autograder.notebook.statements import DEFINITIONS

COMMENT = re.compile(r"^#+(.*)$", re.MULTILINE)
CODE_SYMBOL = re.compile(r"[(\[=]|^import |^from \S+ import ")
# Four words in a row, or eight letters of a script that is written without spaces.
SENTENCE = re.compile(r"(?:(?<!\S)\S*[^\W\d]\S* +){3}\S*[^\W\d]|[^\W\x00-\u024f]{8}")
MARKDOWN_IMAGE = re.compile(r"^!\[[^\]\n]*\]\(")  # IPython reads it as a command
MAX_SEARCHED_LENGTH = 300  # of one fragment


def extract_prose(source: str, analysis: CodeAnalysis) -> list[str]:
    """Return the comments, strings and other text of `source` that are outside its functions."""
    if analysis.written_file:
        return []
    comments = [text.strip() for text in COMMENT.findall(textwrap.dedent(source))]
    fragments = [text for text in comments if not _is_commented_out_code(text)]
    lines = source.split("\n")
    fragments += filter(MARKDOWN_IMAGE.match, lines)
    if not analysis.statements:  # it is not Python, or it has a syntax error
        fragments += (line for line in lines if not _starts_like_code(line))
    for statement in analysis.statements:
        if isinstance(statement.node, DEFINITIONS):
            continue
        nodes = list(ast.walk(statement.node))
        fragments += (
            n.value for n in nodes if isinstance(n, ast.Constant) if isinstance(n.value, str)
        )
        # Some sentences are valid Python, such as "tanh is bounded".
        if isinstance(statement.node, ast.Expr) and not any(isinstance(n, ast.Call) for n in nodes):
            fragments.append(lines[statement.node.lineno - 1])
    return [text.strip() for text in fragments if any(map(str.isalnum, text))]


def is_sentence(text: str) -> bool:
    """Return whether `text` is an image, or is too long to be a label or a file name."""
    return bool(MARKDOWN_IMAGE.match(text) or SENTENCE.search(text[:MAX_SEARCHED_LENGTH]))


def _is_commented_out_code(text: str) -> bool:
    return bool(CODE_SYMBOL.search(text) and analyze_code(text).statements)


def _starts_like_code(line: str) -> bool:
    """A sentence can also start with a keyword, as in "if eps is small, rounding dominates"."""
    has_code_syntax = line.rstrip().endswith(":") or bool(CODE_SYMBOL.search(line))
    return line[:1] in " \t#%!@" or (has_code_syntax and keyword.iskeyword(line.partition(" ")[0]))
