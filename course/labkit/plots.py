"""The shared figure style, and a text progress bar."""

import time
from collections.abc import Iterator, Sequence
from typing import Any

# Okabe and Ito's palette, which is colour-blind safe.
COLOURS = {
    "RNN": "#0072B2",
    "GRU": "#E69F00",
    "LSTM": "#009E73",
    "baseline": "#777777",
    "accent": "#D55E00",
    "other": "#CC79A7",
}
BAR_WIDTH = 30
REDRAW_INTERVAL_SECONDS = 0.5


def figure(columns: int = 1, rows: int = 1, **options: Any) -> tuple[Any, Any]:
    """Call `plt.subplots` in the course's style, with a white background even on a dark theme."""
    import matplotlib.pyplot as plt

    plt.rcParams.update(
        {
            "axes.prop_cycle": plt.cycler(color=list(COLOURS.values())),
            "axes.spines.top": False,
            "axes.spines.right": False,
            "legend.frameon": False,
        }
    )
    options.setdefault("figsize", (min(10.5, 2.5 + 4 * columns), 0.6 + 2.9 * rows))
    return plt.subplots(rows, columns, layout="constrained", facecolor="white", **options)


def progress[T](items: Sequence[T], label: str = "") -> Iterator[T]:
    """Yield `items` while printing a one-line progress bar with the count and elapsed time."""
    start_time = last_draw_time = time.perf_counter()

    def draw_bar(completed_count: int, end: str) -> None:
        bar = ("█" * (BAR_WIDTH * completed_count // max(len(items), 1))).ljust(BAR_WIDTH, "·")
        elapsed_seconds = time.perf_counter() - start_time
        line = f"\r{label} {bar} {completed_count}/{len(items)}, {elapsed_seconds:.0f} s"
        print(line, end=end, flush=True)

    completed_count = 0
    try:
        for item in items:
            yield item
            completed_count += 1
            if time.perf_counter() - last_draw_time > REDRAW_INTERVAL_SECONDS:
                draw_bar(completed_count, "")
                last_draw_time = time.perf_counter()
    finally:
        draw_bar(completed_count, "\n")
