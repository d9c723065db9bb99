"""LIME with nearer samples, to see how much of its loss comes from looking too far away.

The package draws each number a whole standard deviation away, and each category anew.
"""

from dataclasses import dataclass

import numpy as np

import agency as ag
from agency._util.keys import Array
from agency.engine.problem import Problem
from agency.policies.lime_weights import Explanations, _Draw

_SPREAD, _KEPT = 0.5, 0.8  # of a standard deviation; the chance that a category stays as it is


class _NearExplanations(Explanations):
    def _draw(self, point: Array) -> _Draw:
        """All of these samples are near, so they get equal weights."""
        samples, own = super()._draw(point).samples, point[:, None]
        stays = np.random.default_rng(self._seed).random(samples.shape) < _KEPT
        levels = np.where(stays, own, samples)
        samples = np.where(self._ordered[:, None], own + _SPREAD * (samples - own), levels)
        return _Draw(samples, np.ones(self._samples), (samples == own)[~self._ordered])


@dataclass(frozen=True)
class NearLime(ag.Lime):
    def _explanations(self, problem: Problem) -> Explanations:
        if self not in (memo := problem.graph.memo):
            memo[self] = _NearExplanations(
                problem.graph, self.samples, None, True, None, problem.seed
            )
        return memo[self]
