"""Names for the array types that the package passes around."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Flags = NDArray[np.bool_]
# Parent lists: the last axis holds node numbers in any order, padded at the end with -1.
Parents = NDArray[np.int16]
