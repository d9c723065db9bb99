"""A decision function behind HTTP. By default it speaks MLflow's scoring protocol."""

import hashlib
import json
import re
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from http import HTTPStatus
from typing import Any
from urllib.parse import parse_qsl, urlsplit

import numpy as np
import pandas as pd
import requests
from urllib3.exceptions import InvalidHeader
from urllib3.util import Retry

from agency._util.arrays import Array
from agency._util.checks import check_count, check_positive
from agency.models.labels import LabelWatch
from agency.models.scores import Decision, ScoreError, all_finite, as_scores
from agency.models.store import plain_rows, to_json

_PASSING_TROUBLE = [408, 429, 500, 502, 503, 504]
_LOST = (requests.ConnectionError, requests.Timeout, requests.exceptions.ChunkedEncodingError)
_FIRST_PAUSE, _LONGEST_PAUSE = 0.25, 600  # seconds before a retry
_LARGEST_ANSWER, _CHUNK = 50_000_000, 16_384  # bytes, once unpacked
_SERVE_PROBABILITIES = (
    "Serve probabilities, as docs/remote.md shows, and start a new cache for them. If you mean "
    'these answers, pass decode=lambda answer: answer["predictions"].'
)
# Query parameters that never choose a model. A plain `key` or `code` may, so they are not here.
_CREDENTIAL = re.compile(
    r"(?i)^(x.(amz.|goog.)?)?"
    r"((api|app|access|auth|client|secret|security|session|subscription).?(key|token|secret)"
    r"|token|secret|passw(or)?d|auth(orization)?|sig(nature)?|credentials?)$"
)
# The first release left more out of a name, such as `design`, and its caches keep those names.
_EARLY_CREDENTIAL = re.compile("(?i)key|token|secret|sig|auth|pass|code|cred")


class RemoteError(RuntimeError):
    """A scoring service gave no usable answer. The message holds no credentials."""


def mlflow_request(rows: pd.DataFrame) -> Any:
    # MLflow reads a column of nulls as objects, but as NaN beside any value. NaN is always NaN.
    cells = plain_rows(rows, missing=np.nan)
    return {"dataframe_split": {"columns": list(rows.columns), "data": cells}}


def mlflow_scores(body: Any) -> Any:
    if not isinstance(predictions := body["predictions"], list):
        raise ScoreError(f"Expected a list of predictions, not a {type(predictions).__name__}.")
    return pd.DataFrame(predictions)  # MLflow sends a model's DataFrame as records


def remote(
    url: str,
    *,
    headers: Mapping[str, str] | None = None,
    encode: Callable[[pd.DataFrame], Any] = mlflow_request,
    decode: Callable[[Any], Any] = mlflow_scores,
    batch_size: int = 1000,
    requests_per_second: float | None = None,
    timeout: float = 30,
    retries: int = 5,
    nan_as_null: bool = False,
) -> Decision:
    """Make a function that scores rows by POSTing them to a service.

    Parameters
    ----------
    url : str
        The service's address.
    headers : mapping, optional
        Sent with each request. Put credentials here.
    encode : callable, optional
        Turns a DataFrame into the JSON to send. The default is MLflow's `dataframe_split`.
    decode : callable, optional
        Turns the JSON answer into one score a row. The default reads MLflow's `predictions`.
    batch_size : int, default 1000
        The most rows in a request.
    requests_per_second : float, optional
        The most requests that each process starts in a second.
    timeout : float, default 30
        Seconds to wait for a connection, or for more of an answer.
    retries : int, default 5
        Lost connections, time-outs and the statuses 408, 429, 500 and 502-504 are retried this
        often, after a growing pause or as long as Retry-After asks.
    nan_as_null : bool, default False
        Send a missing value as `null`, for a service that takes only strict JSON. By default it is
        sent as `NaN`, which MLflow needs in order to read a lone missing value correctly.

    Returns
    -------
    callable
        A function from a DataFrame to one score a row. It raises a RuntimeError if the service
        gives no usable answer, asks for a wait of over ten minutes, or sends over 50 MB.

    Examples
    --------
    >>> import agency as ag
    >>> ag.remote("https://me:secret@scores.example/invocations")
    <remote model at https://scores.example/invocations>
    """
    check_count("batch_size", batch_size)
    check_count("retries", retries, least=0)
    check_positive("timeout", timeout)
    if requests_per_second is not None:
        check_positive("requests_per_second", requests_per_second)
    names, session = _public_names(url), requests.Session()
    session.headers.update({"Content-Type": "application/json", **(headers or {})})
    # Unless a session has an auth of its own, requests lets .netrc replace the caller's.
    if session.headers.get("Authorization"):
        session.auth = _as_given
    elif any(in_url := requests.utils.get_auth_from_url(url)):
        session.auth = in_url
    pause = 1 / requests_per_second if requests_per_second else 0
    return Service(
        url, names, session, encode, decode, batch_size, pause, timeout, retries, nan_as_null
    )


