"""robosuite's tasks, with its own models and rewards, and a compiled controller.

Start at `catalog.py`, which lists the tasks, and `simulation.py`, which steps one. `stock.py`
builds robosuite's environment, and `control.py` is the controller.
"""
