"""Pictures to a movie file, one at a time."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import numpy as np
from PIL import GifImagePlugin, Image

from nephoscope.errors import NephoscopeError, needs_extra
from nephoscope.files import replacing

FRAMES_A_SECOND = 12
Write = Callable[[Image.Image], None]


def check_movie_name(path: Path) -> None:
    """Raises now what would stop `writing_movie` later."""
    if path.suffix.lower() not in (".mp4", ".gif") or (path.exists() and not path.is_file()):
        raise NephoscopeError(f"Can't write a movie to {path}. Name a file ending in .mp4 or .gif.")
    if path.suffix.lower() == ".mp4":
        with needs_extra("video"):
            import av  # noqa: F401


@contextmanager
def writing_movie(path: Path, size: tuple[int, int]) -> Iterator[Write]:
    """Gives a function that adds a picture of `size`. The file appears once it is whole."""
    writer = _mp4 if path.suffix.lower() == ".mp4" else _gif
    with replacing(path) as draft, draft.open("wb") as file, writer(file, size) as write:
        yield write


@contextmanager
def _mp4(file: IO[bytes], size: tuple[int, int]) -> Iterator[Write]:
    import av

    with av.open(file, "w", format="mp4") as movie:
        stream = movie.add_stream("h264", FRAMES_A_SECOND, {"preset": "veryfast", "crf": "23"})
        (stream.width, stream.height), stream.pix_fmt = size, "yuv420p"  # what every player takes
        yield lambda picture: movie.mux(
            stream.encode(av.VideoFrame.from_ndarray(np.asarray(picture)))
        )
        movie.mux(stream.encode())


@contextmanager
def _gif(file: IO[bytes], size: tuple[int, int]) -> Iterator[Write]:
    """Pillow's own `save` would hold every picture in memory."""

    def write(picture: Image.Image) -> None:
        indexed = picture.quantize(method=Image.Quantize.FASTOCTREE)
        shown = {"duration": 1000 / FRAMES_A_SECOND, "include_color_table": True}
        file.writelines(GifImagePlugin.getdata(indexed, (0, 0), **shown))

    file.writelines(GifImagePlugin.getheader(Image.new("L", size), info={"loop": 0})[0])
    yield write
    file.write(b";")
