"""Names for the annotations."""

from typing import Literal

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]
Label = int | str
Rule = Literal["mixture", "log_det", "worst_case"]
Ties = Literal["first", "random"]
Reward = Literal["normal", "bernoulli"]
Band = Literal["runs", "mean"] | None
