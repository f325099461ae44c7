"""The process that draws and encodes a video. A broken OpenGL library can crash it without harm to its parent."""

import os
import pickle
import sys
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from importlib import import_module
from typing import Any

import imageio_ffmpeg
from PIL import Image, ImageDraw, ImageFont

from legged_amp.viewing.take import FPS, Take

NO_GL = "disable"
_GIF_FILTER = "split[a][b];[a]palettegen=max_colors=48[p];[b][p]paletteuse=dither=none"


@dataclass(frozen=True)
class VideoJob:
    take: Take
    path: str
    is_gif: bool
    width: int

    @property
    def size(self) -> tuple[int, int]:
        return self.width // 2 * 2, round(self.width * 9 / 32) * 2


def film(job: VideoJob) -> None:
    options = {"codec": "libx264", "quality": None, "output_params": ["-crf", "23", "-preset", "veryfast", "-f", "mp4"]}
    if job.is_gif:
        options = {
            "codec": "gif",
            "pix_fmt_out": "pal8",
            "quality": None,
            "output_params": ["-vf", _GIF_FILTER, "-f", "gif"],
        }
    font = ImageFont.load_default(max(job.width // 50, min(12, job.width // 40)))
    with closing(imageio_ffmpeg.write_frames(job.path, job.size, fps=FPS, macro_block_size=1, **options)) as encoder:
        encoder.send(None)
        for image, caption in zip(_frames(job), job.take.captions, strict=True):
            _write_caption(image, caption, font)
            encoder.send(image.tobytes())


def _frames(job: VideoJob) -> Iterator[Image.Image]:
    if os.environ["MUJOCO_GL"] == NO_GL:
        return import_module("legged_amp.viewing.sketch_painter").paint(job.take, *job.size)
    painter = import_module("legged_amp.viewing.gl_painter")
    import_module("mujoco").GLContext(16, 16).free()  # fail before the meshes are read
    return painter.paint(job.take, import_module("legged_amp.viewing.shapes").robot_shapes(job.take.robot), *job.size)


def _write_caption(
    image: Image.Image, lines: tuple[str, ...], font: ImageFont.FreeTypeFont | ImageFont.ImageFont
) -> None:
    pen, unit = ImageDraw.Draw(image), getattr(font, "size", 10)
    rim: dict[str, Any] = {"stroke_width": 2, "stroke_fill": "#edf2fa"}  # the ground behind may be dark
    for row, line in enumerate(lines):
        label, _, text = line.partition("\t")
        top = unit * (0.5 + 1.25 * row)
        pen.text((0.7 * unit, top), label, "#5b6472", font, **rim)
        pen.text((6.2 * unit, top), " ".join(text.split()), "#14181f", font, **rim)


if __name__ == "__main__":
    film(pickle.load(sys.stdin.buffer))  # from the parent's own pipe
