"""Turns a service's URL into a name that holds no credentials, for errors and cache files."""

import hashlib
import re
from typing import NamedTuple
from urllib.parse import SplitResult, parse_qsl, urlsplit

# Query parameters that never choose a model. A plain `key` or `code` may, so they are not here.
_CREDENTIAL = re.compile(
    r"(?i)^(x.(amz.|goog.)?)?"
    r"((api|app|access|auth|client|secret|security|session|subscription).?(key|token|secret)"
    r"|token|secret|passw(or)?d|auth(orization)?|sig(nature)?|credentials?)$"
)
# The parameters that an inexact name leaves out. This matches more, such as `design`.
_INEXACT_CREDENTIAL = re.compile("(?i)key|token|secret|sig|auth|pass|code|cred")


class PublicNames(NamedTuple):
    """A service's name in a cache file with the `exact` marker, and in one without it."""

    exact: str
    inexact: str


def public_names(url: str) -> PublicNames:
    """The address without credentials. A query string may choose the model, so it is digested."""
    parts = _checked_parts(url)
    _, _, host = parts.netloc.rpartition("@")
    address = f"{parts.scheme}://{host}{parts.path}"
    parameters = parse_qsl(parts.query, keep_blank_values=True, errors="backslashreplace")
    parameters.sort(key=lambda pair: pair[0])  # by name, so a repeated parameter keeps its order
    inexact_parameters = sorted(parse_qsl(parts.query))
    return PublicNames(
        exact=address + _digest(parameters, _CREDENTIAL),
        inexact=address + _digest(inexact_parameters, _INEXACT_CREDENTIAL),
    )


def _checked_parts(url: str) -> SplitResult:
    try:
        parts = urlsplit(url)
    except ValueError:  # whose message may quote a password
        parts = urlsplit("")
    if parts.scheme not in ("http", "https") or not parts.hostname:
        raise ValueError("url must start with http:// or https:// and name a host.")
    # A password's own /, ? or # would end the host too soon, and leave the rest in the public part.
    could_be_login = ":" in parts.netloc or "." not in parts.netloc
    if could_be_login and "@" in parts.path + parts.query + parts.fragment:
        raise ValueError(
            "url has an @ after its host, so it may have a /, ? or # in its password. "
            "Percent-encode that character, or else write the @ as %40."
        )
    return parts


def _digest(parameters: list[tuple[str, str]], credential: re.Pattern[str]) -> str:
    """A short hash of the parameters that are not credentials, or "" if there are none."""
    options = [(name, value) for name, value in parameters if not credential.search(name)]
    if not options:
        return ""
    return "?" + hashlib.sha256(repr(options).encode()).hexdigest()[:8]
