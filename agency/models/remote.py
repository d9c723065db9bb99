"""A decision function behind HTTP. By default it speaks MLflow's scoring protocol.

This module turns rows into requests, and responses into scores or errors. `endpoint.py` sends them.
"""

import json
from collections.abc import Callable, Mapping
from http import HTTPStatus
from typing import Any

import numpy as np
import pandas as pd
import requests

from agency._util.arrays import Scores
from agency._util.checks import check_count, check_positive
from agency.models.endpoint import LONGEST_PAUSE, Endpoint, RemoteError, requested_pause
from agency.models.json_rows import plain_rows, to_json
from agency.models.labels import LabelWatch
from agency.models.scores import Decision, ScoreError, all_finite, as_scores

_SERVE_PROBABILITIES = (
    "Serve probabilities, as docs/remote.md shows, and start a new cache for them. If you mean "
    'these answers, pass decode=lambda answer: answer["predictions"].'
)


def mlflow_request(rows: pd.DataFrame) -> Any:
    """The JSON that MLflow expects for these rows."""
    # MLflow reads a column of nulls as objects, but as NaN beside any value. NaN is always NaN.
    cells = plain_rows(rows, missing=np.nan)
    return {"dataframe_split": {"columns": list(rows.columns), "data": cells}}


def mlflow_scores(body: Any) -> Any:
    """The predictions in MLflow's JSON answer."""
    predictions = body["predictions"]
    if not isinstance(predictions, list):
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

    Pass the result to `from_table` as the model, with the service's columns as `features`. Wrap
    it in a `BlackBox` first to cache its scores or to limit its queries.

    Parameters
    ----------
    url : str
        The service's address, such as the `/invocations` of `mlflow models serve`.
    headers : mapping, optional
        Sent with each request. Put credentials here.
    encode : callable, optional
        Turns a DataFrame into the JSON to send. The default is MLflow's
        `{"dataframe_split": {"columns": [...], "data": [[...]]}}`.
    decode : callable, optional
        Turns the JSON answer into one score for each row. The default reads MLflow's
        `{"predictions": [...]}`, where each is a number, or a list or record of one number.
    batch_size : int, default 1000
        The most rows in a request.
    requests_per_second : float, optional
        The most requests that each process starts in a second. By default there is no limit.
        Retries keep their own pauses.
    timeout : float, default 30
        Seconds to wait for a connection, or for more of an answer.
    retries : int, default 5
        How often to retry after a time-out, a connection that is lost before or during an answer,
        or the status 408, 429, 500 or 502-504. The pause starts at 0.25 s and doubles, or is what
        the Retry-After header asks.
    nan_as_null : bool, default False
        Send a missing value as `null`, for a service that takes only strict JSON. By default it is
        sent as `NaN`.

    Returns
    -------
    callable
        A function from a DataFrame to an array with one score for each row.

    Raises
    ------
    ValueError
        If `url` is not an HTTP address, or if a number is out of range.
    RuntimeError
        From the returned function, if the service gives no usable answer, asks for a wait of over
        ten minutes, or sends over 50 MB once unpacked.

    See Also
    --------
    BlackBox : Cache a model's scores, and count and limit its queries.

    Notes
    -----
    **Credentials** are kept out of errors, caches and audit reports. A server may echo one, so no
    error quotes what the server wrote: read its own log for that. The path of a URL is treated as
    public, and the HTTP client's own log can show the query string, so prefer `headers`. An
    Authorization header overrides a user and password in the URL, and those override a `.netrc`
    file. Redirects are not followed.

    **Missing values** are sent as `NaN`, and infinite ones as `Infinity`. MLflow accepts both,
    though neither is strict JSON. MLflow guesses each column's type from the request, and reads a
    column that holds only `null` as objects, so with `nan_as_null` a single row may be scored
    wrongly. The library raises an error if its check of the model finds that. If MLflow fails on a
    text column that is missing in every row of a request, save the model with
    `signature=mlflow.models.infer_signature(X)`.

    **Class labels** hide every gain short of a new class, and MLflow serves them unless it is told
    otherwise. With the default `decode`, it is an error if the answers take at most five values,
    all whole numbers from -1 to 9. Before a call such as `advise` raises that error, it looks at
    all the rows that it has scored, and at up to 300 rows of your table, as far as `max_queries`
    allows. A service that you call directly is judged at once on integers and booleans, and after
    ten different rows on floats. If you mean such answers, pass a `decode` of your own. Labels
    that are words are always an error.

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
    endpoint = Endpoint(url, headers, requests_per_second, timeout, retries)
    return Service(endpoint, encode, decode, batch_size, nan_as_null)


