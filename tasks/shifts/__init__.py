"""Visual shifts, written once against MuJoCo's model. None touches what physics reads.

Start at `base.py`, whose `Shift` lists the moments at which a shift can act. `randomizer.py` turns
a level into its shifts and runs them in order. Most other modules hold the shifts of one factor.
"""
