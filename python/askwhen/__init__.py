"""Active learning for prediction and decision problems: queries a label only if its value justifies its cost."""

from . import problems
from ._cascade import cascade
from ._client import Client, connect
from ._compare import Comparison, compare
from ._core import InputError, Step
from ._core import version as __version__
from ._decisions import Decisions
from ._learner import Learner, open
from ._picks import Picks
from .problems import regret, spo_plus

__all__ = [
    "Client",
    "Comparison",
    "Decisions",
    "InputError",
    "Learner",
    "Picks",
    "Step",
    "__version__",
    "cascade",
    "compare",
    "connect",
    "open",
    "problems",
    "regret",
    "spo_plus",
]
