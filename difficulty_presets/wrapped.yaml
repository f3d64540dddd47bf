# The levels of every task that `vigen.register_env` makes, and of the suites gym and metaworld.
# A model that lacks one of the surfaces goes without its change.
# The table's textures are plain at every level, since a pattern would hide a small object on it.
# docs/levels.md explains each field. Any change to a level's factors raises its version.
format_version: 1
levels:
  train:
    version: 1
    source: ours
    description: The environment's own scene, which agents are trained in.

  easy:
    version: 1
    source: ours
    description: Plain textures for the floor, table and walls, and slightly other colours.
    color: {jitter: 0.1}
    texture:
      folder: robosuite-textures
      scenes:
        all:
          - {floor: custom01, table: custom03, wall: custom05}
          - {floor: custom02, table: custom04, wall: custom01}
          - {floor: custom03, table: custom05, wall: custom02}
          - {floor: custom04, table: custom01, wall: custom03}
          - {floor: custom05, table: custom02, wall: custom04}

  medium:
    version: 1
    source: ours
    description: A patterned floor and walls, other colours, and tinted lights that move slowly.
    color: {jitter: 0.2}
    light: {offset: [0.5, 0.5, 0.25], diffuse: 0.1, swing: {step: [0.01, 0.01, 0], reach: [-0.5, 0.5]}}
    texture:
      folder: robosuite-textures
      scenes:
        all:
          - {floor: custom06, table: custom03, wall: custom19}
          - {floor: custom08, table: custom04, wall: custom21}
          - {floor: custom10, table: custom05, wall: custom23}
          - {floor: custom12, table: custom01, wall: custom25}
          - {floor: custom14, table: custom02, wall: custom07}
          - {floor: custom16, table: custom03, wall: custom09}
          - {floor: custom18, table: custom04, wall: custom11}
          - {floor: custom20, table: custom05, wall: custom13}
          - {floor: custom22, table: custom01, wall: custom15}
          - {floor: custom24, table: custom02, wall: custom17}

  hard:
    version: 1
    source: ours
    description: Busy walls, far other colours, coloured lights that move fast, and video for the sky and floor.
    quirks:
      - Video fills the pixels that are exactly black, so edges stay dark.
    color: {jitter: 0.3}
    light: {offset: [1, 1, 0.5], diffuse: 0.2, swing: {step: [0.05, 0.05, 0], reach: [-1, 1]}}
    background: {folder: video-hard, clips: 100, surfaces: [sky, floor]}
    texture:
      folder: robosuite-textures
      scenes:
        all:
          - {table: custom03, wall: custom33}
          - {table: custom04, wall: custom35}
          - {table: custom05, wall: custom37}
          - {table: custom01, wall: custom39}
          - {table: custom02, wall: custom26}
          - {table: custom03, wall: custom28}
          - {table: custom04, wall: custom30}
          - {table: custom05, wall: custom32}
          - {table: custom01, wall: custom34}
          - {table: custom02, wall: custom36}

  camera-easy:
    version: 1
    source: ours
    description: The training scene from a displaced camera.
    camera: {position: 0.04, rotation: 0.04, fov: 3}

  camera-hard:
    version: 1
    source: ours
    description: The training scene from a camera that is displaced further.
    camera: {position: 0.08, rotation: 0.08, fov: 6}

  randomized:
    version: 1
    source: ours
    training: true
    description: For training. Each episode generates its colours, textures, lights, camera and background.
    color: {jitter: 0.3}
    texture:
      folder: generated
      scenes:
        all: [{floor: any, table: any, wall: any}]
    background: {folder: generated, clips: 1, surfaces: [sky]}
    light: {offset: [1, 1, 0.5], diffuse: 0.2, gain: [0.6, 1.4]}
    camera: {position: 0.05, rotation: 0.05, fov: 3}
