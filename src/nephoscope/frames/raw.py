"""Camera raw files, developed by LibRaw as a camera would."""

import io
import re
from contextlib import suppress
from dataclasses import replace

from PIL import Image

from nephoscope.errors import UnreadableFrame, needs_extra
from nephoscope.frames.frame import Frame, check_size
from nephoscope.frames.metadata import exif_exposure, exif_stamp
from nephoscope.frames.truncation import ZERO_TAIL, refuse_zeroed_rows

#: Canon's two, Fujifilm, Olympus and Panasonic. The others are told by their TIFF tags.
SIGNATURE = re.compile(rb"II\*\0....CR|....ftypcrx |FUJIFILMCCD-RAW|IIR[OS]|MMOR|IIU\0", re.DOTALL)
#: sRGB's curve, as LibRaw takes it: the power and the slope at black.
_SRGB = (2.4, 12.92)


def decode_raw(data: bytes, at_least: int | None, limit: int) -> Frame:
    with needs_extra("raw"):
        import rawpy

    with rawpy.RawPy() as raw:
        try:
            raw.open_buffer(io.BytesIO(data))
        except rawpy.LibRawFileUnsupportedError:
            raise UnreadableFrame("a kind of camera raw file that LibRaw can't read") from None
        width, height = raw.sizes.width, raw.sizes.height
        check_size(width, height, limit)
        raw.unpack()
        if data.endswith(ZERO_TAIL):
            refuse_zeroed_rows(raw.raw_image != 0)
        pixels = raw.postprocess(
            half_size=bool(at_least and min(width, height) >= 2 * at_least),
            # Else daylight's. LibRaw's own fallback would balance a blue sky to grey.
            use_camera_wb=min(raw.camera_whitebalance[:3]) > 0,
            no_auto_bright=True,
            gamma=_SRGB,
        )
    if (pixels.shape[1] > pixels.shape[0]) != (width > height):  # LibRaw stood it upright
        width, height = height, width
    frame = Frame(Image.fromarray(pixels).convert("RGB"), (width, height))
    exif = Image.Exif()
    with suppress(SyntaxError):  # not every raw format keeps its tags as a TIFF does
        exif.load(data)
        return replace(frame, stamp=exif_stamp(exif), exposure=exif_exposure(exif))
    return frame
