"""The span of time that is asked for."""

import re
from dataclasses import dataclass
from datetime import date, datetime
from typing import Self

import numpy as np

from nephoscope.errors import NephoscopeError

#: A year, month, day or time in ISO 8601, or a date or datetime.
Limit = str | date | None


@dataclass(frozen=True)
class Bound:
    #: Since 1970.
    seconds: float
    #: Whether it stated its zone. If not, it is on the camera's clock.
    utc: bool = False

    @classmethod
    def parse(cls, limit: Limit, closing: bool) -> Self:
        """A `closing` bound lies just past all that it names: a whole day, for a date."""
        if limit is None:
            return cls(np.inf if closing else -np.inf)
        text = limit.isoformat() if isinstance(limit, date) else str(limit).strip()
        text = re.sub(r"^(\d{4})/?(\d\d)/?(\d\d)\b", r"\1-\2-\3", text)
        try:
            if re.fullmatch(r"\d{4}(-\d\d){0,2}", text):
                return cls(float((np.datetime64(text) + closing).astype("M8[s]").astype(int)))
            time = datetime.fromisoformat(text)
        except ValueError:
            raise NephoscopeError(
                f"'{text}' is not a date or time. Write 2024-06, 2024-06-28 or 2024-06-28T15:30."
            ) from None
        seconds = time.timestamp() if time.tzinfo else (time - datetime(1970, 1, 1)).total_seconds()
        return cls(seconds + 1e-3 * closing, time.tzinfo is not None)
