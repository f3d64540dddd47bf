"""Read each pixel's nearest opaque shape, and its depth, from the samples of a drawn frame.

A pixel has four samples. A layer holds each sample's depth and nearest face (`seen`), and each
face's instance (column 0 of `faces`).
"""

import numpy as np

from vigen.compiled import leaf
from vigen.tasks.render.portable.visibility import NOTHING, SAMPLES, Layer


@leaf
def read_nearest(layer: Layer, geom_of: np.ndarray, geoms: np.ndarray, depth: np.ndarray) -> None:
    """Fill the upright images `geoms` and `depth` from a layer.

    A geom is one of MuJoCo's shapes, and is drawn as one or more instances. `geom_of` gives each
    instance's geom id. Its last entry is the sky's -1, which also serves for samples that show
    nothing.

    A pixel takes the geom of most of its samples, and their mean depth. On a flat face that is the
    depth at the pixel's centre, as OpenGL has it.
    """
    height, width = geoms.shape
    for y in range(height):
        # A layer's rows run bottom-up.
        seen, depths = layer.seen[height - 1 - y], layer.depth[height - 1 - y]
        for x in range(width):
            # Count each sample's geom among the later samples. The last sample alone cannot win.
            most = 0
            for k in range(SAMPLES - 1):
                geom = geom_of[-1 if seen[x, k] == NOTHING else layer.faces[seen[x, k], 0]]
                count = 1
                total = np.float64(depths[x, k])
                for later in range(k + 1, SAMPLES):
                    face = seen[x, later]
                    if geom == geom_of[-1 if face == NOTHING else layer.faces[face, 0]]:
                        count = count + 1
                        total = total + depths[x, later]
                if count > most:
                    most = count
                    geoms[y, x] = geom
                    # The product puts the sky at the far plane, depth 0, without a branch.
                    depth[y, x] = total / count * (geom >= 0)
                if 2 * most >= SAMPLES:  # no other geom can have more
                    break
