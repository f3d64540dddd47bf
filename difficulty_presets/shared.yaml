# The levels that every MuJoCo suite has, beside its own.
# docs/levels.md explains each field. Any change to a level's factors raises its version.
format_version: 1
levels:
  motion-easy:
    version: 1
    source: ours
    description: The camera sways slowly within each episode.
    motion: {position: 0.03, rotation: 0.03, period: 100}

  motion-hard:
    version: 1
    source: ours
    description: The camera sways further and faster, and shakes.
    motion: {position: 0.06, rotation: 0.06, period: 50, shake: 0.015}

  sensor-easy:
    version: 1
    source: ours
    description: Slight blur and noise.
    sensor: {blur: 0.5, noise: 5}

  sensor-hard:
    version: 1
    source: ours
    description: Strong blur and noise.
    sensor: {blur: 1.25, noise: 20}
