"""Videos and animated GIFs, frame by frame."""

from collections.abc import Iterator
from typing import IO

from PIL import Image

from nephoscope.errors import MissingExtra, UnreadableFrame, needs_extra
from nephoscope.frames.decode import load_frame
from nephoscope.frames.entry import Entry, Wanted, broken, held
from nephoscope.frames.frame import Frame, check_size

VIDEO_SUFFIXES = (".mp4", ".m4v", ".mov", ".avi", ".mkv", ".webm", ".mpg", ".mpeg", ".flv", ".wmv")
# FFmpeg's playlist formats would open whatever files and addresses a "video" names.
_CONTAINERS = "mov,avi,matroska,mpeg,mpegts,flv,asf"


def gif_frames(path: str, file: IO[bytes], wanted: Wanted) -> Iterator[Entry]:
    index = 0
    try:
        with Image.open(file, formats=["GIF"]) as gif:
            check_size(*gif.size)
            count = getattr(gif, "n_frames", 1)
            for index in range(count):
                gif.seek(index)
                if wanted(path, index):
                    yield held(path, load_frame(gif.copy()), index, moving=count > 1)
    except Exception as error:  # decoders raise all kinds on damaged bytes
        yield from _failure(path, "GIF", error, index, wanted)


def video_frames(path: str, file: IO[bytes], wanted: Wanted) -> Iterator[Entry]:
    index = 0
    try:
        with needs_extra("video"):
            import av

        with av.open(file, "r", container_options={"format_whitelist": _CONTAINERS}) as video:
            stream = video.streams.video[0]
            check_size(stream.width, stream.height)
            stream.codec_context.options = {"err_detect": "explode"}
            packets = 0
            for packet in video.demux(stream):
                packets += bool(packet.size)
                if packet.is_corrupt:
                    raise ValueError("a packet is incomplete")
                for frame in packet.decode():
                    if frame.is_corrupt:
                        raise ValueError("a frame is incomplete")
                    if wanted(path, index):
                        # Three times as fast as `to_image`.
                        image = Image.fromarray(frame.to_ndarray(format="rgb24"))
                        if frame.rotation:
                            image = image.rotate(frame.rotation, expand=True)
                        yield held(path, Frame(image, image.size), index, moving=True)
                    index += 1
            # An AVI counts dropped frames too; the MP4 family counts just what it holds.
            if not index or ("mov" in video.format.name and packets < stream.frames):
                raise ValueError(f"it ends after {index} frames")
    except Exception as error:
        yield from _failure(path, "video", error, index, wanted)


def _failure(path: str, kind: str, error: Exception, index: int, wanted: Wanted) -> Iterator[Entry]:
    ours = isinstance(error, MissingExtra | UnreadableFrame)
    if wanted(path, index):
        yield broken(
            path, error if ours else f"the {kind} is cut short or damaged ({error})", index
        )
