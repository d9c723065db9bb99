"""Find out which actions a decision model rewards, with nothing but query access."""

from agency.blackbox import BlackBox
from agency.evaluate import advise, compare, incentives, steps
from agency.mdp import MDP
from agency.policies.baselines import Greedy, Random
from agency.policies.beam import Beam
from agency.policies.exact import Exact
from agency.policies.gradient import Gradient
from agency.policies.lime import Lime
from agency.policies.mcts import MCTS
from agency.table import Action, from_table
