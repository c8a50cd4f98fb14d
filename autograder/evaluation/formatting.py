"""A verdict as plain text and as HTML, with the same content in the same order.

Handouts carry this module, so it uses no template engine.
"""

import re
from html import escape

from autograder.evaluation.verdict import ArrayDiff, Verdict

# RGB. Translucent fills and an inherited text color are legible on light and dark themes.
GREEN, AMBER, RED, GREY = "46,160,67", "210,153,34", "229,83,75", "128,128,128"


def format_text(verdict: Verdict) -> str:
    """Format `verdict` for a terminal: the heading, then the indented diagnosis."""
    lines = [line for message in _list_messages(verdict) for line in message.splitlines()]
    if _should_list_outputs(verdict):
        lines += [
            f"{_get_symbol(output.correct)} {output.name}{output.note and ': '}{output.note}"
            for output in verdict.displayed_outputs
        ]
    if verdict.failing_case:
        lines.append(f"First failing case: {verdict.failing_case}")
    if verdict.diff:
        lines += _format_diff_text(verdict.diff)
    if verdict.stdout:
        lines += ["Your code printed:", *(f"  {line}" for line in verdict.stdout.splitlines())]
    return "\n  ".join([format_heading(verdict), *lines])


def format_html(verdict: Verdict) -> str:
    """Format `verdict` as an HTML fragment with inline styles, in which all text is escaped."""
    blocks = [f"<b>{escape(format_heading(verdict))}</b>"]
    blocks += map(format_inline_code, _list_messages(verdict))
    if _should_list_outputs(verdict):
        outputs = [
            f'<b style="color:rgb({GREEN if output.correct else RED})">'
            f"{_get_symbol(output.correct)}</b>&nbsp;"
            f"<code>{escape(output.name)}</code> {escape(output.note)}"
            for output in verdict.displayed_outputs
        ]
        blocks.append((" &nbsp; " if verdict.passed else "<br>").join(outputs))
    if verdict.failing_case:
        blocks.append(f"First failing case: {escape(verdict.failing_case)}")
    if verdict.diff:
        blocks.append(_format_diff_html(verdict.diff))
    if verdict.stdout:
        blocks.append(f"Your code printed:<pre>{escape(verdict.stdout)}</pre>")
    color = get_color(verdict)
    body = "".join(f'<div style="margin:4px 0">{block}</div>' for block in blocks)
    return (
        f'<div class="tex2jax_ignore mathjax_ignore" style="border-left:4px solid rgb({color});'
        f'background-color:rgba({color},0.09);padding:4px 12px;line-height:1.5">{body}</div>'
    )


def format_heading(verdict: Verdict) -> str:
    """Return the one-line form of `verdict`, as in "✓ gru_step: correct"."""
    return f"{get_status_symbol(verdict)} {verdict.exercise}: {summarize_verdict(verdict)}"


def summarize_verdict(verdict: Verdict) -> str:
    """Return the status of `verdict` in a few words."""
    if verdict.review_reason:
        return "cannot be graded automatically"
    if not verdict.answered:
        return "not answered yet"
    if verdict.passed:
        return "correct"
    if not verdict.credit:
        return "not correct yet"
    outputs = verdict.displayed_outputs
    return f"{len([o for o in outputs if o.correct])} of {len(outputs)} outputs correct"


def get_status_symbol(verdict: Verdict) -> str:
    """Return ✓ for full credit, ? if it needs review, ○ if it is unanswered, and otherwise ✗."""
    if verdict.review_reason:
        return "?"
    return _get_symbol(verdict.passed) if verdict.answered else "○"


def get_color(verdict: Verdict) -> str:
    """Return the RGB color for full, partial or no credit, or for an unanswered exercise."""
    if verdict.review_reason:
        return AMBER
    if not verdict.answered:
        return GREY
    return GREEN if verdict.passed else AMBER if verdict.credit else RED


def format_inline_code(text: str) -> str:
    """Escape `text` as HTML, with `backticks` as code elements."""
    return re.sub(r"`([^`\n]+)`", r"<code>\1</code>", escape(text)).replace("\n", "<br>")


def _get_symbol(is_correct: bool) -> str:
    return "✓" if is_correct else "✗"


def _list_messages(verdict: Verdict) -> list[str]:
    hint = verdict.mistake.hint if verdict.mistake else None
    messages = [verdict.review_reason, hint, verdict.error, *verdict.notes]
    if required := [f"`{o.name}`" for o in verdict.displayed_outputs if o.required and o.note]:
        messages.append(
            f"The other outputs earn points only once this is correct: {', '.join(required)}."
        )
    return list(filter(None, messages))


def _should_list_outputs(verdict: Verdict) -> bool:
    """After an exception in every case, all outputs are wrong and none has a note."""
    return any(output.correct or output.note for output in verdict.displayed_outputs)


def _format_diff_text(diff: ArrayDiff) -> list[str]:
    width = max(len(value) for row in diff.expected + diff.actual for value in row) + 1
    lines = [f"{diff.label}: expected | yours (* marks a wrong value)"]
    for expected, actual, mismatches in zip(
        diff.expected, diff.actual, diff.mismatches, strict=True
    ):
        left = "".join(value.rjust(width) for value in expected)
        right = "".join(
            value.rjust(width) + ("*" if is_wrong else " ")
            for value, is_wrong in zip(actual, mismatches, strict=True)
        )
        lines.append(f"{left}  |{right}".rstrip())
    return lines


def _format_diff_html(diff: ArrayDiff) -> str:
    def format_table(title: str, rows: list[list[str]], color: str) -> str:
        body = "".join(
            "<tr>"
            + "".join(
                '<td style="padding:1px 7px;text-align:right;font-family:monospace;'
                "background-color:"
                f'rgba({color if is_wrong else GREY},{0.3 if is_wrong else 0.05})">'
                f"{escape(value)}</td>"
                for value, is_wrong in zip(row, mismatches, strict=True)
            )
            + "</tr>"
            for row, mismatches in zip(rows, diff.mismatches, strict=True)
        )
        return (
            '<div style="display:inline-block;margin-right:20px;vertical-align:top">'
            f'{title} <code>{escape(diff.label)}</code><table style="margin:2px 0">{body}'
            "</table></div>"
        )

    return format_table("Expected", diff.expected, GREEN) + format_table("Yours", diff.actual, RED)
