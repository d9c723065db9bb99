"""Simple credit (Figure 3, left): an action moves one answer by one option."""

from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import beta, norm

import agency as ag
from agency._util.arrays import Array, Mask, States
from agency.studies.credit.questions import (
    BOUNDS,
    FOLLOW_UPS,
    NEVER,
    OPTIONS,
    answer,
    as_table,
    consistent,
)
from agency.studies.credit.scorer import score

# Each action's name, with the question that it changes and the direction.
_MOVES = {f"{name} {step:+}": (name, step) for name, step in product(OPTIONS, (-1, 1))}
_COLUMN = {name: position for position, name in enumerate(OPTIONS)}


def people(count: int = 1000, seed: int = 0) -> pd.DataFrame:
    """Generate synthetic credit files, as consistent answers to the questionnaire.

    Parameters
    ----------
    count : int, default 1000
        How many people to generate.
    seed : int, default 0
        Seeds the random draws.

    Returns
    -------
    DataFrame
        A column for each question in `OPTIONS`, which holds the position of the chosen option.

    See Also
    --------
    mdp : The actions that these people can take.

    Notes
    -----
    Three statistics follow the US figures for 2019: mean utilization (33.5%), late within the year
    (19.7%), and inquiries (49% none, 24% one). The rest is assumed. One latent variable, "strain",
    makes high utilization, late payments and derogatory marks go together.

    Examples
    --------
    >>> from agency.studies import credit
    >>> credit.people(3).shape
    (3, 14)
    """
    rng = np.random.default_rng(seed)
    size = 2 * count + 50  # spares, since inconsistent files are dropped
    strain = rng.normal(size=size)

    def strained_quantile() -> Array:
        """Draw a uniform number for each person, which is correlated with their strain."""
        return norm.cdf(0.7 * strain + np.sqrt(1 - 0.7**2) * rng.normal(size=size))

    history = 12 + rng.gamma(2.0, 80, size)
    cards = rng.poisson(3.5, size)
    utilization = np.where(cards > 0, 100 * beta.ppf(strained_quantile(), 0.55, 1.04), 0)
    has_loan = rng.random(size) < 0.8
    instalments = np.where(has_loan & (rng.random(size) < 0.6), rng.lognormal(9.2, 0.8, size), 0)
    applications = rng.choice([0, 1, 2, 4, 6], size, p=[0.49, 0.24, 0.13, 0.11, 0.03])
    lateness = strained_quantile()
    last_missed = np.where(
        lateness > 0.6, np.interp(lateness, [0.6, 1 - 0.197, 1], [72, 12, 0]), NEVER
    )
    facts = {
        "cards": cards,
        "first_card": history,
        "first_loan": np.where(has_loan, history * rng.uniform(0.5, 1, size), NEVER),
        "applications": applications,
        "last_opened": np.where(applications > 0, rng.uniform(0, 14, size), 12),
        "with_balance": rng.binomial(cards, 0.6) + (instalments > 0),
        "balance": np.ceil(utilization / 100 * cards * rng.lognormal(8.2, 0.6, size) + instalments),
        "last_missed": last_missed,
        "worst_missed": rng.choice([30, 60, 90, 120], size, p=[0.5, 0.2, 0.15, 0.15]),
        "past_due": np.where((last_missed >= 0) & (last_missed < 3), rng.choice(3, size), 0),
        "past_due_balance": rng.lognormal(5.7, 1, size),
        "utilization": utilization,
        "derogatory": (strained_quantile() > 0.88) & (last_missed != NEVER),
        "derogatory_age": rng.uniform(0, 96, size),
    }
    files = answer(facts)
    return files[consistent(files)].head(count).reset_index(drop=True)


def _moved(states: States, action: str) -> States:
    name, step = _MOVES[action]
    after = states.copy()
    after[:, _COLUMN[name]] += step
    if name == "last_missed":  # "never" comes after ">4y"
        after[:, _COLUMN[name]] %= len(OPTIONS[name])
    if name == "derogatory":  # a mark that appears is of the mildest kind
        after[:, _COLUMN["derogatory_age"]] = 2
    for follow_up, lead in FOLLOW_UPS.items():
        if lead == name:
            after[:, _COLUMN[follow_up]] *= after[:, _COLUMN[lead]] > 0
    return after


def _allowed(states: States, action: str) -> Mask:
    name, step = _MOVES[action]
    first, last = (1, 0) if name == "last_missed" else BOUNDS[name]
    allowed = states[:, _COLUMN[name]] != (last if step > 0 else first)
    if name in FOLLOW_UPS:
        allowed &= states[:, _COLUMN[FOLLOW_UPS[name]]] > 0
    after = _moved(states.astype(np.int8), action)
    return allowed & consistent(_by_question(after))


def _by_question(states: States) -> dict[str, Array]:
    return dict(zip(OPTIONS, states.T.copy(), strict=True))


def mdp(population: pd.DataFrame, scorer: Any = score) -> ag.MDP:
    """Build the MDP in which an action moves one answer to a neighbouring option.

    An action costs 1, and is allowed only if the answers stay consistent.

    Parameters
    ----------
    population : DataFrame
        Credit files, as from `people`. Explainers such as LIME use them as their background.
    scorer : callable or BlackBox, default `score`
        Scores a table of answers. By default it is the stand-in.

    Returns
    -------
    MDP
        Its actions have names such as "utilization -1". A higher score is better.

    Examples
    --------
    >>> from agency.studies import credit
    >>> len(credit.mdp(credit.people(3)).actions)
    28
    """
    return ag.MDP(
        actions=list(_MOVES),
        start=lambda files: files[list(OPTIONS)].to_numpy(float),
        allowed=_allowed,
        transition=_moved,
        observe=lambda states: as_table(_by_question(states)),
        decision=scorer,
        people=population,
        bounds=BOUNDS,
    )
