"""Videos, frame by frame."""

import io
from collections.abc import Iterator
from functools import partial
from typing import IO, Any

from PIL import Image

from nephoscope.errors import UnreadableFrame, needs_extra
from nephoscope.frames.decode import why_undecodable
from nephoscope.frames.entry import Entry, Wanted, broken
from nephoscope.frames.frame import Frame, check_size

VIDEO_SUFFIXES = (
    *(".mp4", ".m4v", ".mov", ".avi", ".mkv", ".webm", ".mpg", ".mpeg", ".flv", ".wmv"),
    *(".mjpeg", ".mjpg", ".h264"),  # bare streams, as a Raspberry Pi's camera writes them
)
# FFmpeg's playlist formats would open whatever files and addresses a "video" names.
_CONTAINERS = "mov,avi,matroska,mpeg,mpegts,flv,asf,mjpeg,jpeg_pipe,h264"


def video_frames(path: str, file: IO[bytes], wanted: Wanted) -> Iterator[Entry]:
    index = 0
    try:
        with needs_extra("video"):
            import av

        with av.open(file, "r", container_options={"format_whitelist": _CONTAINERS}) as video:
            stream = video.streams.video[0]
            check_size(stream.width, stream.height)
            stream.codec_context.options = {"err_detect": "explode"}
            for packet in video.demux(stream):
                if packet.is_corrupt:
                    raise ValueError("a packet is incomplete")
                for frame in packet.decode():
                    if frame.is_corrupt:
                        raise ValueError("a frame is incomplete")
                    if wanted(path, index):
                        yield Entry(path, partial(_upright, frame), index, moving=True)
                    index += 1
            # The stated number of frames can't tell: an edit list leaves some out.
            if not index or ("mov" in video.format.name and _is_cut_mp4(file)):
                raise ValueError(f"it ends after {index} frames")
    except Exception as error:
        if wanted(path, index):
            yield broken(path, why_undecodable(error, "video"), index, moving=True)


def _upright(frame: Any) -> Frame:
    """Left to the worker that reads the entry, as it takes as long as decoding."""
    try:
        # Three times as fast as `to_image`.
        image = Image.fromarray(frame.to_ndarray(format="rgb24"))
        image = image.rotate(frame.rotation, expand=True) if frame.rotation else image
    except Exception as error:
        raise UnreadableFrame(why_undecodable(error, "video")) from error
    return Frame(image, image.size)


def _is_cut_mp4(file: IO[bytes]) -> bool:
    """Whether its last box runs past the file's end."""
    position, end = 0, file.seek(0, io.SEEK_END)
    while position + 8 <= end:
        file.seek(position)
        head = file.read(16)
        size = int.from_bytes(head[:4])
        size = int.from_bytes(head[8:]) if size == 1 else size
        if size < 8 or not head[4:8].isalnum():  # it runs to the end, or a maker's notes follow
            return False
        position += size
    return position > end
