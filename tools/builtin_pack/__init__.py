"""The generators of the builtin asset pack. `__main__` says which one writes each file."""
