"""What is going wrong, for the log, the page and /api/health."""

import logging

log = logging.getLogger(__name__)


class Faults:
    """At most one for each part of the station. Safe to share between threads."""

    def __init__(self) -> None:
        self._texts: dict[str, str] = {}

    def report(self, part: str, text: str) -> None:
        """A fault that lasts is logged once."""
        if self._texts.get(part) != text:
            log.warning("%s", text)
        self._texts[part] = text

    def clear(self, part: str) -> None:
        self._texts.pop(part, None)

    def __contains__(self, part: str) -> bool:
        return part in self._texts

    def texts(self) -> list[str]:
        return list(self._texts.copy().values())
