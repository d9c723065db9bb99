"""A problem instance, which an environment hands to an experiment."""

from typing import NamedTuple

import pandas as pd

import agency as ag


class Instance(NamedTuple):
    """A model as an MDP, the people to advise, and its AUC on held-out rows if it was fitted."""

    mdp: ag.MDP
    people: pd.DataFrame
    auc: float
