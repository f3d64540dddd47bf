"""What a level is: its schema, its loader and the asset packs it draws on.

A level is a test condition, such as `hard`: a list of changes to the training scene. The levels are
in the YAML files beside this one. Start at `schema.py`, which says what a level may hold, and
`loader.py`, which finds one by its name. `vigen.tasks.shifts` applies a level to a scene.
"""
