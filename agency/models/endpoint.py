"""POSTs JSON to one URL, with a rate limit and retries. It knows nothing of rows or scores."""

import json
import time
from collections.abc import Mapping
from contextlib import suppress
from http import HTTPStatus

import requests
from urllib3.exceptions import InvalidHeader
from urllib3.util import Retry

from agency.models.addresses import public_names

_TRANSIENT_STATUSES = (408, 429, 500, 502, 503, 504)
_TRANSIENT_ERRORS = (
    requests.ConnectionError,
    requests.Timeout,
    requests.exceptions.ChunkedEncodingError,
    json.JSONDecodeError,  # from a body that was cut short
)
_FIRST_PAUSE = 0.25  # seconds before the first retry
LONGEST_PAUSE = 600  # seconds before any retry
_LARGEST_BODY = 50_000_000  # bytes in a response, once unpacked
_CHUNK_SIZE = 16_384  # bytes that are read at a time


class RemoteError(RuntimeError):
    """A scoring service gave no usable answer. The message holds no credentials."""


class Endpoint:
    """A URL that takes JSON. `remote` documents the arguments."""

    def __init__(
        self,
        url: str,
        headers: Mapping[str, str] | None,
        requests_per_second: float | None,
        timeout: float,
        retries: int,
    ) -> None:
        self.names = public_names(url)
        self.timeout = timeout
        self._url = url
        self._session = _new_session(url, headers or {})
        self._retries = retries
        self._interval = 1 / requests_per_second if requests_per_second else 0  # in seconds
        self._next_request_time = 0.0

    def post(self, body: str) -> tuple[requests.Response, str]:
        """Wait for the rate limit, send `body`, and return the last response and its text."""
        time.sleep(max(0, self._next_request_time - time.monotonic()))
        self._next_request_time = time.monotonic() + self._interval
        return self._post_with_retries(body)

    def _post_with_retries(self, body: str) -> tuple[requests.Response, str]:
        """Retry transient failures, which is safe because scoring changes nothing."""
        # urllib3's `Retry` cannot do this. Under requests it is finished once the headers arrive,
        # so it never retries a body that is cut short. It also makes no pause before its first
        # retry, and cannot give up on a long Retry-After. tenacity knows nothing of statuses or
        # Retry-After, so each rule below would remain, as a callback.
        for attempt in range(self._retries):
            pause = min(_FIRST_PAUSE * 2**attempt, LONGEST_PAUSE)
            with suppress(*_TRANSIENT_ERRORS):
                response, text = self._post_once(body)
                has_length = "Content-Length" in response.headers
                if response.status_code == HTTPStatus.OK and not has_length:
                    json.loads(text)  # nothing else shows that such a body was cut short
                pause = requested_pause(response) or pause
                if response.status_code not in _TRANSIENT_STATUSES or pause > LONGEST_PAUSE:
                    return response, text
            time.sleep(pause)
        return self._post_once(body)

    def _post_once(self, body: str) -> tuple[requests.Response, str]:
        received = bytearray()
        with self._session.post(
            self._url, body, timeout=self.timeout, allow_redirects=False, stream=True
        ) as response:
            for chunk in response.iter_content(_CHUNK_SIZE):
                received += chunk
                if len(received) > _LARGEST_BODY:
                    raise RemoteError(
                        f"{self.names.exact} sent over {_LARGEST_BODY:,} bytes. Lower batch_size."
                    )
        return response, received.decode("utf-8-sig", errors="replace")


def requested_pause(response: requests.Response) -> float:
    """The seconds that the Retry-After header asks for, or 0 if it is absent or invalid."""
    with suppress(InvalidHeader):
        return Retry().parse_retry_after(response.headers.get("Retry-After", "0"))
    return 0


def _new_session(url: str, headers: Mapping[str, str]) -> requests.Session:
    session = requests.Session()
    session.headers.update({"Content-Type": "application/json", **headers})
    # Unless a session has an `auth`, requests lets .netrc replace the caller's credentials.
    if session.headers.get("Authorization"):
        session.auth = _unchanged
    else:
        login = requests.utils.get_auth_from_url(url)
        if any(login):
            session.auth = login
    return session


def _unchanged(request: requests.PreparedRequest) -> requests.PreparedRequest:
    return request
