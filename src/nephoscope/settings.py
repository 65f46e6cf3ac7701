"""The base of everything that users write in TOML."""

import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from nephoscope.errors import NephoscopeError

Fraction = Annotated[float, Field(ge=0, le=1)]


def _in_words(fault: Mapping[str, Any]) -> str:
    plain = {"extra_forbidden": "there is no such setting", "missing": "it must be given"}
    words = plain.get(fault["type"], fault["msg"].removeprefix("Value error, "))
    return f"{'.'.join(map(str, fault['loc']))}: {words}".removeprefix(": ")


class Settings(BaseModel):
    """Immutable, and strict about unknown keys so that a misspelt one is never ignored."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)

    @classmethod
    def parse(cls, values: object, source: object) -> Self:
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            faults = map(_in_words, error.errors())
            raise NephoscopeError(f"{source}: {'; '.join(faults)}") from None


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError, RecursionError) as error:
        raise NephoscopeError(f"Can't read {path}: {error}") from None


def merged(base: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """`base` with `changes` laid over it, table by table."""
    result = dict(base)
    for key, value in changes.items():
        both_tables = isinstance(value, Mapping) and isinstance(result.get(key), Mapping)
        result[key] = merged(result[key], value) if both_tables else value
    return result


def check_format(values: Any, newest: int, source: object) -> None:
    version = values.get("format") if isinstance(values, dict) else None
    if isinstance(version, int) and version > newest:
        raise NephoscopeError(f"{source} has format {version}. Upgrade Nephoscope to read it.")
