"""The environments: the tasks, their visual shifts and the renderers.

Start at `catalog.py`, which lists the tasks, and `registry.py`, whose `make` builds one. `env.py`
is the Gymnasium environment of every MuJoCo task. It steps a suite's `Simulation`
(`simulation.py`) and draws it under a level's shifts (`observations.py`, `shifts/`, `render/`).

A suite is a family of tasks, such as Robosuite. A level is a test condition, such as `hard`, and
its shifts are the changes that it makes to the training scene, such as other textures or lights.
"""
