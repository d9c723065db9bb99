"""Looks through Pipelines, searches, calibrators and ensembles, to the estimators inside them."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from agency.models.black_box import unboxed

_METHODS = "fit", "predict", "predict_proba"  # by which an estimator is known


class Part(NamedTuple):
    """An estimator, and the `steps` that rows pass through to reach it.

    A wrapper from outside scikit-learn may do anything to the rows, so it is a step of None.
    """

    model: Any
    steps: tuple[Any, ...]


def owner(model: Any) -> Any:
    """The object behind a `BlackBox`, or behind a method such as `decision_function`."""
    return getattr(unboxed(model), "__self__", unboxed(model))


def parts(model: Any, steps: tuple[Any, ...] = (), outer: tuple[int, ...] = ()) -> Iterator[Part]:
    """The model, and then every estimator inside it. `outer` guards against going in circles."""
    if id(model := owner(model)) in outer:
        return
    yield Part(model, steps)
    outer = (*outer, id(model))
    if hasattr(model, "named_steps"):
        for _, step in model.steps:
            yield from parts(step, steps, outer)
            steps += (step,) * hasattr(step, "transform")  # which "passthrough" has not
    elif not hasattr(model, "transform") or hasattr(model, "predict"):
        steps += (None,) * (not type(model).__module__.startswith("sklearn."))
        for inner in _held(model):
            yield from parts(inner, steps, outer)


def _held(model: Any) -> list[Any]:
    """Fitted copies, whose names end in an underscore, go before the templates of them."""
    values = getattr(model, "__dict__", {}).items()
    held = [(name, own) for name, v in values for own in (v if isinstance(v, list) else [v])]
    held = [(name, own) for name, own in held if any(hasattr(type(own), m) for m in _METHODS)]
    return [inner for name, inner in held if name.endswith("_")] or [inner for _, inner in held]