def _as_given(request: requests.PreparedRequest) -> requests.PreparedRequest:
    return request


def _public_names(url: str) -> tuple[str, str]:
    """The address without credentials, and the same as the first release wrote it.

    A query may choose the model, so it leaves a digest.
    """
    try:
        parts = urlsplit(url)
    except ValueError:  # whose message may quote a password
        parts = urlsplit("")
    if parts.scheme not in ("http", "https") or not parts.hostname:
        raise ValueError("url must start with http:// or https:// and name a host.")
    # A password's own /, ? or # would end the host early, and leave the rest in the public part.
    could_be_login = ":" in parts.netloc or "." not in parts.netloc
    if could_be_login and "@" in parts.path + parts.query + parts.fragment:
        raise ValueError(
            "url has an @ after its host, so it may have a /, ? or # in its password. "
            "Percent-encode that character, or else write the @ as %40."
        )
    address = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"
    query = parse_qsl(parts.query, keep_blank_values=True, errors="backslashreplace")
    query.sort(key=lambda pair: pair[0])  # a repeated parameter keeps its order
    early_query = sorted(parse_qsl(parts.query))
    return address + _digest(query, _CREDENTIAL), address + _digest(early_query, _EARLY_CREDENTIAL)


def _digest(query: list[tuple[str, str]], credential: re.Pattern[str]) -> str:
    options = [pair for pair in query if not credential.search(pair[0])]
    return f"?{hashlib.sha256(repr(options).encode()).hexdigest()[:8]}" if options else ""


