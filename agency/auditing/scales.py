"""Checks that a second model's scores can be read as the audited model's are.

A second model takes on the audited one's direction and threshold, unless the user gives its own.
Both models score the same people as they stand. If the scores show that they cannot be sharing a
direction or a threshold, the audit raises an error that asks for it.
"""

from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd

from agency._util.arrays import Scores
from agency.advice.replay import assess
from agency.mdp import MDP
from agency.models.classifiers import classifier_of

# (the audited scores, the second model's) -> whether they fit together, or None if they cannot tell
Comparison = Callable[[Scores, Scores], bool | None]

_SAMPLE = 300  # people from the MDP's table, for a second opinion
_FAR_APART = 10  # times the range of the scores
_EACH_SIDE = 10  # people who are approved, and who are denied


def check_direction(name: str, second: MDP, audited: MDP, people: pd.DataFrame) -> None:
    """Raise an error if the second model seems to count a high score as the audited one a low."""
    if _are_classifiers(second, audited):  # they score the same label
        return
    if not _fit_together(_rank_alike, second, audited, people):
        raise ValueError(
            f"models[{name!r}] ranks these people the opposite way from the audited model, so its "
            "scores may run the other way. Say which way is better: pass from_table(people, model, "
            "actions=..., maximize=...) for it, as the pair (that MDP, its threshold) if the audit "
            "has reach."
        )


def check_threshold(
    name: str, second: MDP, audited: MDP, people: pd.DataFrame, reach: float, *, is_declared: bool
) -> None:
    """Raise an error if `reach` cannot be the second model's threshold too.

    If the user made the second MDP, only scores of a wholly different size count against it.
    """
    if _are_classifiers(second, audited):
        is_shared = _gives_probability(second) == _gives_probability(audited)
    else:
        comparison = _have_one_size if is_declared else partial(_decide_alike, audited.sign, reach)
        is_shared = _fit_together(comparison, second, audited, people)
    if not is_shared:
        raise ValueError(
            f"models[{name!r}] scores these people on another scale than the audited model, so it "
            f"cannot be sharing the threshold {reach:g}. Pass (model, threshold), with the score "
            "at which that model approves."
        )


def _are_classifiers(*mdps: MDP) -> bool:
    return all(classifier_of(mdp.decision) for mdp in mdps)


def _gives_probability(mdp: MDP) -> bool:
    classifier = classifier_of(mdp.decision)
    return classifier is not None and classifier.gives_probability


def _fit_together(comparison: Comparison, second: MDP, audited: MDP, people: pd.DataFrame) -> bool:
    """A few people may mislead, or tell nothing. The MDP's table then has the last word."""
    fits = comparison(_scores(audited, people), _scores(second, people))
    table = audited.people
    if not fits and table is not None and len(table):
        sample = table.take(np.linspace(0, len(table) - 1, min(len(table), _SAMPLE)).astype(int))
        fits_on_table = comparison(_scores(audited, sample), _scores(second, sample))
        fits = fits if fits_on_table is None else fits_on_table
    return fits is None or fits


def _scores(mdp: MDP, people: pd.DataFrame) -> Scores:
    return assess(mdp, people, [()] * len(people))["before"].to_numpy()


def _rank_alike(audited: Scores, second: Scores) -> bool | None:
    """By the sign of Spearman's correlation."""
    if not (np.ptp(audited) and np.ptp(second)):
        return None
    return bool(pd.Series(audited).rank().corr(pd.Series(second).rank()) >= 0)


def _typical_difference(audited: Scores, second: Scores) -> float:
    return float(np.sqrt(np.mean((second - audited) ** 2)))


def _have_one_size(audited: Scores, second: Scores) -> bool | None:
    """Points from 300 to 850 and probabilities do not."""
    ranges = [spread for spread in (np.ptp(audited), np.ptp(second)) if spread]
    if len(ranges) < 2:  # a constant has no range, so only its size can be judged
        smaller, larger = sorted([np.abs(audited).max(), np.abs(second).max()])
        return None if not smaller else bool(larger <= _FAR_APART * smaller)
    return bool(_typical_difference(audited, second) <= _FAR_APART * min(ranges))


def _decide_alike(sign: int, reach: float, audited: Scores, second: Scores) -> bool | None:
    """Log-odds and probabilities do not: they differ by more than the probabilities' own range."""
    has_one_size = _have_one_size(audited, second)
    if not (has_one_size and np.ptp(audited)):
        return has_one_size
    approved = sign * (audited - reach) > 0
    audited_splits = min(approved.sum(), (~approved).sum()) >= _EACH_SIDE
    second_splits = len(np.unique(sign * (second - reach) > 0)) == 2
    is_near = _typical_difference(audited, second) <= np.ptp(np.append(audited, reach))
    return bool(is_near and (second_splits or not audited_splits))
