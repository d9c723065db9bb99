"""Checks the arguments that the public calls share, so that a mistake costs no queries."""

import math
from numbers import Real

import pandas as pd

from agency._util.checks import (
    check_budget,
    check_same_for_everyone,
    checked_table,
    is_number,
    shown,
)
from agency._util.row_independence import check_row_independence, effects
from agency.mdp import MDP, check_mdp
from agency.models.classifiers import classifier_of
from agency.policies.base import Policy, check_policy
from agency.policies.default import Default

_TRIED_TOGETHER = 100  # people whose states are given to an MDP's functions in one batch
_TRIED_ALONE = 2  # of those, how many are also given alone, to see that the answers agree
# A threshold on a probability may exceed 1 by a safety margin. From here on it is a mistake.
_IMPOSSIBLE_PROBABILITY = 2


def check_arguments(
    mdp: MDP,
    people: pd.DataFrame,
    policies: list[Policy | None],
    budgets: list[float],
    reach: float | None,
) -> None:
    """Raise an error for the first mistake. A policy of None stands for the default."""
    check_mdp(mdp)
    if reach is not None:
        _check_reach(mdp, reach)
    for policy in policies:
        check_policy(policy)
    for budget in budgets:
        if isinstance(budget, Real) and budget == math.inf:
            _check_infinite_budget(mdp, policies, reach)
        else:
            check_budget(budget)
    checked_table(people)
    # `from_table` has checked its own functions.
    if len(people) and not mdp.layout_of("transition", "allowed", "end"):
        states = mdp.states_of(people.head(_TRIED_TOGETHER))
        check_row_independence(mdp, states, effects(mdp, mdp.actions), _TRIED_ALONE)


def _check_reach(mdp: MDP, reach: float) -> None:
    check_same_for_everyone("reach", reach)
    if not is_number(reach):
        raise ValueError(f"reach must be a finite int or float, not {shown(reach)}.")
    classifier = classifier_of(mdp.decision)
    if classifier and classifier.gives_probability and abs(reach) >= _IMPOSSIBLE_PROBABILITY:
        raise ValueError(f"The score is a probability from 0 to 1, so reach cannot be {reach}.")


def _check_infinite_budget(mdp: MDP, policies: list[Policy | None], reach: float | None) -> None:
    if reach is None:
        raise ValueError("An infinite budget needs reach, since a score may rise without end.")
    if not mdp.can_stop:
        raise ValueError("An infinite budget needs people who may stop, but can_stop is False.")
    for policy in policies:
        if not (policy or Default()).tries_to_prove:
            raise ValueError(
                "An infinite budget needs the default policy or Exact. Others may not end."
            )
