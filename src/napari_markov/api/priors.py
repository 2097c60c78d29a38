"""The options by which `restore` and `sample` name a prior."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Any

import numpy as np

from napari_markov.core.options import Choice, Number, Numbers, Option
from napari_markov.gibbs.prior import POTENTIALS, Prior

AnyPrior = str | Prior | Callable[..., float]


@dataclass(frozen=True)
class _PriorChoice(Choice):
    def kind(self) -> str:
        return f"{super().kind()}, a function or a Prior"

    def accepts(self, value: Any) -> bool:
        return isinstance(value, Prior) or callable(value) or super().accepts(value)


@dataclass(frozen=True)
class _Seed(Option):
    metavar = "N"

    def _from_text(self, text: str) -> Any:
        return int(text)

    def kind(self) -> str:
        return "a whole number of at least 0, or a NumPy generator"

    def accepts(self, value: Any) -> bool:
        try:
            np.random.default_rng(value)
        except (TypeError, ValueError):
            return False
        return True


PriorName = Annotated[
    AnyPrior,
    _PriorChoice(
        "The cost of differences between neighbours. 'tv' (total variation) and 'huber' keep edges, 'quadratic' and "
        "'curvature' are smooth, 'truncated' is smooth between sharp edges, and 'potts' allows a few flat levels.",
        "prior",
        choices=POTENTIALS,
    ),
]
Neighbours = Annotated[
    int | None,
    Number("4 or 8 in a plane; 6, 18 or 26 in a volume.", "neighbours", advanced=True, unset="fewest", whole=True),
]
Delta = Annotated[
    float | None,
    Number("The difference at which 'huber' and 'truncated' stop being quadratic.", "delta", advanced=True),
]
States = Annotated[
    int | Sequence[float] | None,
    Numbers("The only values that a pixel can take; one number n stands for 0 to n - 1.", "states", advanced=True),
]
Rng = Annotated[int | np.random.Generator | None, _Seed("Seeds the chance. The same seed gives the same result.")]


def prior_of(prior: AnyPrior, **given: Any) -> Prior:
    """Options that were given overrule a Prior's own."""
    whole = prior if isinstance(prior, Prior) else Prior(prior)
    return replace(whole, **{name: value for name, value in given.items() if value is not None})


def key_from(rng: Any) -> int:
    return int(np.random.default_rng(rng).integers(2**63))
