"""Turn the values of `--agent` into entries: named agents, each on one task.

Start with `entry.py`, which defines an entry, and `entries.py`, which runs the steps in order:
`discovery` finds the files, `resolve` settles each agent's name, seed, task and inputs, `trials`
tries it out, and `naming` decides which agents are training seeds of one method.
"""
