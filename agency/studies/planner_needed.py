"""When is a planner needed? The worlds, the rivals and the sums of notebook 14."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

import agency as ag
from agency.studies import cards, credit, household, spread, toys
from agency.studies._simpler_rules import BestPoint, ReadOnce
from agency.studies.advice_map import Fit
from agency.studies.credit import fitting
from agency.table._rules import declared_actions

_AMOUNTS = {"amount", "months", "hours", "capital gain"}  # the columns that can move by any amount


def other_worlds(count: int, people: int, seed: int) -> Iterator[tuple[tuple[str, str, int], Fit]]:
    """`count` fits of each world that is not on the map, by (world, model, fit)."""
    stand_ins, holders = fitting.variants(count, seed), cards.fits(count, seed)
    for fit, parameters, held in zip(spread.seeds(seed, count), stand_ins, holders, strict=True):
        scorer, files = partial(credit.score, parameters=parameters), credit.people(1000, fit)
        odds = cards.learn(cards.transitions(held.train))
        homes = household.population(-(-people // 2), seed=fit + 1)
        worlds = {
            ("simple credit", "stand-in"): (credit.mdp(files, scorer), files.head(people)),
            ("combinations", "random rules"): toys.boxes(people, fit),
            ("household", "stand-in"): (household.mdp(scorer), homes),
            ("cardholders", "boosted trees"): (
                cards.mdp(held.risk, odds, held.train),
                held.risky.head(people),
            ),
        }
        for names, (mdp, advised) in worlds.items():
            yield (*names, fit), Fit(mdp, advised, auc=np.nan)


def in_pieces(fitted: Fit, pieces: int) -> Fit:
    """The same model and people. Each step in an amount is cut into pieces that share its cost."""
    mdp, actions = fitted.mdp, list(declared_actions(fitted.mdp).values())
    for place, action in enumerate(actions):
        if action.add.keys() & _AMOUNTS:
            add = {column: step / pieces for column, step in action.add.items()}
            actions[place] = replace(action, add=add, cost=action.cost / pieces)
    assert mdp.people is not None
    table = mdp.people.astype(dict.fromkeys(_AMOUNTS & set(mdp.people), float))
    options: dict[str, Any] = {"bounds": mdp.bounds, "maximize": mdp.maximize}
    return fitted._replace(mdp=ag.from_table(table, mdp.decision, actions=actions, **options))


def simpler_rules() -> dict[str, Any]:
    """Policies that leave out a part of `Curves`. They are for people who may stop."""
    return {
        "curves, read once": ReadOnce(),
        "curves, highest point": BestPoint(),
        "curves, steepest point": BestPoint(by_cost=True),
        "greedy, by cost": BestPoint(by_cost=True, ahead=1),
    }


def three_losses(shares: pd.DataFrame) -> pd.DataFrame:
    """LIME's loss in three parts that add up to it, from a column of shares for each advice."""
    unsearched = shares[["greedy", "curves"]].max(axis=1)
    return pd.DataFrame(
        {
            "misjudging a step": shares["greedy"] - shares["LIME"],
            "too short a step": unsearched - shares["greedy"],
            "only a search finds": 1 - unsearched,
        }
    )
