"""A notebook's parameters: their ranges, and whether they still have their default values.

A reader edits the parameters' cell in place, so that cell cannot also be the record of the
defaults. Each notebook states them again in `paper.written_for`, and a test holds the two together.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from agency._util.checks import is_count, is_number


class ParameterError(ValueError):
    """A notebook's parameter is outside its range."""


def check_range(name: str, value: Any, low: float, high: float | None) -> None:
    """Check that a parameter is within its range.

    Parameters
    ----------
    name : str
        The parameter's name, for the message.
    value : object
        Its value.
    low, high : float
        The range, which includes both ends. If `low` is an int, the value must be a whole number.
        If `high` is None, there is no upper limit.

    Raises
    ------
    ParameterError
        If the value is outside the range, or is not a number.
    """
    if isinstance(low, int):
        kind = "whole number"
        meets_low = is_count(value, low)
    else:
        kind = "number"
        meets_low = is_number(value) and value >= low
    if meets_low and value <= (math.inf if high is None else high):
        return
    span = f"of at least {low:,}" if high is None else f"from {low:,} to {high:,}"
    raise ParameterError(f"{name} must be a {kind} {span}, not {value!r}.")


@dataclass
class Parameters:
    """The parameters of a running notebook.

    Attributes
    ----------
    notebook : mapping
        The notebook's `globals()`. It is read afresh each time, since a reader may rerun the
        parameters' cell alone.
    defaults : mapping
        The value of each parameter for which the notebook's text was written.
    """

    notebook: Mapping[str, Any] = field(default_factory=dict)
    defaults: Mapping[str, Any] = field(default_factory=dict)

    def changed(self) -> dict[str, Any]:
        """The parameters that now differ from their defaults, with their values."""
        return {
            name: self.notebook[name]
            for name, default in self.defaults.items()
            if self.notebook.get(name, default) != default
        }
