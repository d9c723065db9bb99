"""Checks of the model's answers on the rows that matter most, which are those where plans end."""

from contextlib import suppress

import numpy as np
import pandas as pd

from agency.mdp import MDP
from agency.models.box import BlackBox, QueryLimitError, scores_of, suspects
from agency.models.labels import PLENTY_OF_ROWS


def sample_rows(mdp: MDP) -> list[pd.DataFrame]:
    """What the model sees of people from all over the MDP's table, if it has one."""
    if mdp.people is None or not len(mdp.people):
        return []
    places = np.linspace(0, len(mdp.people) - 1, min(len(mdp.people), PLENTY_OF_ROWS))
    return [mdp.observe(mdp.states_of(mdp.people.take(places.astype(int))))]


def check_labels(mdp: MDP, box: BlackBox) -> None:
    """Refuse answers that look like labels, unless some of the table's rows get other scores."""
    for rows in sample_rows(mdp) if suspects(box) else []:
        start = 0
        with suppress(QueryLimitError):  # the batches grow, so that a limit allows the first few
            while start < len(rows) and suspects(box):
                scores_of(box, rows[start : (start := 2 * start + 1)])
    for watch in suspects(box):
        watch.review()
