"""Our own draws from the distribution that DMC-GB's palettes were measured to follow.

DMC-GB is the DMControl Generalization Benchmark. A palette colours the robot's body, the sky, and
the two kinds of square (A and B) of the floor.
"""

import numpy as np

COUNT = 100
SPREADS = {"easy": 0.1, "hard": 0.2}  # standard deviation of each channel
# The unchanged scene's RGB of the body, the sky and floor A, which are the means of the draws.
_STOCK = np.array([[0.7, 0.5, 0.3], [0.4, 0.6, 0.8], [0.1, 0.2, 0.3]])
_FLOOR_B_ABOVE_A = 0.1


def palettes(difficulty: str) -> np.ndarray:
    """Return a row for each palette: the RGB of body, sky, floor A and floor B."""
    random = np.random.default_rng([2000, list(SPREADS).index(difficulty)])
    colors = random.normal(_STOCK, SPREADS[difficulty], (COUNT, *_STOCK.shape)).clip(0, 1)
    floor_b = np.minimum(colors[:, 2] + _FLOOR_B_ABOVE_A, 1)
    return np.hstack([colors.reshape(COUNT, -1), floor_b])
