"""The images in a submitted cell: saved plots, attachments, and data URLs in Markdown."""

import hashlib
import re
from typing import NamedTuple

ATTACHMENT_SCHEME = "attachment:"
INLINE_IMAGE_NAME = "picture"  # stored answers contain this name
NOT_BASE64 = re.compile(r"[^A-Za-z0-9+/=\s]", re.ASCII)
# Colab stores a pasted image inside the Markdown source.
DATA_URL = re.compile(r"data:(image/[\w.+-]+);base64,([A-Za-z0-9+/=]+)")


class Image(NamedTuple):
    """A saved plot, or a pasted image that Markdown refers to by its attachment `name`."""

    mime_type: str
    base64_data: str
    name: str | None = None

    def compute_digest(self) -> str:
        """Return a hash of the data that does not depend on how an editor wrapped it."""
        return hashlib.sha256("".join(self.base64_data.split()).encode()).hexdigest()[:16]


class ExtractedImages(NamedTuple):
    """Markdown `source` that refers to each of `images` as an attachment."""

    source: str
    images: list[Image]


def extract_inline_images(source: str) -> ExtractedImages:
    """Replace each data URL in `source` with a reference to the attachment `INLINE_IMAGE_NAME`."""
    images = [Image(match[1], match[2], INLINE_IMAGE_NAME) for match in DATA_URL.finditer(source)]
    return ExtractedImages(DATA_URL.sub(ATTACHMENT_SCHEME + INLINE_IMAGE_NAME, source), images)


def append_image_digests(source: str, images: list[Image]) -> str:
    """Return text that differs whenever `source` or one of `images` does."""
    return "\n".join([source, *(image.compute_digest() for image in images)])
