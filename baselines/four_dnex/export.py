"""Runs in 4DNeX's environment: turns the pickle that it has just written into plain arrays."""

import pickle
import sys
from pathlib import Path

import numpy as np

if __name__ == "__main__":
    source, target, stride = sys.argv[1:]
    output = pickle.loads(Path(source).read_bytes())
    # `rgb` is the left half of the decoded frames, before its MP4 has compressed them.
    points = output.pcd.reshape(output.rgb.shape)[:: int(stride)]
    np.savez(target, video=(255 * output.rgb).round().astype(np.uint8), points=points.astype(np.float32))
