"""Pasted images, as notebook editors store them."""

import base64
import io
import re

from PIL import Image


def encode_image(width, height=20, image_format="png"):
    """Return an image in base64. Tests identify it by its `width`."""
    buffer = io.BytesIO()
    Image.new("RGB", (width, height), "teal").save(buffer, image_format)
    return base64.b64encode(buffer.getvalue()).decode()


def attach_image(cell, width, name="image.png"):
    """Replace the content of `cell` with one image, as Jupyter stores it. Returns `cell`."""
    cell["source"] = f"![{name}](attachment:{name})"
    cell["attachments"] = {name: {"image/png": encode_image(width)}}
    return cell


def format_inline_image(width, height=20):
    """Return the Markdown of an image, as Colab stores it."""
    return f"![image.png](data:image/png;base64,{encode_image(width, height)})"


def read_image_widths(html):
    """Decode each image that is embedded in `html`, and return the widths in order."""
    encoded_images = re.findall(r'<img src="data:image/\w+;base64,([^"]*)"', html)
    return [Image.open(io.BytesIO(base64.b64decode(data))).width for data in encoded_images]
