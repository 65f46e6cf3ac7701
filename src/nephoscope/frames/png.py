"""PNG, checked chunk by chunk and decoded at its full depth."""

import struct
import zlib
from collections.abc import Iterator
from typing import IO, Any

from numpy.typing import NDArray

SIGNATURE = b"\x89PNG\r\n\x1a\n"
#: By colour type, for those that hold their samples directly.
_CHANNELS = {0: 1, 2: 3, 4: 2, 6: 4}
#: What stands before the pixels of a real file is a few dozen chunks.
_MOST_LEADING_CHUNKS = 1000
#: Bytes of samples. The quick way holds three copies of them, too much for a small computer.
_MOST_COPIED = 24 << 20
_PIECE = 1 << 14


def is_animated_png(file: IO[bytes]) -> bool:
    file.seek(len(SIGNATURE))
    for _ in range(_MOST_LEADING_CHUNKS):
        head = file.read(8)
        if head[4:] in (b"acTL", b"IDAT", b""):
            return head[4:] == b"acTL"
        file.seek(int.from_bytes(head[:4]) + 4, 1)
    return False


class Png:
    """Raises ValueError unless every chunk up to the end marker is whole."""

    def __init__(self, data: bytes) -> None:
        self._data = data
        self._chunks: dict[bytes, list[memoryview]] = {}
        for kind, body in _checked_chunks(memoryview(data)):
            self._chunks.setdefault(kind, []).append(body)

    @property
    def exif(self) -> bytes | None:
        return bytes(self._chunks[b"eXIf"][0]) if b"eXIf" in self._chunks else None

    def samples(self) -> NDArray[Any] | None:
        """(height, width[, channels]). None for rare kinds and large ones, which Pillow reads."""
        import imagecodecs

        header = bytes(self._chunks[b"IHDR"][0])
        width, height, bits, colour, _, _, interlaced = struct.unpack(">IIBBBBB", header)
        if interlaced or b"tRNS" in self._chunks or bits < 8 or colour not in _CHANNELS:
            return imagecodecs.png_decode(self._data) if bits == 16 else None
        size = height * (1 + width * _CHANNELS[colour] * bits // 8)
        if size > _MOST_COPIED:
            if bits == 16:
                return imagecodecs.png_decode(self._data)
            self._refuse_fewer(size)
            # Pillow would hold a picture with alpha twice.
            return imagecodecs.png_decode(self._data) if colour == 6 else None
        try:
            return imagecodecs.png_decode(self._uncompressed(header, size))
        except imagecodecs.DeflateError:  # some writers leave spare bytes after the last row
            return imagecodecs.png_decode(self._data)

    def _refuse_fewer(self, size: int) -> None:
        """Pillow would leave the missing rows black."""
        inflater = zlib.decompressobj()
        for body in self._chunks[b"IDAT"]:
            for start in range(0, len(body), _PIECE):
                size -= len(inflater.decompress(body[start : start + _PIECE]))
                if size <= 0:
                    return
        raise ValueError("rows are missing")

    def _uncompressed(self, header: bytes, size: int) -> bytes:
        """The same PNG, for libpng only to undo its filters.

        libdeflate inflates several times as fast as the zlib inside PNG libraries.
        """
        import imagecodecs

        rows = imagecodecs.deflate_decode(b"".join(self._chunks[b"IDAT"]), out=size)
        rows = imagecodecs.deflate_encode(rows, level=0)
        parts: list[bytes | bytearray] = [SIGNATURE]
        for kind, body in ((b"IHDR", header), (b"IDAT", rows), (b"IEND", b"")):
            check = imagecodecs.deflate_crc32(body, zlib.crc32(kind))
            parts += [len(body).to_bytes(4), kind, body, check.to_bytes(4)]
        return b"".join(parts)


def _checked_chunks(data: memoryview) -> Iterator[tuple[bytes, memoryview]]:
    start = len(SIGNATURE)
    while (kind := bytes(data[start + 4 : start + 8])) != b"IEND":
        end = start + 8 + int.from_bytes(data[start : start + 4])
        if data[end : end + 4] != zlib.crc32(data[start + 4 : end]).to_bytes(4) or not kind:
            raise ValueError("a chunk fails its checksum")
        yield kind, data[start + 8 : end]
        start = end + 4
