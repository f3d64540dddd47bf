"""The environments: the tasks, their visual shifts and the renderers.

Start at `catalog.py`, which lists the tasks, and `registry.py`, whose `make` builds one. `env.py`
is the Gymnasium environment of every MuJoCo task. It steps a suite's `Simulation`
(`simulation.py`) and draws it under a level's shifts (`observations.py`, `shifts/`, `render/`).
"""
