"""Query access to a decision function, with a cache that can outlive the process."""

from agency.blackbox._box import BlackBox, Decision, QueryLimitError

__all__ = ["BlackBox", "Decision", "QueryLimitError"]
