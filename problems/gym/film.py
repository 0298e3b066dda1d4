"""Filming one episode."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

_MOST_FRAMES, _WIDEST, _LEAST_MILLISECONDS = 600, 480, 20  # browsers slow a faster GIF down


def write_film(frames: Iterable[Any], per_second: float, path: Path) -> None:
    """Write RGB frames as a GIF. Of a long episode, it keeps every second or fourth frame."""
    from PIL import Image

    kept: list[Image.Image] = []
    stride = max(1, round(_LEAST_MILLISECONDS * per_second / 1000))
    for number, frame in enumerate(frames):
        if number % stride == 0:
            kept.append(Image.fromarray(frame))
            kept[-1].thumbnail((_WIDEST, _WIDEST))
        if len(kept) > _MOST_FRAMES:
            kept, stride = kept[::2], 2 * stride
    kept[0].save(
        path, save_all=True, append_images=kept[1:], duration=1000 * stride / per_second, loop=0
    )
