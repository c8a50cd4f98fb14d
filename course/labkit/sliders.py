"""Interactive figures controlled by sliders."""

from collections.abc import Callable


def explore(draw: Callable[..., None], **ranges: tuple[float, float, float]) -> None:
    """Call `draw` whenever a slider moves. Each keyword is a (minimum, maximum, initial) range.

    Show a static figure first: sliders need a running kernel and ipywidgets.
    """
    import matplotlib.pyplot as plt
    from IPython.display import display

    try:
        import ipywidgets
    except ImportError:
        print("Sliders need the package ipywidgets. The figure above shows fixed settings.")
        return

    def update_figure(**values: float) -> None:
        draw(**values)
        plt.show()

    sliders = {
        name: ipywidgets.FloatSlider(
            initial_value,
            min=minimum,
            max=maximum,
            step=(maximum - minimum) / 100,
            description=name.replace("_", " "),
            continuous_update=False,
            style={"description_width": "initial"},
        )
        for name, (minimum, maximum, initial_value) in ranges.items()
    }
    display(
        ipywidgets.VBox([*sliders.values(), ipywidgets.interactive_output(update_figure, sliders)])
    )
