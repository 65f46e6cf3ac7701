"""Between rows, and blocks: some rows' cells by column, which are quicker to read in bulk."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from nephoscope.parallel import chunks
from nephoscope.pipeline.columns import Row

Block = Mapping[str, Sequence[Any]]

# Few enough for a block's cells to stay in the processor's cache.
BLOCK_ROWS = 512


def rows_of(blocks: Iterable[Block]) -> Iterator[Row]:
    for block in blocks:
        for cells in zip(*block.values(), strict=True):
            yield dict(zip(block, cells, strict=True))


def blocks_of(rows: Iterable[Row]) -> Iterator[Block]:
    """A row that lacks a column has an empty cell there."""
    for some in chunks(rows, BLOCK_ROWS):
        names, *other_shapes = dict.fromkeys(map(tuple, some))
        if other_shapes:
            names = tuple(dict.fromkeys(name for row in some for name in row))
            some = [{name: row.get(name) for name in names} for row in some]
        yield dict(zip(names, zip(*map(dict.values, some), strict=True), strict=True))
