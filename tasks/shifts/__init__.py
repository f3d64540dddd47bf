"""Visual shifts, written once against MuJoCo's model. None touches what physics reads.

Start at `base.py`, whose `Shift` lists the moments at which a shift can act. `randomizer.py` turns
a level into its shifts and runs them in order. Most other modules hold the shifts of one factor.

A *level* is a test condition, such as `hard`, and a *factor* is one kind of change in it, such as
light or texture. Their settings are in `difficulty_presets/schema.py`. A *shift* is the object that
makes such a change. The *training scene* is the model with no shift.
"""
