"""Names for the annotations."""

from collections.abc import Iterable, Mapping
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]
Label = int | str
Arms = Iterable[Any]  # row numbers, labels or IDs; or in a batch, a list of them for each decision
Offset = ArrayLike | Mapping[Any, float]
Rule = Literal["mixture", "log_det", "worst_case"]
Ties = Literal["first", "random"]
Reward = Literal["normal", "bernoulli"]
Band = Literal["runs", "mean"] | None
