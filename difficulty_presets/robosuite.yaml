# The Robosuite levels of RL-ViGen (Yuan et al., NeurIPS 2023), as its code runs them: today, and in 2023.
# docs/levels.md explains each field. Any change to a level's factors raises its version.
format_version: 1
suite: robosuite
levels:
  train:
    version: 1
    source: paper
    description: The one scene that agents are trained in.

  easy: &easy
    version: 1
    source: paper
    description: Plain textures and lightly tinted objects.
    quirks:
      - &untinted Textured surfaces are not tinted. The released code's tint never reaches them.
      - &peg The peg and its plate keep their textures. The released code's swap misses them.
    color: {tint: 0.2}
    texture:
      folder: robosuite-textures
      scenes:
        door:
          - {floor: custom03, wall: custom05, table_legs: stock/metal, table: custom02, door: custom04, door_handle: stock/metal}
          - {floor: stock/red-wood, wall: stock/gray-woodgrain, table_legs: stock/steel-scratched, table: custom04, door: stock/dirt, door_handle: stock/steel-brushed}
          - {floor: custom02, wall: stock/green-wood, table_legs: stock/steel-brushed, table: stock/gray-felt, door: stock/red-wood, door_handle: stock/brass-ambra}
          - {floor: stock/green-wood, wall: stock/gray-felt, table_legs: stock/steel-scratched, table: stock/dirt, door: custom02, door_handle: stock/steel-scratched}
          - {floor: stock/gray-woodgrain, wall: custom05, table_legs: stock/metal, table: stock/blue-wood, door: custom01, door_handle: stock/steel-brushed}
          - {floor: custom05, wall: stock/red-wood, table_legs: stock/steel-brushed, table: custom03, door: stock/green-wood, door_handle: stock/metal}
          - {floor: stock/gray-felt, wall: stock/dirt, table_legs: stock/steel-brushed, table: custom04, door: custom02, door_handle: stock/steel-brushed}
          - {floor: custom03, wall: stock/gray-woodgrain, table_legs: stock/steel-brushed, table: stock/dirt, door: stock/green-wood, door_handle: stock/steel-brushed}
          - {floor: custom01, wall: stock/blue-wood, table_legs: stock/metal, table: custom03, door: stock/green-wood, door_handle: stock/metal}
          - {floor: custom04, wall: custom03, table_legs: stock/metal, table: stock/blue-wood, door: stock/dirt, door_handle: stock/steel-brushed}
        lift:
          - {floor: custom03, wall: custom05, table_legs: stock/metal, table: custom02, cube: custom04}
          - {floor: stock/red-wood, wall: stock/gray-woodgrain, table_legs: stock/steel-scratched, table: custom04, cube: stock/dirt}
          - {floor: custom02, wall: stock/green-wood, table_legs: stock/steel-brushed, table: stock/gray-felt, cube: stock/red-wood}
          - {floor: stock/green-wood, wall: stock/gray-felt, table_legs: stock/steel-scratched, table: stock/dirt, cube: custom02}
          - {floor: stock/gray-woodgrain, wall: custom05, table_legs: stock/metal, table: stock/blue-wood, cube: custom01}
          - {floor: custom05, wall: stock/red-wood, table_legs: stock/steel-brushed, table: custom03, cube: stock/green-wood}
          - {floor: stock/gray-felt, wall: stock/dirt, table_legs: stock/steel-brushed, table: custom04, cube: custom02}
          - {floor: custom03, wall: stock/gray-woodgrain, table_legs: stock/steel-brushed, table: stock/dirt, cube: stock/green-wood}
          - {floor: custom01, wall: stock/blue-wood, table_legs: stock/metal, table: custom03, cube: stock/green-wood}
          - {floor: custom04, wall: custom03, table_legs: stock/metal, table: stock/blue-wood, cube: stock/dirt}
        two-arm-peg-in-hole:
          - {floor: custom03, wall: stock/gray-woodgrain}
          - {floor: stock/gray-woodgrain, wall: custom03}
          - {floor: stock/gray-felt, wall: stock/blue-wood}
          - {floor: stock/green-wood, wall: stock/dirt}
          - {floor: stock/gray-felt, wall: custom05}
          - {floor: stock/dirt, wall: stock/blue-wood}
          - {floor: custom05, wall: stock/red-wood}
          - {floor: custom01, wall: custom03}
          - {floor: stock/gray-woodgrain, wall: custom01}
          - {floor: stock/blue-wood, wall: stock/gray-woodgrain}
        nut-assembly-round: &easy-pegs
          - {floor: custom02, wall: custom01, table_legs: stock/steel-scratched, table: stock/green-wood, round_peg: stock/blue-wood, square_peg: stock/metal}
          - {floor: stock/gray-felt, wall: stock/blue-wood, table_legs: stock/steel-scratched, table: stock/gray-woodgrain, round_peg: stock/blue-wood, square_peg: stock/brass-ambra}
          - {floor: custom01, wall: custom04, table_legs: stock/steel-scratched, table: custom05, round_peg: stock/red-wood, square_peg: stock/blue-wood}
          - {floor: stock/gray-felt, wall: custom01, table_legs: stock/steel-brushed, table: stock/red-wood, round_peg: stock/green-wood, square_peg: stock/metal}
          - {floor: stock/dirt, wall: stock/blue-wood, table_legs: stock/steel-scratched, table: custom05, round_peg: stock/brass-ambra, square_peg: stock/metal}
          - {floor: custom01, wall: stock/blue-wood, table_legs: stock/steel-brushed, table: stock/gray-felt, round_peg: stock/brass-ambra, square_peg: stock/red-wood}
          - {floor: custom02, wall: stock/green-wood, table_legs: stock/steel-scratched, table: stock/gray-felt, round_peg: stock/blue-wood, square_peg: stock/red-wood}
          - {floor: custom03, wall: stock/gray-felt, table_legs: stock/steel-scratched, table: stock/blue-wood, round_peg: stock/green-wood, square_peg: stock/steel-brushed}
          - {floor: stock/gray-felt, wall: stock/dirt, table_legs: stock/steel-brushed, table: custom02, round_peg: stock/red-wood, square_peg: stock/blue-wood}
          - {floor: stock/gray-woodgrain, wall: custom02, table_legs: stock/steel-scratched, table: stock/red-wood, round_peg: stock/blue-wood, square_peg: stock/metal}
        two-arm-lift:
          - {floor: stock/red-wood, wall: stock/green-wood, table_legs: stock/steel-brushed, table: stock/blue-wood, pot: stock/green-wood}
          - {floor: stock/green-wood, wall: stock/red-wood, table_legs: stock/steel-scratched, table: stock/dirt, pot: stock/blue-wood}
          - {floor: custom03, wall: stock/blue-wood, table_legs: stock/steel-brushed, table: stock/gray-woodgrain, pot: stock/red-wood}
          - {floor: stock/gray-felt, wall: stock/red-wood, table_legs: stock/steel-brushed, table: custom03, pot: stock/blue-wood}
          - {floor: stock/dirt, wall: custom03, table_legs: stock/metal, table: stock/gray-felt, pot: stock/green-wood}
          - {floor: stock/blue-wood, wall: stock/green-wood, table_legs: stock/steel-scratched, table: custom05, pot: stock/red-wood}
          - {floor: custom05, wall: stock/gray-woodgrain, table_legs: stock/steel-scratched, table: custom02, pot: stock/green-wood}
          - {floor: custom04, wall: custom01, table_legs: stock/steel-scratched, table: custom03, pot: stock/red-wood}
          - {floor: custom04, wall: custom03, table_legs: stock/metal, table: stock/green-wood, pot: stock/green-wood}
          - {floor: custom03, wall: custom05, table_legs: stock/steel-scratched, table: stock/red-wood, pot: stock/blue-wood}
        # RL-ViGen has no scenes for the other tasks. They take those of the round nut, or of Lift.
        nut-assembly-square: *easy-pegs
        all:
          - {floor: custom03, wall: custom05, table_legs: stock/metal, table: custom02, object: custom04}
          - {floor: stock/red-wood, wall: stock/gray-woodgrain, table_legs: stock/steel-scratched, table: custom04, object: stock/dirt}
          - {floor: custom02, wall: stock/green-wood, table_legs: stock/steel-brushed, table: stock/gray-felt, object: stock/red-wood}
          - {floor: stock/green-wood, wall: stock/gray-felt, table_legs: stock/steel-scratched, table: stock/dirt, object: custom02}
          - {floor: stock/gray-woodgrain, wall: custom05, table_legs: stock/metal, table: stock/blue-wood, object: custom01}
          - {floor: custom05, wall: stock/red-wood, table_legs: stock/steel-brushed, table: custom03, object: stock/green-wood}
          - {floor: stock/gray-felt, wall: stock/dirt, table_legs: stock/steel-brushed, table: custom04, object: custom02}
          - {floor: custom03, wall: stock/gray-woodgrain, table_legs: stock/steel-brushed, table: stock/dirt, object: stock/green-wood}
          - {floor: custom01, wall: stock/blue-wood, table_legs: stock/metal, table: custom03, object: stock/green-wood}
          - {floor: custom04, wall: custom03, table_legs: stock/metal, table: stock/blue-wood, object: stock/dirt}
        # These keep their white table, since a pattern would hide the dirt and the hammer.
        wipe: &easy-room
          - {floor: custom03, wall: custom05, table_legs: stock/metal}
          - {floor: stock/red-wood, wall: stock/gray-woodgrain, table_legs: stock/steel-scratched}
          - {floor: custom02, wall: stock/green-wood, table_legs: stock/steel-brushed}
          - {floor: stock/green-wood, wall: stock/gray-felt, table_legs: stock/steel-scratched}
          - {floor: stock/gray-woodgrain, wall: custom05, table_legs: stock/metal}
          - {floor: custom05, wall: stock/red-wood, table_legs: stock/steel-brushed}
          - {floor: stock/gray-felt, wall: stock/dirt, table_legs: stock/steel-brushed}
          - {floor: custom03, wall: stock/gray-woodgrain, table_legs: stock/steel-brushed}
          - {floor: custom01, wall: stock/blue-wood, table_legs: stock/metal}
          - {floor: custom04, wall: custom03, table_legs: stock/metal}
        two-arm-handover: *easy-room

  medium: &medium
    version: 1
    source: paper
    description: Patterned textures, a robot of any colour, and a moving light.
    quirks:
      - *untinted
      - *peg
      - &shadow The gripper's invisible marker line casts a thin shadow.
    color: {tint: 0.2, robot: true}
    light: &moving-light {start: [1, 1, 4], step: [0.03, 0.03, 0.03], x_range: [-2, 4]}
    texture:
      folder: robosuite-textures
      scenes:
        door:
          - {floor: custom23, wall: custom10, table_legs: stock/steel-brushed, table: custom16, door: custom19, door_handle: stock/steel-brushed}
          - {floor: custom19, wall: custom22, table_legs: stock/steel-brushed, table: custom07, door: custom09, door_handle: stock/brass-ambra}
          - {floor: custom16, wall: custom20, table_legs: stock/metal, table: stock/white-bricks, door: custom07, door_handle: stock/steel-scratched}
          - {floor: custom07, wall: custom09, table_legs: stock/steel-brushed, table: custom10, door: custom19, door_handle: stock/brass-ambra}
          - {floor: stock/white-bricks, wall: custom20, table_legs: stock/steel-scratched, table: custom06, door: custom24, door_handle: stock/brass-ambra}
          - {floor: stock/wood-varnished-panels, wall: custom14, table_legs: stock/metal, table: custom08, door: custom11, door_handle: stock/steel-brushed}
          - {floor: custom17, wall: custom19, table_legs: stock/steel-brushed, table: custom10, door: custom18, door_handle: stock/steel-scratched}
          - {floor: custom10, wall: custom15, table_legs: stock/metal, table: custom22, door: custom12, door_handle: stock/metal}
          - {floor: custom12, wall: custom25, table_legs: stock/steel-brushed, table: custom14, door: custom19, door_handle: stock/steel-brushed}
          - {floor: custom08, wall: custom15, table_legs: stock/steel-scratched, table: custom09, door: custom13, door_handle: stock/metal}
        lift:
          - {floor: custom23, wall: custom10, table_legs: stock/steel-brushed, table: custom16, cube: custom19}
          - {floor: custom19, wall: custom22, table_legs: stock/steel-brushed, table: custom07, cube: custom09}
          - {floor: custom16, wall: custom20, table_legs: stock/metal, table: stock/white-bricks, cube: custom07}
          - {floor: custom07, wall: custom09, table_legs: stock/steel-brushed, table: custom10, cube: custom19}
          - {floor: stock/white-bricks, wall: custom20, table_legs: stock/steel-scratched, table: custom06, cube: custom24}
          - {floor: stock/wood-varnished-panels, wall: custom14, table_legs: stock/metal, table: custom08, cube: custom11}
          - {floor: custom17, wall: custom19, table_legs: stock/steel-brushed, table: custom10, cube: custom18}
          - {floor: custom10, wall: custom15, table_legs: stock/metal, table: custom22, cube: custom12}
          - {floor: custom12, wall: custom25, table_legs: stock/steel-brushed, table: custom14, cube: custom19}
          - {floor: custom08, wall: custom15, table_legs: stock/steel-scratched, table: custom09, cube: custom13}
        two-arm-peg-in-hole:
          - {floor: custom08, wall: custom11}
          - {floor: custom15, wall: stock/white-bricks}
          - {floor: custom19, wall: custom10}
          - {floor: custom20, wall: custom17}
          - {floor: custom21, wall: custom10}
          - {floor: stock/wood-varnished-panels, wall: custom07}
          - {floor: custom14, wall: custom12}
          - {floor: custom22, wall: custom12}
          - {floor: custom16, wall: custom10}
          - {floor: custom17, wall: custom07}
        nut-assembly-round: &medium-pegs
          - {floor: custom13, wall: custom16, table_legs: stock/steel-brushed, table: custom11, round_peg: stock/green-wood, square_peg: stock/brass-ambra}
          - {floor: custom09, wall: custom13, table_legs: stock/steel-scratched, table: stock/white-bricks, round_peg: stock/red-wood, square_peg: stock/blue-wood}
          - {floor: custom09, wall: custom16, table_legs: stock/metal, table: custom06, round_peg: stock/brass-ambra, square_peg: stock/metal}
          - {floor: stock/wood-varnished-panels, wall: custom22, table_legs: stock/steel-scratched, table: custom09, round_peg: stock/metal, square_peg: stock/green-wood}
          - {floor: custom10, wall: custom20, table_legs: stock/steel-brushed, table: custom07, round_peg: stock/metal, square_peg: stock/red-wood}
          - {floor: custom10, wall: custom24, table_legs: stock/steel-brushed, table: custom14, round_peg: stock/blue-wood, square_peg: stock/red-wood}
          - {floor: custom22, wall: custom21, table_legs: stock/steel-brushed, table: custom15, round_peg: stock/green-wood, square_peg: stock/steel-brushed}
          - {floor: custom07, wall: stock/white-bricks, table_legs: stock/steel-scratched, table: custom10, round_peg: stock/green-wood, square_peg: stock/red-wood}
          - {floor: custom17, wall: custom18, table_legs: stock/steel-scratched, table: custom21, round_peg: stock/green-wood, square_peg: stock/blue-wood}
          - {floor: custom13, wall: custom23, table_legs: stock/steel-scratched, table: stock/white-bricks, round_peg: stock/red-wood, square_peg: stock/brass-ambra}
        two-arm-lift:
          - {floor: custom23, wall: custom07, table_legs: stock/steel-scratched, table: stock/wood-varnished-panels, pot: stock/red-wood}
          - {floor: custom11, wall: custom22, table_legs: stock/steel-brushed, table: custom10, pot: stock/red-wood}
          - {floor: custom21, wall: custom22, table_legs: stock/metal, table: custom09, pot: stock/red-wood}
          - {floor: custom09, wall: custom13, table_legs: stock/steel-scratched, table: stock/white-bricks, pot: stock/green-wood}
          - {floor: custom15, wall: custom22, table_legs: stock/metal, table: custom07, pot: stock/blue-wood}
          - {floor: custom08, wall: custom25, table_legs: stock/steel-brushed, table: custom15, pot: stock/blue-wood}
          - {floor: custom14, wall: custom15, table_legs: stock/metal, table: custom21, pot: stock/red-wood}
          - {floor: custom23, wall: custom20, table_legs: stock/steel-scratched, table: custom08, pot: stock/blue-wood}
          - {floor: custom09, wall: custom22, table_legs: stock/metal, table: custom06, pot: stock/blue-wood}
          - {floor: custom17, wall: custom11, table_legs: stock/steel-scratched, table: custom13, pot: stock/blue-wood}
        # RL-ViGen has no scenes for the other tasks. They take those of the round nut, or of Lift.
        nut-assembly-square: *medium-pegs
        all:
          - {floor: custom23, wall: custom10, table_legs: stock/steel-brushed, table: custom16, object: custom19}
          - {floor: custom19, wall: custom22, table_legs: stock/steel-brushed, table: custom07, object: custom09}
          - {floor: custom16, wall: custom20, table_legs: stock/metal, table: stock/white-bricks, object: custom07}
          - {floor: custom07, wall: custom09, table_legs: stock/steel-brushed, table: custom10, object: custom19}
          - {floor: stock/white-bricks, wall: custom20, table_legs: stock/steel-scratched, table: custom06, object: custom24}
          - {floor: stock/wood-varnished-panels, wall: custom14, table_legs: stock/metal, table: custom08, object: custom11}
          - {floor: custom17, wall: custom19, table_legs: stock/steel-brushed, table: custom10, object: custom18}
          - {floor: custom10, wall: custom15, table_legs: stock/metal, table: custom22, object: custom12}
          - {floor: custom12, wall: custom25, table_legs: stock/steel-brushed, table: custom14, object: custom19}
          - {floor: custom08, wall: custom15, table_legs: stock/steel-scratched, table: custom09, object: custom13}
        # These keep their white table, since a pattern would hide the dirt and the hammer.
        wipe: &medium-room
          - {floor: custom23, wall: custom10, table_legs: stock/steel-brushed}
          - {floor: custom19, wall: custom22, table_legs: stock/steel-brushed}
          - {floor: custom16, wall: custom20, table_legs: stock/metal}
          - {floor: custom07, wall: custom09, table_legs: stock/steel-brushed}
          - {floor: stock/white-bricks, wall: custom20, table_legs: stock/steel-scratched}
          - {floor: stock/wood-varnished-panels, wall: custom14, table_legs: stock/metal}
          - {floor: custom17, wall: custom19, table_legs: stock/steel-brushed}
          - {floor: custom10, wall: custom15, table_legs: stock/metal}
          - {floor: custom12, wall: custom25, table_legs: stock/steel-brushed}
          - {floor: custom08, wall: custom15, table_legs: stock/steel-scratched}
        two-arm-handover: *medium-room

  hard: &hard
    version: 1
    source: paper
    description: Busy textures, a moving light, and video in place of the floor and walls.
    quirks:
      - *untinted
      - *peg
      - *shadow
      - The robot keeps its colours, unlike at medium.
      - Video fills the pixels that are exactly black, so edges and reflections leave dark specks.
      - The paper pack's clips play with red and blue swapped.
    color: {tint: 0.2}
    light: *moving-light
    background: {folder: video-hard, clips: 10, surfaces: [floor, wall], paper_clips_in_bgr: true}
    texture:
      folder: robosuite-textures
      scenes:
        door:
          - {floor: custom35, wall: custom40, table_legs: stock/steel-brushed, table: custom34, door: custom37, door_handle: stock/steel-brushed}
          - {floor: custom37, wall: custom39, table_legs: stock/steel-brushed, table: custom30, door: custom36, door_handle: stock/steel-scratched}
          - {floor: custom29, wall: custom27, table_legs: stock/steel-scratched, table: custom34, door: custom31, door_handle: stock/steel-scratched}
          - {floor: custom39, wall: custom36, table_legs: stock/metal, table: custom35, door: custom32, door_handle: stock/brass-ambra}
          - {floor: custom28, wall: custom33, table_legs: stock/metal, table: custom29, door: custom39, door_handle: stock/steel-scratched}
          - {floor: custom34, wall: custom35, table_legs: stock/steel-scratched, table: custom37, door: custom32, door_handle: stock/steel-scratched}
          - {floor: custom36, wall: custom28, table_legs: stock/steel-brushed, table: custom30, door: custom37, door_handle: stock/metal}
          - {floor: custom32, wall: custom40, table_legs: stock/steel-scratched, table: custom31, door: custom34, door_handle: stock/steel-brushed}
          - {floor: custom30, wall: custom33, table_legs: stock/steel-brushed, table: custom34, door: custom32, door_handle: stock/metal}
          - {floor: custom26, wall: custom33, table_legs: stock/steel-scratched, table: custom27, door: custom29, door_handle: stock/metal}
        lift:
          - {floor: custom35, wall: custom40, table_legs: stock/steel-brushed, table: custom34, cube: custom37}
          - {floor: custom37, wall: custom39, table_legs: stock/steel-brushed, table: custom30, cube: custom36}
          - {floor: custom29, wall: custom27, table_legs: stock/steel-scratched, table: custom34, cube: custom31}
          - {floor: custom39, wall: custom36, table_legs: stock/metal, table: custom35, cube: custom32}
          - {floor: custom28, wall: custom33, table_legs: stock/metal, table: custom29, cube: custom39}
          - {floor: custom34, wall: custom35, table_legs: stock/steel-scratched, table: custom37, cube: custom32}
          - {floor: custom36, wall: custom28, table_legs: stock/steel-brushed, table: custom30, cube: custom37}
          - {floor: custom32, wall: custom40, table_legs: stock/steel-scratched, table: custom31, cube: custom34}
          - {floor: custom30, wall: custom33, table_legs: stock/steel-brushed, table: custom34, cube: custom32}
          - {floor: custom26, wall: custom33, table_legs: stock/steel-scratched, table: custom27, cube: custom29}
        two-arm-peg-in-hole:
          - {floor: custom32, wall: custom31}
          - {floor: custom38, wall: custom31}
          - {floor: custom26, wall: custom31}
          - {floor: custom34, wall: custom29}
          - {floor: custom30, wall: custom37}
          - {floor: custom35, wall: custom26}
          - {floor: custom33, wall: custom38}
          - {floor: custom37, wall: custom28}
          - {floor: custom31, wall: custom26}
          - {floor: custom29, wall: custom35}
        nut-assembly-round: &hard-pegs
          - {floor: custom31, wall: custom39, table_legs: stock/steel-scratched, table: custom38, round_peg: stock/green-wood, square_peg: stock/red-wood}
          - {floor: custom27, wall: custom37, table_legs: stock/metal, table: custom33, round_peg: stock/blue-wood, square_peg: stock/red-wood}
          - {floor: custom39, wall: custom34, table_legs: stock/steel-scratched, table: custom35, round_peg: stock/green-wood, square_peg: stock/blue-wood}
          - {floor: custom30, wall: custom37, table_legs: stock/steel-brushed, table: custom28, round_peg: stock/green-wood, square_peg: stock/metal}
          - {floor: custom35, wall: custom38, table_legs: stock/steel-brushed, table: custom40, round_peg: stock/red-wood, square_peg: stock/blue-wood}
          - {floor: custom27, wall: custom35, table_legs: stock/steel-scratched, table: custom32, round_peg: stock/metal, square_peg: stock/green-wood}
          - {floor: custom26, wall: custom30, table_legs: stock/steel-scratched, table: custom29, round_peg: stock/metal, square_peg: stock/steel-brushed}
          - {floor: custom32, wall: custom27, table_legs: stock/steel-brushed, table: custom36, round_peg: stock/steel-brushed, square_peg: stock/red-wood}
          - {floor: custom26, wall: custom30, table_legs: stock/steel-brushed, table: custom37, round_peg: stock/green-wood, square_peg: stock/steel-brushed}
          - {floor: custom36, wall: custom26, table_legs: stock/metal, table: custom39, round_peg: stock/steel-brushed, square_peg: stock/green-wood}
        two-arm-lift:
          - {floor: custom35, wall: custom40, table_legs: stock/metal, table: custom34, pot: stock/red-wood}
          - {floor: custom36, wall: custom37, table_legs: stock/metal, table: custom33, pot: stock/green-wood}
          - {floor: custom27, wall: custom40, table_legs: stock/steel-brushed, table: custom29, pot: stock/blue-wood}
          - {floor: custom30, wall: custom34, table_legs: stock/steel-brushed, table: custom28, pot: stock/red-wood}
          - {floor: custom29, wall: custom35, table_legs: stock/steel-scratched, table: custom40, pot: stock/blue-wood}
          - {floor: custom36, wall: custom31, table_legs: stock/steel-scratched, table: custom38, pot: stock/red-wood}
          - {floor: custom35, wall: custom32, table_legs: stock/metal, table: custom39, pot: stock/blue-wood}
          - {floor: custom37, wall: custom27, table_legs: stock/steel-scratched, table: custom32, pot: stock/green-wood}
          - {floor: custom27, wall: custom30, table_legs: stock/steel-brushed, table: custom36, pot: stock/blue-wood}
          - {floor: custom33, wall: custom35, table_legs: stock/metal, table: custom30, pot: stock/red-wood}
        # RL-ViGen has no scenes for the other tasks. They take those of the round nut, or of Lift.
        nut-assembly-square: *hard-pegs
        all:
          - {floor: custom35, wall: custom40, table_legs: stock/steel-brushed, table: custom34, object: custom37}
          - {floor: custom37, wall: custom39, table_legs: stock/steel-brushed, table: custom30, object: custom36}
          - {floor: custom29, wall: custom27, table_legs: stock/steel-scratched, table: custom34, object: custom31}
          - {floor: custom39, wall: custom36, table_legs: stock/metal, table: custom35, object: custom32}
          - {floor: custom28, wall: custom33, table_legs: stock/metal, table: custom29, object: custom39}
          - {floor: custom34, wall: custom35, table_legs: stock/steel-scratched, table: custom37, object: custom32}
          - {floor: custom36, wall: custom28, table_legs: stock/steel-brushed, table: custom30, object: custom37}
          - {floor: custom32, wall: custom40, table_legs: stock/steel-scratched, table: custom31, object: custom34}
          - {floor: custom30, wall: custom33, table_legs: stock/steel-brushed, table: custom34, object: custom32}
          - {floor: custom26, wall: custom33, table_legs: stock/steel-scratched, table: custom27, object: custom29}
        # These keep their white table, since a pattern would hide the dirt and the hammer.
        wipe: &hard-room
          - {floor: custom35, wall: custom40, table_legs: stock/steel-brushed}
          - {floor: custom37, wall: custom39, table_legs: stock/steel-brushed}
          - {floor: custom29, wall: custom27, table_legs: stock/steel-scratched}
          - {floor: custom39, wall: custom36, table_legs: stock/metal}
          - {floor: custom28, wall: custom33, table_legs: stock/metal}
          - {floor: custom34, wall: custom35, table_legs: stock/steel-scratched}
          - {floor: custom36, wall: custom28, table_legs: stock/steel-brushed}
          - {floor: custom32, wall: custom40, table_legs: stock/steel-scratched}
          - {floor: custom30, wall: custom33, table_legs: stock/steel-brushed}
          - {floor: custom26, wall: custom33, table_legs: stock/steel-scratched}
        two-arm-handover: *hard-room

  easy-2023:
    <<: *easy
    source: paper-2023
    description: As easy, but each tint blends into the colours of the scene's last episode.
    carry_over: &ten-episodes {episodes: 10, steps: 500}

  medium-2023:
    <<: *medium
    source: paper-2023
    description: As medium, but tints add up, and the light drifts away over a scene's ten episodes.
    carry_over: *ten-episodes

  hard-2023:
    <<: *hard
    source: paper-2023
    description: As hard, but tints add up, and the light drifts away over a scene's ten episodes.
    carry_over: *ten-episodes

  cross-embodiment:
    version: 1
    source: paper
    description: The training scene with another arm and its gripper (Figure 9).
    quirks:
      - The paper does not say in which scene it ran this test; we take the training scene.
    embodiment: {arms: [IIWA, Kinova3]}

  camera-easy:
    version: 1
    source: ours
    description: The training scene from a displaced camera.
    quirks:
      - &unreachable The magnitudes are the released code's, which cannot run this level.
    camera: {position: 0.12, rotation: 0.12, fov: 10}

  camera-hard:
    version: 1
    source: ours
    description: The training scene from a camera that is displaced further.
    quirks:
      - *unreachable
    camera: {position: 0.16, rotation: 0.16, fov: 20}

  randomized:
    version: 1
    source: ours
    training: true
    description: For training. Each episode generates its colours, textures, lights, camera and background.
    color: {tint: 0.5, robot: true}
    texture:
      folder: generated
      scenes:
        door: [{floor: any, table: any, table_legs: any, door: any, door_handle: any}]
        lift: [{floor: any, table: any, table_legs: any, cube: any}]
        two-arm-peg-in-hole: [{floor: any, plate: any, peg: any}]
        nut-assembly-round: &any-pegs [{floor: any, table: any, table_legs: any, round_peg: any, square_peg: any}]
        nut-assembly-square: *any-pegs
        two-arm-lift: [{floor: any, table: any, table_legs: any, pot: any, handle1: any, handle2: any}]
        wipe: &any-room [{floor: any, table_legs: any}]
        two-arm-handover: *any-room
        all: [{floor: any, table: any, table_legs: any, object: any}]
    background: {folder: generated, clips: 1, surfaces: [wall]}
    light: {offset: [1, 1, 0.5], diffuse: 0.3, gain: [0.6, 1.4]}
    camera: {position: 0.05, rotation: 0.05, fov: 5}
