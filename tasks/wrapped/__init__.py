"""Turn a Gymnasium environment that has a MuJoCo model into a task, with levels.

Start at `registering.py`, which is `vigen.register_env`. `survey.py` finds the scene's parts,
`checks.py` checks the environment, and `simulation.py` plays it. `gym.py` and `metaworld.py` list
the two suites that ship in this way.

Such a task is called *wrapped*. Its *survey* is what vigen found by making the environment and
inspecting it: its camera, surfaces, objects and hashes.
"""