class Service:
    def __init__(
        self,
        url: str,
        names: tuple[str, str],
        session: requests.Session,
        encode: Callable[[pd.DataFrame], Any],
        decode: Callable[[Any], Any],
        batch_size: int,
        pause: float,
        timeout: float,
        retries: int,
        nan_as_null: bool,
    ) -> None:
        self._nan_as_null = nan_as_null
        self.__name__, self.early_name = names
        self.batch_size, self._retries = batch_size, retries
        self._url, self._session, self._encode, self._decode = url, session, encode, decode
        self._pause, self._timeout, self._next_request = pause, timeout, 0.0
        self.label_watch = LabelWatch(_SERVE_PROBABILITIES if decode is mlflow_scores else None)

    def __repr__(self) -> str:
        # The credit study names its cache file after this text, so it stays as it was released.
        return f"<remote model at {self.early_name}>"

    def __call__(self, rows: pd.DataFrame) -> Array:
        scores = [np.empty(0)]
        for start in range(0, len(rows), self.batch_size):
            batch = rows.iloc[start : start + self.batch_size]
            self.label_watch.check(batch, answer := self.one_request(batch))
            scores.append(all_finite(as_scores(answer, len(batch)), batch))
        return np.concatenate(scores)

    def one_request(self, rows: pd.DataFrame) -> Array:
        """The scores as they came, NaN included, so that a `BlackBox` can keep the good ones."""
        body = to_json(self._encode(rows))
        if self._nan_as_null:
            body = _with_nulls(body)
        time.sleep(max(0, self._next_request - time.monotonic()))
        self._next_request = time.monotonic() + self._pause
        try:
            response, text = self._post_with_retries(body)
        except (requests.RequestException, ValueError) as error:
            # The client's own message quotes the address and headers, so only its kind is kept.
            problem = f"gave no answer ({type(error).__name__})"
            if "timed out" in str(error):
                problem = f"timed out after {self._timeout:g} s"
        else:
            if response.status_code != HTTPStatus.OK:
                problem = _refusal(response, rows)
            else:
                try:
                    as_scores(answer := self._decode(json.loads(text)), len(rows))
                    return np.asarray(answer)
                except json.JSONDecodeError:
                    problem = "sent a body that is not JSON."
                except ScoreError as error:
                    problem = f"sent JSON without usable predictions. {error}"
                except (AttributeError, LookupError, OverflowError, TypeError, ValueError) as error:
                    problem = f"sent JSON without usable predictions ({type(error).__name__})."
        if not self._nan_as_null and "NaN" in body:
            problem = problem.removesuffix(".") + "." + _missing_value_cures(rows)
        raise RemoteError(f"{self.__name__} {problem}")  # out here, so that no cause is chained

    def _post_with_retries(self, body: str) -> tuple[requests.Response, str]:
        """Scoring changes nothing, so it is safe to repeat."""
        for attempt in range(self._retries):
            pause = min(_FIRST_PAUSE * 2**attempt, _LONGEST_PAUSE)
            with suppress(*_LOST, json.JSONDecodeError):
                response, text = self._post(body)
                is_unsized = "Content-Length" not in response.headers
                if response.status_code == HTTPStatus.OK and is_unsized:
                    json.loads(text)  # nothing else shows that such an answer was cut short
                pause = _asked_pause(response) or pause
                if response.status_code not in _PASSING_TROUBLE or pause > _LONGEST_PAUSE:
                    return response, text
            time.sleep(pause)
        return self._post(body)

    def _post(self, body: str) -> tuple[requests.Response, str]:
        answer = bytearray()
        with self._session.post(
            self._url, body, timeout=self._timeout, allow_redirects=False, stream=True
        ) as response:
            for chunk in response.iter_content(_CHUNK):
                answer += chunk
                if len(answer) > _LARGEST_ANSWER:
                    raise RemoteError(
                        f"{self.__name__} sent over {_LARGEST_ANSWER:,} bytes. Lower batch_size."
                    )
        return response, answer.decode("utf-8-sig", errors="replace")


def _with_nulls(body: str) -> str:
    """The same JSON with null for NaN. Infinity stays, since null would change its meaning."""
    return to_json(
        json.loads(body, parse_constant=lambda name: None if name == "NaN" else float(name))
    )


def _missing_value_cures(rows: pd.DataFrame) -> str:
    is_missing = rows.isna()
    if not is_missing.any(axis=None):
        return ""
    words = (
        f" Column {is_missing.any().idxmax()!r} has a missing value, which was sent as NaN. "
        "If the service takes only strict JSON, pass nan_as_null=True to remote."
    )
    empty_text = is_missing.all()[[dtype.kind not in "biuf" for dtype in rows.dtypes]]
    if empty_text.any():
        words += (
            f" No row had a value for {empty_text.idxmax()!r}, so the service may have taken it "
            "for numbers. With MLflow, save the model with signature=infer_signature(X)."
        )
    return words


def _asked_pause(response: requests.Response) -> float:
    with suppress(InvalidHeader):
        return Retry().parse_retry_after(response.headers.get("Retry-After", "0"))
    return 0


def _refusal(response: requests.Response, rows: pd.DataFrame) -> str:
    """Nothing that the server wrote is quoted, since it may echo a credential in any form."""
    words = f"answered HTTP {response.status_code}. Its own log may say why."
    if _asked_pause(response) > _LONGEST_PAUSE:
        words += f" Its Retry-After asks for a wait of over {_LONGEST_PAUSE} s."
    if (infinite := rows.isin([np.inf, -np.inf]).any()).any():
        words += f" Column {infinite.idxmax()!r} holds infinity, which is not JSON. Clip it, or "
        words += "pass an encode that replaces it."
    return words
