"""Web addresses that the owner gives. Any part but the host may be a secret."""

import logging
import ssl
from dataclasses import dataclass, field
from typing import Self

import httpx

from nephoscope.errors import NephoscopeError
from nephoscope.version import __version__

#: Of silence from a camera or a webhook. It is under the usual pause between snapshots.
TIMEOUT_SECONDS = 10

logging.getLogger("httpx").setLevel(logging.WARNING)  # it logs each whole address


@dataclass(frozen=True)
class Address:
    """Of a camera or a webhook. As text, it is only its scheme, host and port."""

    url: httpx.URL = field(repr=False)

    @classmethod
    def parse(cls, text: str, option: str) -> Self:
        """No message repeats `text`."""
        try:
            url = httpx.URL(text)
            if url.scheme in ("http", "https") and url.host and 0 < (url.port or 80) < 65536:
                return cls(url)
        except (httpx.InvalidURL, UnicodeError):
            pass
        raise NephoscopeError(f"{option} takes an address that starts with http:// or https://.")

    def __str__(self) -> str:
        """All that may be shown or stored."""
        return f"{self.url.scheme}://{self.url.netloc.decode()}/"


def http_client() -> httpx.Client:
    """It trusts the system's certificates, and those in SSL_CERT_FILE."""
    agent = {"User-Agent": f"Nephoscope/{__version__}"}
    return httpx.Client(headers=agent, timeout=TIMEOUT_SECONDS, verify=ssl.create_default_context())


def failure_cause(error: BaseException | None) -> str:
    """Why a connection failed, in words that hold no part of its address or request."""
    while error:
        if isinstance(error, httpx.HTTPStatusError):
            code = error.response.status_code
            return f"it answered {code} {httpx.codes.get_reason_phrase(code)}".strip()
        if isinstance(error, ssl.SSLCertVerificationError):
            return f"its certificate is not trusted ({error.verify_message}); see SSL_CERT_FILE"
        if isinstance(error, ssl.SSLError):
            return f"TLS failed ({error.reason})"
        if isinstance(error, TimeoutError | httpx.TimeoutException):
            return "it took too long to answer"
        if isinstance(error, OSError) and error.strerror:
            return error.strerror.lower()
        error = error.__cause__ or error.__context__
    return "its answer was cut short or made no sense"
