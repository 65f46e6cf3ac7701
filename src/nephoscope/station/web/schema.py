"""The API's schema of a row, made from the declared columns."""

from collections.abc import Sequence
from typing import Any

from nephoscope.pipeline.columns import Column, describe

_TYPES = {"text": "string", "time": "string", "flag": "boolean"}

SAFE = Column("safe", "flag", "Whether the roof may be open")
REASON = Column("reason", "text", "Why it is unsafe")
RECEIVED = Column("received", "time", "When the station took the frame in, in UTC")


def row_schema(names: Sequence[str], *more: Column) -> dict[str, Any]:
    """JSON Schema of an object with the declared columns `names`, and `more`."""

    def schema(column: Column) -> dict[str, Any]:
        unit = {"1": " (0 to 1)", None: ""}.get(column.unit, f" ({column.unit})")
        kinds = [_TYPES.get(column.kind, column.kind), "null"]
        return {"type": kinds, "description": column.meaning + unit}

    columns = [*map(describe, names), *more]
    return {"type": "object", "properties": {each.name: schema(each) for each in columns}}


def answering(schema: dict[str, Any]) -> dict[int | str, dict[str, Any]]:
    """A route's `responses`."""
    return {200: {"content": {"application/json": {"schema": schema}}}}
