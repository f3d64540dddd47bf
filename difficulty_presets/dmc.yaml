# DMC's levels: ours, RL-ViGen's (Yuan et al., NeurIPS 2023), DMC-GB's (Hansen and Wang, 2021),
# DMC-GB2's (Almuzairee et al., 2024) and Distracting Control's (Stone et al., 2021).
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

  light-position-easy:
    version: 1
    source: ours
    description: The lights are displaced by 3 or 4 m along each axis.
    quirks:
      - &tracking A light that tracks the body moves too. The released code leaves it in its place.
    light: {offset_choices: [3, 4]}

  light-position-hard:
    version: 1
    source: ours
    description: The lights are displaced by 9 or 10 m along each axis.
    quirks:
      - *tracking
    light: {offset_choices: [9, 10]}

  light-color-easy:
    version: 1
    source: paper
    description: Slightly tinted lights.
    light: {diffuse: 0.2, negative: true}

  light-color-hard:
    version: 1
    source: paper
    description: Glaring coloured lights.
    quirks:
      - A channel may be negative, and then takes light away.
    light: {diffuse: 10, negative: true}

  moving-light-easy:
    version: 1
    source: ours
    description: The lights drift away slowly.
    quirks:
      - *tracking
    light: {swing: {step: [0.01, 0.01, 0.01], reach: [-100, 100]}}

  moving-light-hard:
    version: 1
    source: ours
    description: The lights drift away fast.
    quirks:
      - *tracking
    light: {swing: {step: [0.05, 0.05, 0.05], reach: [-100, 100]}}

  object-color-easy:
    version: 1
    source: paper
    description: A slightly other colour for the body.
    color: {palette: color_easy, parts: [body]}

  object-color-hard:
    version: 1
    source: paper
    description: A far other colour for the body.
    color: {palette: color_hard, parts: [body]}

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

  gb2-train:
    version: 1
    source: dmc-gb2
    description: The training scene. DMC-GB2's protocol is RL-ViGen's here.

  gb2-rotate-easy:
    version: 1
    source: dmc-gb2
    description: The camera rolls by up to 90 degrees.
    camera: {roll: 90}

  gb2-rotate-hard:
    version: 1
    source: dmc-gb2
    description: The camera rolls by up to 180 degrees.
    camera: {roll: 180}

  gb2-shift-easy:
    version: 1
    source: dmc-gb2
    description: The camera turns, so that the body is off the centre.
    camera:
      shift: &shift-easy
        all: {sideways: 6.666666667, vertical: 6.666666667}
        cartpole-swingup: &cartpole-easy {sideways: 5.333333333, vertical: 6.666666667}
        cartpole-balance: *cartpole-easy
        cartpole-swingup-sparse: *cartpole-easy
        cartpole-balance-sparse: *cartpole-easy
        cup-catch: &cup-easy {sideways: 4, vertical: [-4, 8]}
        finger-spin: *cup-easy
        finger-turn-easy: *cup-easy
        finger-turn-hard: *cup-easy

  gb2-shift-hard:
    version: 1
    source: dmc-gb2
    description: The camera turns, so that the body is near the edge.
    camera:
      shift: &shift-hard
        all: {sideways: 10, vertical: 10}
        cartpole-swingup: &cartpole-hard {sideways: 8, vertical: 10}
        cartpole-balance: *cartpole-hard
        cartpole-swingup-sparse: *cartpole-hard
        cartpole-balance-sparse: *cartpole-hard
        cup-catch: &cup-hard {sideways: 6, vertical: [-6, 12]}
        finger-spin: *cup-hard
        finger-turn-easy: *cup-hard
        finger-turn-hard: *cup-hard

  gb2-rotate-shift-easy:
    version: 1
    source: dmc-gb2
    description: The easy roll and the easy turn.
    quirks:
      - &paired Each roll always comes with the same turn, since one seed shuffles both.
    camera: {roll: 90, shift: *shift-easy}

  gb2-rotate-shift-hard:
    version: 1
    source: dmc-gb2
    description: The hard roll and the hard turn.
    quirks: [*paired]
    camera: {roll: 180, shift: *shift-hard}

  gb2-color-easy:
    version: 1
    source: dmc-gb2
    description: Slightly other colours for the body, the sky and the floor.
    color: *all-easy

  gb2-color-hard:
    version: 1
    source: dmc-gb2
    description: Far other colours for the body, the sky and the floor.
    color: *all-hard

  gb2-video-easy:
    version: 1
    source: dmc-gb2
    description: Calm video on a screen behind the body.
    background: &screen-easy {folder: video-easy, clips: 10, first: 1, surfaces: [screen], key: none}

  gb2-video-hard:
    version: 1
    source: dmc-gb2
    description: Busy video on a screen behind the body, and no floor.
    background: {folder: video-hard, clips: 100, first: 1, surfaces: [screen], key: none, floor_alpha: {all: 0}}

  gb2-color-video-easy:
    version: 1
    source: dmc-gb2
    description: Slightly other colours, and calm video on a screen.
    color: *all-easy
    background: *screen-easy

  gb2-color-video-hard:
    version: 1
    source: dmc-gb2
    description: Far other colours, and busy video on a screen. The floor stays.
    color: *all-hard
    background: {folder: video-hard, clips: 100, first: 1, surfaces: [screen], key: none}

  dcs-0.025:
    version: 2
    source: dcs
    description: Colours, camera and a video sky that all move, at intensity 0.025.
    episodes: 30
    action_repeat: *repeats
    color: {drift: 0.025}
    camera: {orbit: 0.025}
    background: &moving-sky
      folder: video-hard
      clips: 2
      surfaces: [sky]
      key: none
      texture_size: 800
      play: bounce
      floor_alpha:
        {all: 0.3, walker-walk: 1, walker-stand: 1, walker-run: 1, cheetah-run: 1, reacher-easy: 0, reacher-hard: 0}

  dcs-0.05:
    version: 2
    source: dcs
    description: Colours, camera and a video sky that all move, at intensity 0.05.
    episodes: 30
    action_repeat: *repeats
    color: {drift: 0.05}
    camera: {orbit: 0.05}
    background: {<<: *moving-sky, clips: 2}

  dcs-0.1:
    version: 2
    source: dcs
    description: Colours, camera and a video sky that all move, at intensity 0.1.
    episodes: 30
    action_repeat: *repeats
    color: {drift: 0.1}
    camera: {orbit: 0.1}
    background: {<<: *moving-sky, clips: 4}

  dcs-0.15:
    version: 2
    source: dcs
    description: Colours, camera and a video sky that all move, at intensity 0.15.
    episodes: 30
    action_repeat: *repeats
    color: {drift: 0.15}
    camera: {orbit: 0.15}
    background: {<<: *moving-sky, clips: 6}

  dcs-0.2:
    version: 2
    source: dcs
    description: Colours, camera and a video sky that all move, at intensity 0.2.
    episodes: 30
    action_repeat: *repeats
    color: {drift: 0.2}
    camera: {orbit: 0.2}
    background: {<<: *moving-sky, clips: 8}

  dcs-0.3:
    version: 2
    source: dcs
    description: Colours, camera and a video sky that all move, at intensity 0.3.
    episodes: 30
    action_repeat: *repeats
    color: {drift: 0.3}
    camera: {orbit: 0.3}
    background: {<<: *moving-sky, clips: 60}

  dcs-0.4:
    version: 2
    source: dcs
    description: Colours, camera and a video sky that all move, at intensity 0.4.
    episodes: 30
    action_repeat: *repeats
    color: {drift: 0.4}
    camera: {orbit: 0.4}
    background: {<<: *moving-sky, clips: 60}

  dcs-0.5:
    version: 2
    source: dcs
    description: Colours, camera and a video sky that all move, at intensity 0.5.
    episodes: 30
    action_repeat: *repeats
    color: {drift: 0.5}
    camera: {orbit: 0.5}
    background: {<<: *moving-sky, clips: 60}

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
    camera: {position: 0.1, rotation: 0.05, fov: 3}
