"""`Report`, which shows an audit's results in a terminal, in a notebook or as a file."""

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
    """The results of `audit`: its findings in sentences, and its tables.

    A report displays as a page in a notebook, and as text when printed. `findings` lists the main
    results, and `save` writes the page. Each table is a DataFrame, such as `report.groups`. A table
    that was not asked for is empty.

    The tables use these terms. A *gain* is a change in score in the wanted direction, and a
    person's *best plan* has the largest expected gain within the budget. Someone whose score is not
    strictly beyond the threshold `reach` is *denied*. They have *recourse* if some plan can get
    them approved. Their *recourse plan*, which the columns call `cheapest`, is the likeliest such
    plan and, among those, the cheapest. A *fallback* is what they do after a step has failed.

    Attributes
    ----------
    budget : float
        The most that each person could spend.
    reach : float or None
        The approval threshold, if there was one.
    maximize : bool
        Whether a higher score is better.
    plans : DataFrame
        A row for each person, with the index of `people`.

        - `before`, `after`, `gain`: the score now, and the best plan's expected score and gain.
        - `plan`, `cost`: the best plan's steps and their cost, if every step succeeds.
        - `proven`: whether it is proven that no plan gains more.
        - `fallback`: the actions that the best plan takes only after a failure.
        - `group`: with `by`, the name of the person's group.
        - `works under <name>`: for each of `models`, whether the plan still gains under it or, with
          `reach`, whether the recourse plan still gets the person approved. It is missing if they
          have no plan.

        With `reach` it also has these columns.

        - `verdict`: one of the four that `verdicts` counts.
        - `cheapest plan`, `cheapest cost`: the recourse plan and its cost, if every step succeeds.
        - `expected cost`: its mean cost, counting failed steps and what follows them.
        - `probability`: the probability of approval.
        - `cheapest proven`: whether it is proven that there is no better recourse.
        - `cheapest fallback`: the actions that the recourse plan takes only after a failure.
        - `verdict without`: with `without`, the verdict if nobody may take the gaming actions.
        - `past under <name>`: for each of `models`, whether it approves the person as they are. It
          is missing for denied people who have no recourse.
    gains : DataFrame
        A row for each of up to ten budgets. It is empty if the budget is infinite.

        - `gain`: the mean gain of the best plans.
        - `can gain`: the proportion of people who can gain anything.
        - `proven`: the proportion whose plan is proven to be the best.
    actions : DataFrame
        A row for each action, the most used first.

        - `first`, `in plan`, `in fallback`: the proportions of best plans that start with it, that
          use it, and that use it only after a failure.
        - `uses`: the mean number of times that a best plan takes it, if every step succeeds.
        - `helps alone`: the proportion of people who gain from it as a single step.
        - `hurts`: the proportion whose expected score its next step makes worse. For an action with
          an amount, the next step is one unit.
        - `worst drop`: the most that such a step can lose for anyone whom it hurts.
        - `never`: whether it is in no plan or fallback, and helps nobody alone. It is false for an
          action that nobody may take, since that action was not tested.
        - `allowed`: the proportion of people who may take it now, and can afford it.
        - `first in cheapest plan`, `in cheapest plan`, `in cheapest fallback`: with `reach`, the
          first three proportions again, for the recourse plans.
    verdicts : DataFrame
        With `reach`, the number of `people` who have each verdict, and their `share` of everyone,
        whose 95% interval is in `share low` and `share high`.

        - `already past`: approved as they are.
        - `can get past`: denied, but with recourse whose probability is above zero.
        - `no way, proven`: *locked out*. It is proven that they have no recourse within the budget.
        - `none found, unproven`: *undecided*. No recourse was found, but some may exist.
    groups : DataFrame
        With `by`, a row for each group. The reference group comes first.

        - `people`, `before`: the group's size, and its mean score now.
        - `gain`: the mean gain of its best plans, unless the budget is infinite.
        - `too small`: whether it has fewer than 30 people or, with `reach`, 30 denied people. The
          findings do not judge such a group.

        With `reach` it also has these columns.

        - `already past`: the proportion of the group who are approved as they are.
        - `not past yet`: the number who are denied.
        - `can get past`, `locked out`, `undecided`: the proportions of the denied who have
          recourse, who provably have none, and who are undecided.
        - `locked out at most`: the sum of `locked out` and `undecided`.
        - `approved`: the denied people's mean probability of approval.
        - `cheapest cost`, `expected cost`, `probability`: the means among those with recourse.
        - `cost per approval`: `expected cost` divided by `probability`. The findings compare groups
          by this cost, since people with poor odds give up early and spend little.

        Each measure has a gap, such as `gain gap`, which is the group's value minus the reference
        group's. It also has a ratio, such as `gain ratio`, which is the one divided by the other.
        `locked out` has neither while anyone in either group is undecided.
    advice : DataFrame
        A row for each simpler kind of advice: `greedy`, `LIME` and `curves`. It is empty if the
        budget is infinite.

        - `people`: how many people were advised.
        - `loss`: how much less the advice gains than the best plan, on average, in units of score.
        - `share of gain`: the fraction of the best plans' total gain that it keeps.
        - `worse off`: the proportion of people who end with a worse score than they began with.
    checks : DataFrame
        A row for each check. Its columns are the number of `plans` for which the check holds, the
        number `of` plans that it applies to, and their `share`. The checks are on the recourse
        plans, or on the best plans if there is no `reach`, and suppose that every step succeeds.

        - `leaves the range of the data`: the plan ends at a value beyond any in the MDP's table.
        - `still works under <name>`: the plan still works under that one of `models`.
        - `already past under <name>`: with `reach`, that model approves the person as they are.
          These people are left out of `still works`.
        - `newly refused under <name>`: with `reach`, the audited model approves the person as they
          are, and that model denies them.
    without : DataFrame
        With `without`, two rows for everyone and for each group: `with` and `without` the gaming
        actions. The columns are those of `groups`, apart from the gaps and ratios.
    amounts : DataFrame
        With `reach`, a row for each action and group, on how much of the action recourse needs.

        - `unit`: the action's own unit, or "times" for an action that has no amount.
        - `ways`: the number of recourse plans that use the action.
        - `median`, `lower quartile`, `upper quartile`, `most`: how much of it those plans take.
    examples : DataFrame
        Up to five recourse plans, or best plans if there is no `reach`, from the cheapest to the
        most expensive. Each has its `cost`, and the `plan` as a sentence. The index is the person's
        label.

    See Also
    --------
    audit : Make a report.

    Notes
    -----
    Columns such as `gain low` and `gain high` are the ends of a 95% confidence interval, which
    treats the people as a random sample. It is Student's for a mean, Wilson's for a proportion of
    people, and the delta method's for `cost per approval` and `share of gain`. The interval of a
    gap or a ratio is built from the two groups' own, by the method of variance estimates recovery.

    Examples
    --------
    >>> import pandas as pd
    >>> import agency as ag
    >>> from agency.studies import toys
    >>> people = pd.DataFrame({"x": [-4.0, 0, 1]})
    >>> report = ag.audit(toys.line(), people, budget=4, reach=6, lime_people=0)
    >>> report.verdicts["people"].tolist()
    [0, 2, 1, 0]
    """

    @property
    def findings(self) -> list[str]:
        """The main results in plain sentences, with which the report opens.

        Returns
        -------
        list of str
            At most seven paragraphs, in this order. One that has nothing to say is left out.

            1. What was audited: the model, people, budget and threshold, and how many are denied.
               If a classifier's own `predict` disagrees with `reach`, it says for how many.
            2. How many of the denied have recourse or are locked out, how likely their plans are to
               succeed, and what they spend. Without `reach`, it gives the mean gain.
            3. The model's incentive, which is the most common first action of the best plans, and
               what changes without the gaming actions.
            4. The actions whose next step makes some people's scores worse, with the worst drop.
            5. Each clear gap between a group and the reference group. A lower cost is left out if
               that group is also less likely to be approved.
            6. How often a plan still works under the second models, as a mean over people.
            7. How much of the gain greedy advice and what-if curves keep. If every best plan is
               proven, it says which is enough to keep 95%.

        Notes
        -----
        Probabilities and costs count failed steps and fallbacks. Only the finding on second models
        supposes that every step succeeds, and tries no fallback.
        """
        return findings_of(self)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the report as one HTML file, which needs no other file and no network.

        Parameters
        ----------
        path : str or path-like
            Where to write, such as "audit.html". An existing file is replaced.

        Notes
        -----
        The page has no index labels and no list of people. The table `plans` has those.
        """
        Path(path).expanduser().write_text(self._page(whole=True), encoding="utf-8")

    def __repr__(self) -> str:
        parts = list(self.findings)
        for name, table in vars(self).items():
            if name == "plans" or not isinstance(table, pd.DataFrame) or not len(table):
                continue
            heading = f"{name} (locked out {self.budgeted})" if "locked out" in table else name
            parts.append(f"{heading}\n{readable(table).to_string()}")
        return "\n\n".join(parts)

    def _repr_html_(self) -> str:
        return self._page(whole=False)

    def _page(self, whole: bool) -> str:
        """The HTML: a `whole` document, or else a fragment for a notebook."""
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
