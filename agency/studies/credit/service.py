"""Run the credit studies against a real scoring service in place of the stand-in."""

import hashlib
import os
from typing import Any

import agency as ag
from agency.studies.credit.scorer import score
from agency.studies.data.sources import cache_folder


def scorer_at(url: str = "") -> Any:
    """Choose between the stand-in score and a scoring service.

    Parameters
    ----------
    url : str, default ""
        The service's address. If it is empty, the stand-in is used.

    Returns
    -------
    callable
        Scores a table of answers. A service's answers are cached in the data folder.

    Notes
    -----
    The environment variable AGENCY_SCORER_TOKEN, if set, is sent as a bearer token.
    """
    if not url:
        return score
    token = os.environ.get("AGENCY_SCORER_TOKEN", "").strip()
    service = ag.remote(url, headers={"Authorization": f"Bearer {token}"} if token else None)
    digest = hashlib.sha256(repr(service).encode()).hexdigest()[:12]
    return ag.BlackBox(service, cache=cache_folder() / f"scorer-{digest}.sqlite")
