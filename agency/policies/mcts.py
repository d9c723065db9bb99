"""Monte Carlo search over the graph of states, for Eq. 3 with a limited number of queries.

It is trial-based search with one agent (Keller and Helmert, 2013), and each wave runs many
trials for every person at once:

    select    one of the best trials so far or, under chance, a draw from the best policy;
    roll out  to the horizon, keeping part of that plan and filling in runs of one action;
    score     the rows that are new, in one call to the model;
    back up   the maximum over actions and the expectation over chance.

Under chance the graph starts with greedy's branches, so MCTS does no worse where they fit.
Without chance, the backed-up value is simply the best trial's, so the graph is backed up only
once, at the end. Such a search also ends early when it only repeats itself, and a short beam
search then uses any budget that the best plan left unspent. A person whose reachable rows all
fit in the allowance is solved exactly.
"""

from dataclasses import dataclass

import numpy as np

from agency._checks import check_count
from agency._engine.graph import NONE
from agency._engine.groups import Limits
from agency._engine.problem import STOP, Choose, Problem
from agency._keys import Array, first_of_each, mix, rank_within, uniform
from agency.policies._explored import Explored
from agency.policies._small import prove_if_small
from agency.policies._trials import (
    Trials,
    main_action,
    most_steps,
    opposites,
    or_first_allowed,
    play,
    vary,
)
from agency.policies._warm_start import keep_greedy_branches
from agency.policies.beam import sweep
from agency.policies.exact import UNKNOWN, solve
from agency.policy import Policy

_WAVES = 30  # at most this many calls to the model, plus the trims
_TRIMS = 3  # last waves, which only try to drop steps from the best plan
_LAST_STEPS = 10  # how much unspent budget the closing beam search looks into
_ELITE = 4  # trials kept for each person, besides the best of each cost and each main action
_PATIENCE = 8  # waves without a better plan before a search that repeats itself is ended
_GREEDY_ROWS = 100  # under chance, greedy's branches get this many rows, or a quarter of all
_NOVEL = 0.25  # a search repeats itself if fewer than this share of its trials are new


