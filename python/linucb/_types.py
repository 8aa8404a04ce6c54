"""Names for the annotations."""

from typing import Literal

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Label = int | str
Rule = Literal["mixture", "log_det", "worst_case"]
Ties = Literal["first", "random"]
