"""The harness that trains agents, scores them by the protocol, and serves the command line.

Each command in `cli/` parses its flags and calls a function, most of which are in `api/`. To
follow an evaluation, read `request.py`, then `agents/`, which finds the agents, and `evaluation/`,
which plays their episodes. `training/` holds the training loop.

The protocol is the benchmark's fixed way to score a task at a level: its episodes, seed, camera,
action repeat and so on.
"""
