"""A picture in a form and size that every model and browser accepts."""

import base64
import io
from collections.abc import Iterator
from typing import Any

from sidekick_core.documents.formats import damaged
from sidekick_core.errors import SidekickError

LONGEST_SIDE = 1568
MAX_PIXELS = 80_000_000


def plain_picture(data: bytes, name: str) -> bytes:
    """A PNG or a JPEG."""
    kind = "png" if data.startswith((b"\x89PNG", b"GIF", b"II", b"MM", b"BM")) else "jpeg"
    picture = next(upright_frames(data, name, LONGEST_SIDE))
    picture.save(saved := io.BytesIO(), kind, quality=85, dpi=picture.info["dpi"])
    return saved.getvalue()


def encoded_picture(data: bytes, name: str) -> tuple[str, str]:
    """Its base64 and its media type."""
    picture = plain_picture(data, name)
    return base64.b64encode(picture).decode(), "image/png" if picture.startswith(b"\x89PNG") else "image/jpeg"


def upright_frames(data: bytes, name: str, longest_side: int) -> Iterator[Any]:
    """The picture, or each page of a TIFF, turned upright and without metadata such as where it was taken."""
    from PIL import Image, ImageOps, ImageSequence

    too_large = SidekickError(f"{name} is over the limit of {MAX_PIXELS // 1_000_000} megapixels.")
    try:
        original = Image.open(io.BytesIO(data))
        for frame in ImageSequence.Iterator(original) if original.format == "TIFF" else [original]:
            if frame.width * frame.height > MAX_PIXELS:
                raise too_large
            inches = max(frame.size) / min(max(72.0, float(frame.info.get("dpi", [0])[0])), 2400)
            frame.draft(None, (longest_side, longest_side))
            upright = ImageOps.exif_transpose(frame).convert("RGBA")
            upright.thumbnail((longest_side, longest_side))
            picture = Image.new("RGB", upright.size, "white")
            picture.paste(upright, mask=upright)
            picture.info["dpi"] = (max(1, round(max(picture.size) / inches)),) * 2  # a signature keeps its size
            yield picture
    except Image.DecompressionBombError:
        raise too_large from None
    except (OSError, SyntaxError):
        raise damaged(name) from None
