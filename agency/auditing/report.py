"""How an audit's results show in a terminal, a notebook and a file."""

import math
import os
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from agency._util.wording import counted, in_words, odds_in_words
from agency._version import VERSION
from agency.auditing.findings import findings_of
from agency.auditing.formatting import readable, rounded, typical
from agency.auditing.groups import FEWEST_TO_JUDGE
from agency.auditing.results import Results

if TYPE_CHECKING:
    import jinja2


@cache
def _template() -> "jinja2.Template":
    import jinja2  # slow to import, and most programs never write a report

    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(
        counted=counted,
        in_words=in_words,
        odds_in_words=odds_in_words,
        readable=readable,
        rounded=lambda value: in_words(rounded(value)),
        typical=typical,
        fewest=FEWEST_TO_JUDGE,
        inf=math.inf,
        most_listed=50,  # of the model's inputs
        version=VERSION,
    )
    return environment.get_template("report.html")


class Report(Results):
    """What `audit` found. docs/auditing.md lists the tables; one not asked for is empty."""

    @property
    def findings(self) -> list[str]:
        """The main results in plain sentences, as the report opens with them."""
        return findings_of(self)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write one HTML file that needs no other file and no network."""
        Path(path).expanduser().write_text(self._page(whole=True), encoding="utf-8")

    def __repr__(self) -> str:
        note = f" (locked out {self.budgeted})"
        tables = [
            f"{name}{note if 'locked out' in table else ''}\n{readable(table).to_string()}"
            for name, table in vars(self).items()
            if isinstance(table, pd.DataFrame) and len(table) and name != "plans"
        ]
        return "\n\n".join([*self.findings, *tables])

    def _repr_html_(self) -> str:
        return self._page(whole=False)

    def _page(self, whole: bool) -> str:
        from agency.auditing import pictures  # matplotlib is slow to import

        page = _template().render(
            vars(self) | self.about,
            whole=whole,
            findings=self.findings,
            draw=pictures,
            spent=self.spent,
            budgeted=self.budgeted,
        )
        return page.lstrip()
