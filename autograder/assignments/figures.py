"""Embedding figures in a notebook, since on Colab a notebook has no directory to link into."""

import base64
import mimetypes
import re
from pathlib import Path

import matplotlib
import resvg_py

from autograder.errors import UserError
from autograder.notebook.handout_markup import FIGURE_LINK, format_embedded_figure

ZOOM = 1.25  # Markdown cannot set a width, so this also sets the displayed size


def embed_figures(markdown: str, directory: Path) -> str:
    """Replace each link to an image in `directory`/figures with a data URL."""

    def embed_figure(link: re.Match[str]) -> str:
        path = directory / link[1]
        if not path.is_file():
            raise UserError(f"{directory.name}: the notebook shows {link[1]}, which is missing.")
        mime_type = mimetypes.guess_type(path)[0] or ""
        if not mime_type.startswith("image/"):
            return link[0]
        if "svg" in mime_type:  # some editors reject SVG in a data URL, and Colab itself uses PNG
            mime_type, data = "image/png", _render_png(path)
        else:
            data = path.read_bytes()
        return format_embedded_figure(link[1], mime_type, base64.b64encode(data).decode())

    return FIGURE_LINK.sub(embed_figure, markdown)


def _render_png(svg_path: Path) -> bytes:
    try:
        # Matplotlib's fonts give the same image on every machine, even one without fonts.
        return resvg_py.svg_to_bytes(
            svg_path=str(svg_path),
            zoom=ZOOM,
            skip_system_fonts=True,
            font_dirs=[str(Path(matplotlib.get_data_path(), "fonts", "ttf"))],
            font_family="DejaVu Sans",
            sans_serif_family="DejaVu Sans",
            serif_family="DejaVu Serif",
            monospace_family="DejaVu Sans Mono",
        )
    except ValueError as error:
        raise UserError(f"The figure {svg_path.name} cannot be rendered: {error}") from error
