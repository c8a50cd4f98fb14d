"""Embedding pasted images in rendered Markdown, as data URLs."""

import base64
import io
import re
from collections import defaultdict, deque
from collections.abc import Sequence
from html import escape, unescape
from urllib.parse import unquote

lazy import PIL.Image

from autograder.notebook.images import ATTACHMENT_SCHEME, Image

RASTER_FORMATS = ("PNG", "JPEG", "GIF", "WEBP", "BMP")  # Pillow's names; every browser shows these
SVG_TYPE = "image/svg+xml"  # in an <img>, an SVG runs no script and loads nothing
PLACEHOLDER = re.compile(r'<img data-url="(?P<url>[^"]*)" alt="(?P<alt>[^"]*)">')
PLACEHOLDER_ATTRIBUTES = {"data-url", "alt"}


def format_placeholder(url: str, alt: str) -> str:
    """Return an element that loads nothing, and that `embed_images` replaces."""
    return f'<img data-url="{escape(url)}" alt="{escape(alt)}">'


def embed_images(html: str, images: Sequence[Image]) -> str:
    """Replace the placeholders in sanitized `html`, and append the `images` that it omits.

    Several images can have one name, and are then used in order. Each is embedded only once,
    which bounds the size of the page.
    """
    unused: dict[str | None, deque[Image]] = defaultdict(deque)
    for image in images:
        unused[image.name].append(image)

    def replace_placeholder(match: re.Match[str]) -> str:
        url, alt = unquote(unescape(match["url"])), unescape(match["alt"])
        name = url.removeprefix(ATTACHMENT_SCHEME)
        if name == url or name not in unused:
            return _format_notice(alt, f"cannot be shown: {url[:200]} is not in the notebook")
        if not unused[name]:
            return _format_notice(alt, "is shown above")
        return _format_image(unused[name].popleft(), alt)

    html = PLACEHOLDER.sub(replace_placeholder, html)
    remaining = (image for queue in unused.values() for image in queue)
    return html + "".join(f"<p>{_format_image(image, image.name or '')}</p>" for image in remaining)


def _format_image(image: Image, alt: str) -> str:
    try:
        data = base64.b64decode(image.base64_data + "==")  # excess padding is ignored
        mime_type = _detect_mime_type(data, image.mime_type)
    except OSError, ValueError, PIL.Image.DecompressionBombError:
        return _format_notice(
            alt, "cannot be shown: it is damaged, or is not a PNG, JPEG, GIF, WebP, BMP or SVG file"
        )
    url = f"data:{mime_type};base64,{base64.b64encode(data).decode()}"
    return f'<img src="{url}" alt="{escape(alt or "Image")}" style="max-width:100%">'


def _detect_mime_type(data: bytes, declared_type: str) -> str:
    """Read only the header of `data`. Raises OSError if it is in none of the supported formats."""
    if declared_type == SVG_TYPE and b"<svg" in data:
        return SVG_TYPE
    with PIL.Image.open(io.BytesIO(data), formats=RASTER_FORMATS) as image:
        # Pillow reports a camera's JPEG with an embedded preview as MPO.
        return "image/jpeg" if image.format == "MPO" else f"image/{image.format}".lower()


def _format_notice(alt: str, predicate: str) -> str:
    subject = f"The image “{alt}”" if alt else "An image"
    return f'<i class="image-notice">[{escape(subject)} {escape(predicate)}]</i>'
