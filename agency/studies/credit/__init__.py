"""A stand-in for the score estimator that the paper queried, and the simple credit MDP on it.

The stand-in is fitted to FICO's published simulations. It is not a FICO score.

questions   the questionnaire, and which sets of answers are consistent
scorer      the stand-in score
fitting     fits the stand-in's parameters
simple      synthetic people, and the MDP in which an action changes one answer
service     uses a real scoring service in place of the stand-in
"""

from agency.studies.credit.questions import OPTIONS, consistent
from agency.studies.credit.scorer import score
from agency.studies.credit.service import scorer_at
from agency.studies.credit.simple import mdp, people

__all__ = ["OPTIONS", "consistent", "mdp", "people", "score", "scorer_at"]
