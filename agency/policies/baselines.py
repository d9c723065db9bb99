"""Another import path for the two simplest policies."""

from agency.policies.greedy import Greedy
from agency.policies.random import Random

__all__ = ["Greedy", "Random"]
