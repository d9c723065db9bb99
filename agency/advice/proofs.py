"""Checks the answers that are marked `proven` against the other results of the same call.

A call may plan for one person several times: with other policies, other budgets or fewer actions.
If one of those runs finds better recourse than an answer that is proven optimal, the proof is
wrong. That can happen if the user has declared an amount monotone, and the model is not.
"""

import math
import warnings

import numpy as np
import pandas as pd

from agency._util.arrays import Mask
from agency.engine.exact.monotone import CURE, monotone_amounts, why_unused
from agency.engine.graph import LEAST_CHANCE
from agency.engine.handover import is_better_recourse
from agency.mdp import MDP


def withdraw_refuted_proofs(mdp: MDP, answers: pd.DataFrame, others: pd.DataFrame) -> pd.DataFrame:
    """`answers`, with `proven` false wherever `others` has better recourse that is affordable.

    Both are tables of results, whose index says whose each row is. Raises an error if the results
    contradict a declaration of `monotone`, since no proof can then be trusted.
    """
    is_proven = answers["proven"].to_numpy()
    is_beaten = np.zeros(len(answers), bool)
    # Compare with everyone's first row in `others`, then with everyone's second, and so on.
    row_within_person = others.groupby(level=0).cumcount().to_numpy()
    for _, one_row_each in others.groupby(row_within_person):
        other = one_row_each.reindex(answers.index)
        is_beaten |= (
            _is_affordable(mdp, other, answers) & is_better_recourse(other, answers) & is_proven
        )

    # With stochastic actions, a better probability may be only a sampling error. Even then, any
    # recourse at all refutes a proof that there is none.
    is_deterministic = mdp.outcomes == 1
    has_no_recourse = ~answers["reached"].to_numpy()
    is_surely_wrong = is_beaten & (is_deterministic | has_no_recourse)
    if is_surely_wrong.any() and monotone_amounts(mdp, reach=0):  # any threshold gives the same
        raise ValueError(
            "monotone=True is not true of this model, since a plan that it rules out crosses "
            f"the threshold. {CURE}"
        )
    return answers.assign(proven=answers["proven"] & ~is_beaten)


def _is_affordable(mdp: MDP, other: pd.DataFrame, answers: pd.DataFrame) -> Mask:
    """Row by row, whether the plan in `other` can be followed with the budget in `answers`."""
    budgets = answers["budget"].to_numpy()
    has_same_budget = other["budget"].to_numpy() == budgets
    # After a failure, a stochastic plan may spend up to the whole budget that it was made for.
    most_spent = other["cost"] if mdp.outcomes == 1 else other["budget"]
    left_over = (budgets - most_spent).to_numpy()
    return has_same_budget | (mdp.can_stop & (left_over >= 0))


def as_recourse_results(mdp: MDP, best: pd.DataFrame, reach: float) -> pd.DataFrame:
    """Recast plans for the best score as recourse plans, so that they can refute a proof.

    With stochastic actions, an expected score above the threshold shows only that approval has
    some probability. Such a plan gets the smallest positive one.
    """
    is_approved = mdp.sign * (best["after"] - reach) > 0
    least_probability = 1 if mdp.outcomes == 1 else LEAST_CHANCE
    probability = np.where(is_approved, least_probability, 0)
    return best.assign(probability=probability, **{"expected cost": best["cost"]})


def warn_if_undecided(mdp: MDP, table: pd.DataFrame) -> None:
    """Warn if an infinite budget, which asks for a definite answer, left any answer unproven."""
    is_undecided = (table["budget"] == math.inf) & ~table["proven"]
    count = is_undecided.sum()
    if not count:
        return
    message = (
        f"The search with no budget left {count:,} of the answers undecided or unproven, "
        "because too many states can be reached. Set bounds on the columns that actions change, "
        f"limit the actions' tries, or use larger steps. {why_unused(mdp)}"
    )
    warnings.warn(message.rstrip(), stacklevel=3)
