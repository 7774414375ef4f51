"""How much each trait counts for a one-click outline."""

from __future__ import annotations

from pydantic import FiniteFloat

from .settings import Settings


class Ranking(Settings, frozen=True):
    """``scripts/fit_click_ranking.py`` fits one to a model's weights, and puts it in its file.

    The defaults were fitted to the weights of release 0.2.0, and serve for files that have none.
    """

    flow_error: FiniteFloat = -1.2
    size: FiniteFloat = 1.0
    size_squared: FiniteFloat = -2.0
    cut: FiniteFloat = -0.2
    click_depth: FiniteFloat = 3.4
    click_offset: FiniteFloat = -1.4
    thickness: FiniteFloat = -0.9
    neighbours: FiniteFloat = 2.6
    support: FiniteFloat = 2.2
    repeats: FiniteFloat = 2.9


USUAL_RANKING = Ranking()
