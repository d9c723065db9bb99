"""What an audit measured: its tables, and the facts about the call that made them."""

import math
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from agency._util.wording import counted
from agency.auditing.formatting import rounded


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Results:
    """The tables of an audit. `Report` explains them, and adds the ways to show them."""

    budget: float
    reach: float | None
    maximize: bool
    plans: pd.DataFrame
    gains: pd.DataFrame
    actions: pd.DataFrame
    verdicts: pd.DataFrame = field(default_factory=pd.DataFrame)
    groups: pd.DataFrame = field(default_factory=pd.DataFrame)
    advice: pd.DataFrame = field(default_factory=pd.DataFrame)
    checks: pd.DataFrame = field(default_factory=pd.DataFrame)
    without: pd.DataFrame = field(default_factory=pd.DataFrame)
    amounts: pd.DataFrame = field(default_factory=pd.DataFrame)
    examples: pd.DataFrame = field(default_factory=pd.DataFrame)
    about: dict[str, Any] = field(default_factory=dict)  # for the findings and the page

    @property
    def spent(self) -> str:
        """The budget in words, such as "6 hours"."""
        return counted(rounded(self.budget), self.about["cost_unit"].strip())

    @property
    def budgeted(self) -> str:
        """The limit on spending in words, such as "within a budget of 6 hours"."""
        return "at any cost" if self.budget == math.inf else f"within a budget of {self.spent}"
