format_version: 1
suite: dmc
name: dusk
extends: medium
light: {gain: [0.2, 0.4]}
texture: {folder: table-hard, scenes: {all: [{floor: '0'}, {floor: '1'}]}}
camera: {position: 0.05}
action_repeat: {cartpole_swingup: 4}
