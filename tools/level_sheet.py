"""Draw docs/images/levels.png: python -m tools.level_sheet"""

import numpy as np
from PIL import Image

import vigen
from vigen.difficulty_presets.loader import levels_of
from vigen.tasks.registry import tasks_of

rows = [
    [
        vigen.make(task.id, level, variant=variant).reset(seed=0, options={"episode": 6})[0][:3]
        for level in levels_of("robosuite").values()
        for variant in level.variants
    ]
    for task in tasks_of("robosuite")
]
Image.fromarray(np.block(rows).transpose(1, 2, 0)).save("docs/images/levels.png", optimize=True)
