# DMC's levels: ours, RL-ViGen's (Yuan et al., NeurIPS 2023) and DMC-GB's (Hansen and Wang, 2021).
# docs/levels.md explains each field. Any change to a level's factors raises its version.
format_version: 1
suite: dmc
levels:
  train:
    version: 1
    source: paper
    description: The one scene that agents are trained in.

  easy:
    version: 1
    source: ours
    description: Slightly other colours for the body, the sky and the floor.
    color: &all-easy {palette: color_easy, parts: [body, sky, floor]}

  medium:
    version: 1
    source: ours
    description: Far other colours, a light that moves slowly, and calm video for the sky.
    color: &all-hard {palette: color_hard, parts: [body, sky, floor]}
    light: {offset: [0.5, 0.5, 0.25], diffuse: 0.2, swing: {step: [0.01, 0.01, 0], reach: [-0.5, 0.5]}}
    background: &video-easy {folder: video-easy, clips: 10, first: 1, surfaces: [sky]}

  hard:
    version: 1
    source: ours
    description: Far other colours, a light that moves fast, and busy video for the sky and floor.
    color: *all-hard
    light: {offset: [1, 1, 0.5], diffuse: 0.7, swing: {step: [0.05, 0.05, 0], reach: [-1, 1]}}
    background: &video-hard {folder: video-hard, clips: 100, first: 1, surfaces: [sky, floor]}

  color-easy:
    version: 1
    source: paper
    description: Slightly other colours for the sky and the floor.
    quirks:
      - &body The body keeps its colour, unlike in DMC-GB.
    color: {palette: color_easy, parts: [sky, floor]}

  color-hard:
    version: 1
    source: paper
    description: Far other colours for the sky and the floor.
    quirks: [*body]
    color: {palette: color_hard, parts: [sky, floor]}

  video-easy:
    version: 1
    source: paper
    description: Calm video for the sky.
    quirks:
      - &black Video fills the pixels that are exactly black, so edges and reflections stay dark.
    background: *video-easy

  video-hard:
    version: 1
    source: paper
    description: Busy video for the sky and the floor.
    quirks: [*black]
    background: *video-hard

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

  gb-train:
    version: 1
    source: dmc-gb
    description: The training scene, with DMC-GB's action repeats and 30 episodes.
    episodes: 30
    action_repeat: &repeats {all: 4, finger-spin: 2, cartpole-swingup: 8, cartpole-balance: 8}

  gb-color-easy:
    version: 1
    source: dmc-gb
    description: Slightly other colours for the body, the sky and the floor.
    episodes: 30
    action_repeat: *repeats
    color: *all-easy

  gb-color-hard:
    version: 1
    source: dmc-gb
    description: Far other colours for the body, the sky and the floor.
    episodes: 30
    action_repeat: *repeats
    color: *all-hard

  gb-video-easy:
    version: 1
    source: dmc-gb
    description: Calm video for the sky, through a green screen.
    episodes: 30
    action_repeat: *repeats
    background: {folder: video-easy, clips: 10, first: 1, surfaces: [sky], paint: [51, 204, 51], key: green}

  gb-video-hard:
    version: 1
    source: dmc-gb
    description: Busy video for the sky and the floor, through a green screen.
    quirks:
      - The green screen takes shadows and reflections away too.
    episodes: 30
    action_repeat: *repeats
    background: {folder: video-hard, clips: 100, first: 1, surfaces: [sky, floor], paint: [51, 204, 51], key: green}
