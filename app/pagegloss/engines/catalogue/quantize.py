"""Q4_0 with a searched scale: the same format and speed as `gguf.quantize` gives, but closer to the weights.

Q4_0 stores each run of 32 weights as one scale times whole levels from -8 to 7. The stock method always
puts the largest weight at level -8; here a few other places are tried, and the least error wins.
"""

import numpy as np
from numpy.typing import NDArray

_BLOCK = 32
_PEAK_LEVELS = (-7.0, -7.4, -7.7, -8.0, -8.3, -8.6)
_BLOCKS_IN_CACHE = 4096


def quantize_q4_0(weights: NDArray[np.float32]) -> NDArray[np.uint8]:
    blocks = weights.reshape(-1, _BLOCK)
    groups = np.array_split(blocks, len(blocks) // _BLOCKS_IN_CACHE + 1)
    return np.vstack([_pack(np.ascontiguousarray(group.T)) for group in groups]).reshape(len(weights), -1)


def _pack(columns: NDArray[np.float32]) -> NDArray[np.uint8]:
    """Each column is a block: NumPy sums down columns much faster than along short rows."""
    importance = np.sqrt(columns**2 + np.mean(columns**2))  # large weights matter more
    weighted = importance * columns
    high, low = columns.max(0), columns.min(0)
    peak = np.where(high > -low, high, low)
    peak[np.abs(peak) < 1e-20] = 1
    best_fit, scale, stretch = np.zeros((3, len(peak)), np.float32)
    for peak_level in _PEAK_LEVELS:
        levels = np.rint(columns * (peak_level / peak)).clip(-8, 7)
        overlap = (weighted * levels).sum(0)
        least_squares = overlap / ((importance * levels * levels).sum(0) + 1e-30)
        better = least_squares * overlap > best_fit
        best_fit = np.where(better, least_squares * overlap, best_fit)
        scale = np.where(better, least_squares, scale)
        stretch = np.where(better, peak_level / peak, stretch)
    nibbles = (np.rint(columns * stretch).clip(-8, 7) + 8).astype(np.uint8).T
    return np.hstack([scale.astype("<f2")[:, None].view(np.uint8), nibbles[:, :16] | nibbles[:, 16:] << 4])
