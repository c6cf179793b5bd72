"""The worst values of the geometry scores. Tables read them, so this file imports no library."""

import math

FAR = 1e5  # Median depths. Unknown depth counts as this far away, and no depth is more wrong than that.
WORST_LOG_ERROR = math.log(FAR)
WORST_ABS_REL = 10.0  # Of a pixel. Without a cap, one unknown pixel would outweigh all the others.
MAX_RIGIDITY_ERROR = 2.0  # Percent of the short side.
