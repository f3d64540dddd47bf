"""Turn the values of `--agent` into entries: named agents, each on one task.

Start with `entry.py`, which defines an entry, and `entries.py`, which runs the steps in order:
`discovery` finds the files, `resolve` settles each agent's name, seed, task and inputs, `trials`
tries it out, and `naming` decides which agents are training seeds of one method.

These words recur. A factory is the user's function that builds an agent, given as
`file.py:factory`. A manifest is a table in which the user lists checkpoints, with facts about each.
A floor is the `zero` or the `random` agent. A method is what a table of scores has one name for.
"""
