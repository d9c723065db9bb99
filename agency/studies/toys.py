"""The two small environments of Figures 1 and 2, and one that rewards combinations of actions.

The poster gives captions and not formulas, so the first two are built to match the captions.
"""

from itertools import product
from typing import Any

import numpy as np
import pandas as pd

import agency as ag

LINE_START = pd.DataFrame({"x": [0.0]})
GRID_START = pd.DataFrame({"x": [0.0], "y": [0.0]})
GRID_SIZE = 6


def two_hills(rows: pd.DataFrame) -> Any:
    """A low hill two steps to the left, and a high one four steps to the right."""
    return 5 * np.exp(-0.5 * ((rows["x"] + 2) / 1.2) ** 2) + 9 * np.exp(-0.5 * (rows["x"] - 4) ** 2)


def slope_and_cliff(rows: pd.DataFrame) -> Any:
    """Rises in both directions: x pays at once but less and less, y pays late but more."""
    return 4 * (1 - np.exp(-rows["x"] / 3)) + 6 / (1 + np.exp(-1.8 * (rows["y"] - 3.7)))


def line() -> ag.MDP:
    """Build the MDP of Figure 1, in which the nearer of two hills is the lower one.

    Returns
    -------
    MDP
        The actions "left" and "right" move `x` by 1, between -4 and 4. Start from `LINE_START`.

    Examples
    --------
    >>> from agency.studies import toys
    >>> list(toys.line().actions)
    ['left', 'right']
    """
    return ag.from_table(
        pd.DataFrame({"x": np.arange(-4.0, 5)}),
        two_hills,
        actions=[ag.Action("left", add={"x": -1}), ag.Action("right", add={"x": 1})],
        bounds={"x": (-4, 4)},
    )


def grid() -> ag.MDP:
    """Build the MDP of Figure 2, in which `x` pays at once and `y` pays later, but more.

    Returns
    -------
    MDP
        The actions move `x` or `y` by 1, between 0 and 6. Start from `GRID_START`.

    Examples
    --------
    >>> from agency.studies import toys
    >>> list(toys.grid().actions)
    ['right', 'up', 'left', 'down']
    """
    side = np.arange(GRID_SIZE + 1.0)
    moves = {"right": {"x": 1}, "up": {"y": 1}, "left": {"x": -1}, "down": {"y": -1}}
    return ag.from_table(
        pd.MultiIndex.from_product([side, side], names=["x", "y"]).to_frame(index=False),
        slope_and_cliff,
        actions=[ag.Action(name, add=move) for name, move in moves.items()],
        bounds={"x": (0, GRID_SIZE), "y": (0, GRID_SIZE)},
    )


def boxes(people: int = 100, seed: int = 0) -> tuple[ag.MDP, pd.DataFrame]:
    """Build an MDP whose score is a sum of 20 random rules over six columns.

    A rule pays only if three columns are all on the right side of their thresholds.

    Parameters
    ----------
    people : int, default 100
        How many people to generate.
    seed : int, default 0
        Seeds the rules and the people.

    Returns
    -------
    mdp : MDP
        An action raises or lowers one of the columns `a` to `f` by 1, between 0 and 11.
    people : DataFrame
        The people, whose values are uniformly random.
    """
    rng = np.random.default_rng(seed)
    # These three arrays have the shape (rules, conditions).
    columns = np.array([rng.choice(6, 3, replace=False) for _ in range(20)])
    thresholds = rng.integers(2, 10, (20, 3))
    sides = rng.choice([-1, 1], (20, 3))
    worth = rng.normal(size=20)
    table = pd.DataFrame(rng.integers(0, 12, (max(people, 500), 6)), columns=list("abcdef"))

    def decision(rows: pd.DataFrame) -> Any:
        holds = sides * (rows.to_numpy()[:, columns] - thresholds) > 0  # (rows, rules, conditions)
        return (holds.all(axis=2) * worth).sum(axis=1)

    bounds = dict.fromkeys(table, (0, 11))
    mdp = ag.from_table(table, decision, actions=_both_ways(table), bounds=bounds)
    return mdp, table.head(people)


def _both_ways(table: pd.DataFrame) -> list[ag.Action]:
    moves = product(table, (1, -1))
    return [ag.Action(f"{name} {step:+}", add={name: step}) for name, step in moves]
