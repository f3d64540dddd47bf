"""The Unitree A1's walk and stand.

Start at `simulation.py`. `a1.py` and `scenes.py` build the model, and `rewards.py` scores a step.
"""