class Service:
    """The decision function that `remote` returns."""

    def __init__(
        self,
        endpoint: Endpoint,
        encode: Callable[[pd.DataFrame], Any],
        decode: Callable[[Any], Any],
        batch_size: int,
        nan_as_null: bool,
    ) -> None:
        self.__name__ = endpoint.names.exact
        self.inexact_name = endpoint.names.inexact
        self.batch_size = batch_size
        self.label_watch = LabelWatch(_SERVE_PROBABILITIES if decode is mlflow_scores else None)
        self._endpoint = endpoint
        self._encode = encode
        self._decode = decode
        self._nan_as_null = nan_as_null

    def __repr__(self) -> str:
        # The credit study names its cache file after this text, so a change would lose that file.
        return f"<remote model at {self.inexact_name}>"

    def __call__(self, rows: pd.DataFrame) -> Scores:
        scores = [np.empty(0)]
        for start in range(0, len(rows), self.batch_size):
            batch = rows.iloc[start : start + self.batch_size]
            answer = self.one_request(batch)
            self.label_watch.check(batch, answer)
            scores.append(all_finite(as_scores(answer, len(batch)), batch))
        return np.concatenate(scores)

    def one_request(self, rows: pd.DataFrame) -> Scores:
        """The scores as they came, NaN included, so that a `BlackBox` can keep the good ones."""
        body = to_json(self._encode(rows))
        if self._nan_as_null:
            body = _with_nulls(body)
        try:
            response, text = self._endpoint.post(body)
        except (requests.RequestException, ValueError) as error:
            problem = _connection_problem(error, self._endpoint.timeout)
        else:
            if response.status_code != HTTPStatus.OK:
                problem = _status_problem(response, rows)
            else:
                try:
                    return self._decoded(text, len(rows))
                except (AttributeError, LookupError, OverflowError, TypeError, ValueError) as error:
                    problem = _decoding_problem(error)
        if not self._nan_as_null and "NaN" in body:
            problem = problem.removesuffix(".") + "." + _missing_value_hints(rows)
        # Raised outside `except`, so that no error that may hold a credential is chained to it.
        raise RemoteError(f"{self.__name__} {problem}")

    def _decoded(self, text: str, row_count: int) -> Scores:
        answer = self._decode(json.loads(text))
        as_scores(answer, row_count)  # only as a check, since the label watch needs the raw dtype
        return np.asarray(answer)


def _with_nulls(body: str) -> str:
    """The same JSON with null for NaN. Infinity stays, since null would change its meaning."""
    parsed = json.loads(body, parse_constant=lambda name: None if name == "NaN" else float(name))
    return to_json(parsed)


# These word what went wrong. None quotes the server, which may echo a credential in any form.


def _connection_problem(error: Exception, timeout: float) -> str:
    # The client's own message quotes the address and headers, so only its kind is kept.
    if "timed out" in str(error):
        return f"timed out after {timeout:g} s"
    return f"gave no answer ({type(error).__name__})"


def _status_problem(response: requests.Response, rows: pd.DataFrame) -> str:
    problem = f"answered HTTP {response.status_code}. Its own log may say why."
    if requested_pause(response) > LONGEST_PAUSE:
        problem += f" Its Retry-After asks for a wait of over {LONGEST_PAUSE} s."
    has_infinity = rows.isin([np.inf, -np.inf]).any()
    if has_infinity.any():
        problem += (
            f" Column {has_infinity.idxmax()!r} holds infinity, which is not JSON. Clip it, or "
            "pass an encode that replaces it."
        )
    return problem


def _decoding_problem(error: Exception) -> str:
    if isinstance(error, json.JSONDecodeError):
        return "sent a body that is not JSON."
    if isinstance(error, ScoreError):
        return f"sent JSON without usable predictions. {error}"
    return f"sent JSON without usable predictions ({type(error).__name__})."


def _missing_value_hints(rows: pd.DataFrame) -> str:
    is_missing = rows.isna()
    if not is_missing.any(axis=None):
        return ""
    hints = (
        f" Column {is_missing.any().idxmax()!r} has a missing value, which was sent as NaN. "
        "If the service takes only strict JSON, pass nan_as_null=True to remote."
    )
    is_text = [dtype.kind not in "biuf" for dtype in rows.dtypes]
    is_empty_text = is_missing.all()[is_text]
    if is_empty_text.any():
        hints += (
            f" No row had a value for {is_empty_text.idxmax()!r}, so the service may have taken it "
            "for numbers. With MLflow, save the model with signature=infer_signature(X)."
        )
    return hints
