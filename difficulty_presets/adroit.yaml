# Adroit's levels: ours, and RL-ViGen's (Yuan et al., NeurIPS 2023) as its released code runs them.
# docs/levels.md explains each field. Any change to a level's factors raises its version.
format_version: 1
suite: adroit
levels:
  train:
    version: 1
    source: paper
    description: The one scene that agents are trained in.

  easy:
    version: 1
    source: ours
    description: Slightly other colours, and plain tables.
    color: &all-easy {palette: color_easy, parts: [body, sky]}
    texture: &tables-easy
      folder: table-easy
      scenes: &tables
        all:
          - {table: '1'}
          - {table: '2'}
          - {table: '3'}
          - {table: '4'}
          - {table: '5'}
          - {table: '6'}
          - {table: '7'}
          - {table: '8'}
          - {table: '9'}
          - {table: '0'}

  medium:
    version: 1
    source: ours
    description: Far other colours, busy tables, and another light that moves slowly.
    color: &all-hard {palette: color_hard, parts: [body, sky]}
    texture: &tables-hard {folder: table-hard, scenes: *tables}
    light:
      offset: [0.5, 0.5, 0.2]
      diffuse: 0.1
      gain: [0.7, 1.4]
      swing: &slow {step: [0, 0.04, 0], reach: [-1.2, 1.2]}

  hard:
    version: 1
    source: ours
    description: Far other colours, busy tables, a far other light that moves fast, and busy video.
    color: *all-hard
    texture: *tables-hard
    light:
      offset: [1, 1, 0.5]
      diffuse: 0.2
      gain: [0.4, 2.5]
      swing: &fast {step: [0, 0.12, 0], reach: [-3, 3]}
    background: &video-hard
      {folder: video-hard, clips: 16, first: 1, surfaces: [sky], paint: [107, 51, 127], upside_down: true}

  color-easy:
    version: 1
    source: paper
    description: Slightly other colours, and plain tables.
    quirks:
      - &ground The ground is removed, so the sky shows under the table.
    color: *all-easy
    texture: *tables-easy

  color-hard:
    version: 1
    source: paper
    description: Far other colours, and busy tables.
    quirks: [*ground]
    color: *all-hard
    texture: *tables-hard

  video-easy:
    version: 1
    source: paper
    description: Slightly other colours, plain tables, a light that moves slowly, and calm video.
    quirks:
      - *ground
      - &fringe Video fills the pixels of exactly the sky's purple, so edges keep a purple fringe.
      - &flipped Clips play upside down, which is upright to the paper's agents.
    color: {palette: color_easy, parts: [body]}
    texture: *tables-easy
    light: {swing: *slow}
    background:
      {folder: adroit-video-easy, clips: 10, first: 1, surfaces: [sky], paint: [107, 51, 127], upside_down: true}

  video-hard:
    version: 1
    source: paper
    description: Far other colours, busy tables, a light that moves fast, and busy video.
    quirks: [*ground, *fringe, *flipped]
    color: {palette: color_hard, parts: [body]}
    texture: *tables-hard
    light: {swing: *fast}
    background: *video-hard

  camera-easy:
    version: 1
    source: paper
    description: The training scene from a displaced camera.
    quirks:
      - The field of view changes by -4 to 4 degrees, where the paper says 5.
    camera: {position: 0.03, quaternion: 0.03, whole_fov: [-4, 4]}

  camera-hard:
    version: 1
    source: paper
    description: The training scene from a camera that is displaced further.
    quirks:
      - The field of view changes by -10 to 9 degrees, where the paper says 10.
    camera: {position: 0.07, quaternion: 0.08, whole_fov: [-10, 9]}

  randomized:
    version: 1
    source: ours
    training: true
    description: For training. Each episode generates its colours, textures, lights, camera and background.
    color: {palette: generated, parts: [body]}
    texture:
      folder: generated
      scenes:
        all: [{table: any}]
    background: {folder: generated, clips: 1, surfaces: [sky]}
    light: {offset: [1, 1, 0.5], diffuse: 0.3, gain: [0.6, 1.4]}
    camera: {position: 0.03, rotation: 0.05, fov: 3}
