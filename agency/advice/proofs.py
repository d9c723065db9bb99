"""What a call's own results say of its proofs."""

import math
import warnings

import numpy as np
import pandas as pd

from agency.engine.exact.monotone import CURE, monotone_amounts, why_unused
from agency.engine.graph import LEAST_CHANCE
from agency.engine.handover import is_better_recourse
from agency.mdp import MDP


def upheld(mdp: MDP, answers: pd.DataFrame, rivals: pd.DataFrame) -> pd.DataFrame:
    """`answers`, of which none is `proven` if its person can afford a better way among `rivals`.

    Both are tables of results, whose index says whose each row is.
    """
    is_beaten = np.zeros(len(answers), bool)
    for _, own in rivals.groupby(rivals.groupby(level=0).cumcount().to_numpy()):
        own = own.reindex(answers.index)
        spare = answers["budget"].to_numpy() - own["cost" if mdp.outcomes == 1 else "budget"]
        is_same = own["budget"].to_numpy() == answers["budget"].to_numpy()
        is_affordable = is_same | (mdp.can_stop & (spare.to_numpy() >= 0))
        is_beaten |= is_affordable & is_better_recourse(own, answers) & answers["proven"].to_numpy()
    # Under chance a rival's odds may come from a sample, but any way in refutes a lock-out.
    is_refuted = is_beaten & ((mdp.outcomes == 1) | ~answers["reached"].to_numpy())
    if is_refuted.any() and monotone_amounts(mdp, reach=0):  # then no proof can be trusted
        raise ValueError(
            "monotone=True is not true of this model, since a plan that it rules out gets past "
            f"the threshold. {CURE}"
        )
    return answers.assign(proven=answers["proven"] & ~is_beaten)


def as_ways_in(mdp: MDP, best: pd.DataFrame, reach: float) -> pd.DataFrame:
    """Plans for the best score, as `rivals`. A mean score that is past shows only some chance."""
    chance = (mdp.sign * (best["after"] - reach) > 0) * (1 if mdp.outcomes == 1 else LEAST_CHANCE)
    return best.assign(probability=chance, **{"expected cost": best["cost"]})


def warn_if_undecided(mdp: MDP, table: pd.DataFrame) -> None:
    if count := ((table["budget"] == math.inf) & ~table["proven"]).sum():
        warnings.warn(
            f"The search with no budget left {count:,} of the answers undecided or unproven, "
            "because too many states can be reached. Give the columns that actions change some "
            f"bounds, or the actions some tries, or use larger steps. {why_unused(mdp)}".rstrip(),
            stacklevel=3,
        )
