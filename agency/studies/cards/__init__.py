"""Real credit card holders, with a default model and transitions learned from their records.

records       the data set, and the model that predicts default
odds          the probability of being late next month, given a payment
environment   the MDP, in which a cardholder chooses each month's payment
"""

from agency.studies.cards.environment import PAYMENTS, mdp, pay_the_most, roll_forward
from agency.studies.cards.odds import (
    Odds,
    action_models,
    at_once,
    blend,
    learn,
    log_loss,
    transitions,
)
from agency.studies.cards.records import MONTHS, DefaultModel, fit_models, load, window

__all__ = [
    "MONTHS",
    "PAYMENTS",
    "DefaultModel",
    "Odds",
    "action_models",
    "at_once",
    "blend",
    "fit_models",
    "learn",
    "load",
    "log_loss",
    "mdp",
    "pay_the_most",
    "roll_forward",
    "transitions",
    "window",
]
