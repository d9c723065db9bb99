"""A check of rows that score exactly `reach`, which a plan must strictly exceed.

A classifier may approve at its threshold. If `reach` is that threshold, a person whom it approves
could be proven to have no recourse, or be sent further than necessary.
"""

from collections.abc import Callable

import numpy as np
import pandas as pd

from agency._util.arrays import Keys, Mask, Positions, Scores
from agency.engine.answers import just_short_of, sample_rows
from agency.mdp import MDP
from agency.models.black_box import BlackBox, is_single
from agency.models.classifiers import Classifier, classifier_of

_MOST_TIES = 200  # distinct rows. A threshold treats them all alike, so a sample is enough.
# A threshold may be compared in float32, or with the other label's probability.
_ROUNDING = 1e-15
_SINGLE_ROUNDING = 1e-7


class TieWatch:
    """Collects the tied rows that a group's search scores, and asks `predict` about them once."""

    def __init__(self, mdp: MDP, box: BlackBox, reach: float, classifier: Classifier) -> None:
        self._mdp = mdp
        self._box = box
        self._reach = reach
        self._classifier = classifier
        self._seen: set[int] = set()  # the keys of tied rows
        self._tied: list[pd.DataFrame] = []
        self._nearest: list[pd.DataFrame] = []  # the best rows that are short of a tie
        self._is_margin = False

    def note(
        self, keys: Keys, scores: Scores, rows_at: Callable[[Positions], pd.DataFrame]
    ) -> None:
        """Rows are built only if there is a new tie, so most calls cost one comparison."""
        room = _MOST_TIES - len(self._seen)
        if self._is_margin or not room:
            return
        shortfall = self._shortfall(scores)
        tied = np.flatnonzero((shortfall >= 0) & (shortfall <= self._rounding()))
        if not len(tied):
            return
        tied = tied[~np.isin(keys[tied], np.fromiter(self._seen, np.uint64))]
        tied = tied[np.unique(keys[tied], return_index=True)[1][:room]]
        if not len(tied):
            return
        self._seen.update(keys[tied].tolist())
        self._tied.append(rows_at(tied))
        short = np.flatnonzero(shortfall > self._rounding())
        if len(short):
            self._nearest.append(rows_at(short[[shortfall[short].argmin()]]))

    def check(self) -> None:
        """Raise an error if the classifier approves a tied row, unless `reach` is a margin."""
        if not self._tied:
            return
        tied = pd.concat(self._tied, ignore_index=True)
        self._tied = []
        approved = tied[self._approves(tied)]
        if not len(approved):
            return
        self._is_margin = self._is_stricter_than_classifier(tied)
        if self._is_margin:
            return
        sign = self._mdp.sign
        worst = sign * min(sign * self._reach, float((sign * self._classifier(approved)).min()))
        raise ValueError(
            f"The classifier's predict approves rows that score exactly {self._reach}, but a plan "
            f"must get strictly beyond reach. Pass reach={just_short_of(self._mdp, worst)}, which "
            f"is just {'below' if sign > 0 else 'above'} it, so that those rows count. "
            f"If you mean to "
            "leave them out, pass a slightly stricter reach, such as "
            f"{self._reach + sign * 1e-6 * max(abs(self._reach), 1):.9g}."
        )

    def _is_stricter_than_classifier(self, tied: pd.DataFrame) -> bool:
        classifier = self._classifier
        others = [*sample_rows(self._mdp), *self._nearest]
        rows = pd.concat([tied, *others], ignore_index=True)
        is_short = self._shortfall(classifier(rows)) > self._rounding()
        if (is_short & self._approves(rows)).any():
            return True
        # Coarse scores may leave no row between reach and the usual threshold. Then only the
        # classifier's settings can show that it has a threshold of its own.
        is_usual_threshold = self._reach == classifier.even_score
        is_own_threshold = classifier.has_setting(self._reach) or classifier.has_own_rule([rows])
        return not (is_usual_threshold or is_own_threshold)

    def _approves(self, rows: pd.DataFrame) -> Mask:
        return np.asarray(self._classifier.predicts_target(rows) == self._mdp.maximize)

    def _shortfall(self, scores: Scores) -> Scores:
        return self._mdp.sign * (self._reach - np.asarray(scores, float))

    def _rounding(self) -> float:
        return _SINGLE_ROUNDING * abs(self._reach) if is_single(self._box) else _ROUNDING


def tie_watch(mdp: MDP, box: BlackBox, reach: float | None) -> TieWatch | None:
    """None unless there is both a threshold and a classifier to hold it against."""
    classifier = classifier_of(mdp.decision)
    if reach is None or classifier is None:
        return None
    return TieWatch(mdp, box, reach, classifier)
