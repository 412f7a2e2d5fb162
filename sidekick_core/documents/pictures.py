"""A picture in a form and size that every model and browser accepts."""

import base64
import io

from sidekick_core.documents.formats import damaged
from sidekick_core.errors import SidekickError

LONGEST_SIDE = 1568
MAX_PIXELS = 80_000_000


def encoded_picture(data: bytes, name: str) -> tuple[str, str]:
    """Its base64 and its media type. It is turned upright, and loses metadata such as where it was taken."""
    from PIL import Image, ImageOps

    too_large = SidekickError(f"{name} is over the limit of {MAX_PIXELS // 1_000_000} megapixels.")
    try:
        original = Image.open(io.BytesIO(data))
        if original.width * original.height > MAX_PIXELS:
            raise too_large
        kind = "jpeg" if original.format in ("JPEG", "MPO", "WEBP", "AVIF") else "png"
        original.thumbnail((LONGEST_SIDE, LONGEST_SIDE))
        upright = ImageOps.exif_transpose(original).convert("RGBA")
    except Image.DecompressionBombError:
        raise too_large from None
    except (OSError, SyntaxError):
        raise damaged(name) from None
    picture = Image.new("RGB", upright.size, "white")
    picture.paste(upright, mask=upright)
    picture.save(saved := io.BytesIO(), kind, quality=85)
    return base64.b64encode(saved.getvalue()).decode(), f"image/{kind}"
