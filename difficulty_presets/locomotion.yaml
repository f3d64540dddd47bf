# The Unitree A1's levels, with the magnitudes of RL-ViGen's code (Yuan et al., NeurIPS 2023).
# docs/levels.md explains each field. Any change to a level's factors raises its version.
format_version: 1
suite: locomotion
levels:
  train:
    version: 1
    source: paper
    description: The one scene that agents are trained in.

  easy:
    version: 2
    source: paper
    description: A slightly other colour for the robot, and displaced lights that move slowly.
    quirks:
      - &unknown The paper names the factors but not their settings; we take the code's of this name.
      - &turns The lights never turn back, since the released code's test for that never fires.
      - &negative The robot's and the lights' colours may be negative, and two negatives make a bright channel.
    color: {palette: color_easy, parts: [body]}
    light: &light-easy
      offset_choices: [3, 4]
      diffuse: 0.2
      swing: {step: [0.01, 0.01, 0.01], reach: [-100, 100]}
      negative: true

  medium:
    version: 2
    source: ours
    description: The robot of hard, under the lights of easy.
    color: &body-hard {palette: color_hard, parts: [body]}
    light: *light-easy

  hard:
    version: 2
    source: paper
    description: A far other colour for the robot, and glaring coloured lights that move fast.
    quirks: [*unknown, *turns, *negative]
    color: *body-hard
    light:
      offset_choices: [9, 10]
      diffuse: 10
      swing: {step: [0.05, 0.05, 0.05], reach: [-100, 100]}
      negative: true

  color-easy:
    version: 1
    source: paper
    description: Slightly other colours for the robot and the sky.
    quirks:
      - &floor The floor stays as it is, and the trunk camera sees little else.
    color: {palette: color_easy, parts: [body, sky]}

  color-hard:
    version: 1
    source: paper
    description: Far other colours for the robot and the sky.
    quirks: [*floor]
    color: {palette: color_hard, parts: [body, sky]}

  texture-easy:
    version: 1
    source: ours
    description: Plain floors.
    texture:
      folder: table-easy
      scenes: &floors
        all:
          - {floor: '0'}
          - {floor: '1'}
          - {floor: '2'}
          - {floor: '3'}
          - {floor: '4'}
          - {floor: '5'}
          - {floor: '6'}
          - {floor: '7'}
          - {floor: '8'}
          - {floor: '9'}

  texture-hard:
    version: 1
    source: ours
    description: Busy floors.
    texture: {folder: table-hard, scenes: *floors}

  video-easy:
    version: 1
    source: ours
    description: Calm video for the sky and the floor.
    quirks:
      - &sky-only The released code replaces the sky alone, which the trunk camera hardly sees.
    background: {folder: video-easy, clips: 10, first: 1, surfaces: [sky, floor]}

  video-hard:
    version: 1
    source: ours
    description: Busy video for the sky and the floor.
    quirks: [*sky-only]
    background: {folder: video-hard, clips: 100, first: 1, surfaces: [sky, floor]}

  camera-easy:
    version: 1
    source: ours
    description: The training scene from a displaced camera.
    quirks:
      - &tracks The camera is drawn for each episode and goes on tracking, unlike the released code's.
    camera: {position: 0.08}

  camera-hard:
    version: 1
    source: ours
    description: The training scene from a camera that is displaced further.
    quirks: [*tracks]
    camera: {position: 0.15}

  randomized:
    version: 1
    source: ours
    training: true
    description: For training. Each episode generates its colours, textures, lights, camera and background.
    color: {palette: generated, parts: [body]}
    texture:
      folder: generated
      scenes:
        all: [{floor: any}]
    background: {folder: generated, clips: 1, surfaces: [sky]}
    light: {offset: [1, 1, 0.5], diffuse: 0.3, gain: [0.6, 1.4]}
    camera: {position: 0.05, rotation: 0.05, fov: 3}
