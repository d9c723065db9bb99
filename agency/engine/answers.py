"""Checks of the model's answers on the rows that matter most, which are those where plans end."""

from contextlib import suppress
from typing import NamedTuple

import numpy as np
import pandas as pd

from agency._util.arrays import Array, States, first_positions, joined
from agency._util.keys import state_keys
from agency.mdp import MDP
from agency.models.black_box import BlackBox, ask_again, scores_of, suspects
from agency.models.classifiers import Classifier, classifier_of
from agency.models.labels import PLENTY_OF_ROWS
from agency.models.metered import QueryLimitError

_RECHECKED_PEOPLE = 8  # whose first and last rows are asked about again
_ROWS_AT_ONCE = 2000


class Claims(NamedTuple):
    """What some people's plans rest on."""

    promise: Array  # each plan's largest gain or, with a threshold, that gain for its cost
    start: States  # of each plan
    end: States  # of each plan, where it has that gain
    approved: States  # every end that counts as approved


def check_claims(mdp: MDP, box: BlackBox, claims: list[Claims]) -> None:
    """Check the model's answers behind a call's plans.

    A search picks out the best draws of a noisy model, so the plans that promise most are the ones
    to score again.
    """
    check_labels(mdp, box)
    if not claims:
        return
    promise, start, end, approved = joined(claims)
    order = np.argsort(-promise, kind="stable")
    best_of_each_person = order[first_positions(state_keys(start[order]))]
    doubted = best_of_each_person[:_RECHECKED_PEOPLE]
    if len(doubted):
        ask_again(box, mdp.observe(np.vstack([end[doubted], start[doubted]])))
    check_recourse(mdp, box, approved)


def check_recourse(mdp: MDP, box: BlackBox, states: States) -> None:
    """Raise an error if a classifier's own rule denies states that count as approved.

    A classifier that just predicts the likeliest label leaves the threshold to its user.
    """
    classifier = classifier_of(mdp.decision)
    if classifier is None:
        return
    for start in range(0, len(states), _ROWS_AT_ONCE):
        rows = mdp.observe(states[start : start + _ROWS_AT_ONCE])
        rejected = rows[classifier.predicts_target(rows) != mdp.maximize]
        if len(rejected) and classifier.has_own_rule([rows, *sample_rows(mdp)]):
            best = mdp.sign * (mdp.sign * scores_of(box, rejected)).max()
            raise ValueError(
                "The classifier decides by a threshold or rule of its own: its predict rejects "
                f"rows that are beyond reach, with scores as good as {best}. "
                f"{_better_reach(mdp, classifier, [rows, *sample_rows(mdp)])} "
                "To go by its scores alone, pass a function of them."
            )


def _better_reach(mdp: MDP, classifier: Classifier, tables: list[pd.DataFrame]) -> str:
    """Words for a threshold that parts the approved rows of these tables from the denied ones."""
    rows = pd.concat(tables, ignore_index=True)
    utility = mdp.sign * np.asarray(classifier(rows), float)
    is_approved = classifier.predicts_target(rows) == mdp.maximize
    words = (
        f"Pass a reach just {'below' if mdp.maximize else 'above'} the worst score that it "
        "approves, or a stricter one."
    )
    if not is_approved.any():
        return words
    worst_approved = utility[is_approved].min()
    if (utility[~is_approved] >= worst_approved).any():
        return "It approves some rows with worse scores, so no reach describes its rule."
    reach = just_short_of(mdp, mdp.sign * worst_approved)
    return f"{words} On the rows that were tried, that is reach={reach}."


def just_short_of(mdp: MDP, score: float) -> float:
    """The strictest `reach` at which this score counts as approved."""
    return float(np.nextafter(score, -mdp.sign * np.inf))


def sample_rows(mdp: MDP) -> list[pd.DataFrame]:
    """What the model sees of people from all over the MDP's table, if it has one."""
    if mdp.people is None or not len(mdp.people):
        return []
    places = np.linspace(0, len(mdp.people) - 1, min(len(mdp.people), PLENTY_OF_ROWS))
    return [mdp.observe(mdp.states_of(mdp.people.take(places.astype(int))))]


def check_labels(mdp: MDP, box: BlackBox) -> None:
    """Raise an error for answers that look like labels, unless the table has other scores."""
    for rows in sample_rows(mdp) if suspects(box) else []:
        start = 0
        with suppress(QueryLimitError):  # the batches grow, so that a limit allows the first few
            while start < len(rows) and suspects(box):
                stop = 2 * start + 1
                scores_of(box, rows[start:stop])
                start = stop
    for watch in suspects(box):
        watch.review()
