"""The generators of the builtin asset pack. `__main__` says which one writes each file.

The pack holds the textures, clips and palettes that ship with vigen. They stand in for those of
"the paper", RL-ViGen.
"""
