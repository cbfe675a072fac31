"""A read-only copy of a learner without its training rows, for pickled estimators."""

from __future__ import annotations

import tempfile
from pathlib import Path
from typing import Any, NoReturn

from . import _core
from ._learner import Learner
from ._task import get_callback_solver
from .problems import Problem


class Predictor(Learner):
    """Computes the decisions of the learner that was pickled. It has no labels, so it cannot be trained."""

    def _reject_training(self, *_args: Any, **_keywords: Any) -> NoReturn:
        raise _core.InputError(
            "an unpickled estimator has no training rows, so its learner only decides; "
            "call `fit`, or pickle the original `learner_` to keep its labels"
        )

    observe = answer = cancel = replay = pick = teach = configure = settle = save = _reject_training

    def __reduce__(self) -> tuple[Any, ...]:
        return PredictorPickler(self).__reduce__()


class PredictorPickler:
    """Pickles as a `Predictor` for `learner`."""

    def __init__(self, learner: Learner) -> None:
        self._learner = learner

    def __reduce__(self) -> tuple[Any, ...]:
        with tempfile.TemporaryDirectory() as directory:
            self._learner._save_predictor(Path(directory, "state"))
            return _load_predictor, (_core.version, self._learner._problem, Path(directory, "state").read_bytes())


def _load_predictor(version: str, problem: Problem | None, state_bytes: bytes) -> Predictor:
    # Another version may rebuild the model from the stored labels, and there are none.
    if version != _core.version:
        raise _core.InputError(
            f"the estimator was pickled by askwhen {version}, and this is {_core.version}; fit it again"
        )
    predictor = Predictor()
    predictor._problem = problem
    with tempfile.TemporaryDirectory() as directory:
        Path(directory, "state").write_bytes(state_bytes)
        predictor._open_state(Path(directory, "state"), get_callback_solver(problem), True)
    return predictor