@dataclass(frozen=True)
class MCTS(Policy):
    """Scores at most `queries` distinct rows for one person's whole plan.

    >>> import agency as ag
    >>> from agency.studies import toys
    >>> advice = ag.advise(toys.line(), toys.LINE_START, budget=4, policy=MCTS(queries=50))
    >>> advice["action"][0], bool(advice["proven"][0])
    ('right', True)
    """

    queries: int = 1000

    def __post_init__(self) -> None:
        check_count("queries", self.queries)

    def _rows_to_solve(self) -> int:
        """A person who can reach at most this many rows is solved exactly."""
        return self.queries

    def limits(self) -> Limits:
        people = int(np.clip(500_000 // self.queries, 1, 500))
        return Limits(people, 600, max(600, self.queries / 100))

    def plan(self, problem: Problem) -> Choose:
        search = _Search(problem, self.queries, self._rows_to_solve())
        for wave in range(_WAVES):
            search.wave(wave)
        for wave in range(_WAVES, _WAVES + _TRIMS):
            search.trim(wave)
        return search.policy()


@dataclass(frozen=True)
class Default(MCTS):
    """What `policy=None` means: exact up to 20,000 rows a person, and MCTS beyond."""

    queries: int = 2000

    def _rows_to_solve(self) -> int:
        return 20_000


class _Search:
    def __init__(self, problem: Problem, queries: int, rows_to_solve: int) -> None:
        self.problem, self.queries, self.rows_to_solve = problem, queries, rows_to_solve
        self.has_chance = problem.mdp.outcomes > 1
        self.explored = Explored(problem)
        self.guide: Choose | None = None
        self.horizon = problem.budget.copy()  # shrinks to the cheapest plan past the threshold
        self.best = np.full(len(self.horizon), -np.inf)
        self.idle_waves = np.zeros(len(self.horizon))
        self.converged = np.zeros(len(self.horizon), bool)
        self.opposite = opposites(problem)
        prove_if_small(problem, problem.people, self.horizon, rows_to_solve)
        person = np.flatnonzero(~problem.proven)
        problem.queries.charge(person, problem.graph.row_keys(problem.roots[person]))
        nothing = np.full((len(person), most_steps(problem)), NONE)
        idle = play(problem, person, problem.seeds[person], nothing, self.horizon[person])
        self.elite = idle.take(person[:0])
        self.admit(idle, queries)
        if self.has_chance:
            rows = min(max(_GREEDY_ROWS, queries // 4), 9 * queries // 10)
            keep_greedy_branches(problem, self.explored, person, rows)

    def draws(self, wave: int, count: int, limit: int | Array) -> tuple[Array, Array]:
        """`count` random keys for each person who is still searching."""
        problem = self.problem
        person = np.flatnonzero(~problem.proven & (problem.queries.counts < limit))
        person = np.repeat(person[np.isin(person, self.elite.person)], count)
        return person, mix(problem.seeds[person], wave, rank_within(person))

    def wave(self, wave: int) -> None:
        problem, count = self.problem, max(8, self.queries // 16)
        limit = self.queries - min(self.queries // 25, 2 * most_steps(problem))  # rest is for trims
        person, keys = self.draws(wave, count, np.where(self.converged, 0, limit))
        if not len(person):
            return
        first = np.searchsorted(self.elite.person, person)
        size = np.bincount(self.elite.person)[person]
        rank, other = uniform(mix(keys, 1), 2).T
        greed = 1.5 + 3 * (wave / _WAVES) ** 2  # later waves favour the very best
        parent = self.elite.take(first + (rank**greed * size).astype(int))
        donor = self.elite.plan[first + (other**2 * size).astype(int)]
        # Once a plan is past the threshold, only cheaper ones are of interest.
        budget = self.horizon[person] - 2000 * (self.horizon < problem.budget)[person]
        if self.has_chance:
            parent = self.follow_policy(wave, parent, keys)
        fill = not problem.mdp.can_stop
        wishes = vary(
            parent.plan, donor, keys, self.opposite[person], problem.graph.costs, budget, fill
        )
        if self.has_chance:  # a second run with other luck tells a good plan from a lucky one
            twice, luck = np.tile(np.arange(len(person)), 2), np.append(parent.luck, mix(keys, 3))
            trials = parent.join(play(problem, person[twice], luck, wishes[twice], budget[twice]))
            trials = trials.take(np.argsort(trials.person, kind="stable"))
        else:
            trials = play(problem, person, parent.luck, wishes, budget)
        asked = problem.queries.counts.copy()
        self.admit(trials, min(limit, (wave + 2) * limit // (_WAVES - 6)))
        self.idle_waves += 1
        if not self.has_chance:
            repeats = problem.queries.counts - asked < _NOVEL * count
            self.converged |= repeats & (self.idle_waves > _PATIENCE)

    def follow_policy(self, wave: int, parent: Trials, keys: Array) -> Trials:
        """Replay most parents with new luck, under the best policy so far where it has one."""
        if wave % 3 == 2:
            self.guide = self.explored.policy(cautious=False)
        redrawn = uniform(mix(keys, 2), 1)[:, 0] < 0.9
        old, kept = parent.take(np.flatnonzero(redrawn)), parent.take(np.flatnonzero(~redrawn))
        new = play(
            self.problem, old.person, keys[redrawn], old.plan, self.horizon[old.person], self.guide
        )
        both = kept.join(new)
        return both.take(np.argsort(both.person, kind="stable"))

    def trim(self, wave: int) -> None:
        """Flat regions let useless steps ride along; try the best plan without some of them."""
        problem = self.problem
        person, keys = self.draws(wave, 32, self.queries)
        if not len(person):
            return
        best = self.elite.take(np.searchsorted(self.elite.person, person))
        draws = np.where(best.plan == NONE, 2, uniform(keys, best.plan.shape[1]))
        share = np.maximum(draws.min(axis=1), uniform(mix(keys), 1)[:, 0] ** 3)
        wishes = np.where(draws <= share[:, None], NONE, best.plan)
        if self.has_chance:  # here the last waves go to outcomes that the policy has not covered
            guide = self.explored.policy(cautious=False)
            trials = play(problem, person, keys, best.plan, self.horizon[person], guide)
        else:
            trials = play(problem, person, best.luck, wishes, self.horizon[person])
        spare = (self.queries - problem.queries.counts) // (_WAVES + _TRIMS - wave)
        self.admit(trials, (problem.queries.counts + spare)[person])

    def admit(self, trials: Trials, limit: int | Array) -> None:
        """Score the trials, in order, while their person is within `limit` rows; keep the best."""
        problem = self.problem
        # Under chance a person may have to stop anywhere on the way, so those rows count too.
        states = (
            np.column_stack([trials.path, trials.end])
            if self.has_chance and problem.mdp.can_stop
            else trials.end[:, None]
        )
        trial, step = np.nonzero(states != NONE)
        limit = np.broadcast_to(limit, len(states))[trial]
        problem.ask_within(trials.person[trial], states[trial, step], limit)
        trials = trials.take(np.flatnonzero(problem.has_asked(trials.person, trials.end)))
        if self.has_chance:
            self.keep(trials)
        self.rank(trials)

    def keep(self, trials: Trials) -> None:
        visited = trials.path != NONE
        self.explored.keep(trials.person[np.nonzero(visited)[0]], trials.path[visited])

    def rank(self, trials: Trials) -> None:
        """Merge trials into the elite: best, then cheapest, then newest, to drift on flats."""
        problem, pool = self.problem, trials.join(self.elite)
        utility = problem.utility(pool.end)
        past = problem.is_past(utility)
        before = self.horizon.copy()
        if problem.mdp.can_stop and not self.has_chance:
            np.minimum.at(self.horizon, pool.person[past], pool.cost[past])
        order = np.lexsort((pool.cost, np.where(past, -np.inf, -utility), pool.person))
        order = order[pool.cost[order] <= self.horizon[pool.person[order]]]
        person = pool.person[order]

        def best_of_each(niche: Array) -> Array:
            return first_of_each(mix(mix(person), niche))[1]

        kept, distinct = np.zeros(len(order), bool), best_of_each(utility[order].view(np.uint64))
        kept[distinct[rank_within(person[distinct]) < _ELITE]] = True
        # Cheap plans leave room to add to, and plans built on other actions climb other hills.
        kept[best_of_each(10 * pool.cost[order] // (problem.budget[person] + 1))] = True
        kept[best_of_each(main_action(pool.plan[order]))] = True
        self.elite = pool.take(order[kept])
        best = np.full(len(self.best), -np.inf)
        np.maximum.at(best, person, utility[order])
        self.idle_waves[best != self.best], self.best = 0, best
        closer = np.flatnonzero(self.horizon < before)
        prove_if_small(problem, closer, self.horizon, self.rows_to_solve)

    def policy(self) -> Choose:
        problem, solved = self.problem, np.flatnonzero(self.problem.proven)
        exact, _ = solve(problem, problem.roots[solved], self.horizon[solved])
        best = self.elite.take(np.flatnonzero(rank_within(self.elite.person) == 0))
        self.keep(best)
        if not self.has_chance:  # random runs rarely find a chain of prerequisites; a beam does
            best = best.take(np.flatnonzero(~problem.proven[best.person]))
            unspent = np.minimum(
                self.horizon[best.person] - best.cost, _LAST_STEPS * problem.graph.costs.min()
            )
            sweep(problem, self.explored, (best.person, best.end, unspent), 8, self.queries)
        searched = self.explored.policy(cautious=True)
        fallback = np.full((len(problem.people), best.plan.shape[1] + 1), NONE)
        fallback[best.person, :-1] = best.plan

        def choose(person: Array, state: Array, left: Array) -> Array:
            spent = problem.budget[person] - left
            action = np.where(
                problem.proven[person],
                exact(state, self.horizon[person] - spent),
                searched(person, state, left),
            )
            if len(lost := np.flatnonzero(action == UNKNOWN)):  # chance led outside the search
                wish = fallback[person[lost], spent[lost] // problem.graph.costs.min()]
                action[lost] = (
                    STOP
                    if problem.mdp.can_stop
                    else or_first_allowed(problem, state[lost], left[lost], wish)
                )
            return action

        return choose
