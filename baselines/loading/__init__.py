"""This package turns files and factories into agents.

Start with `load.py`. It asks `file_kinds.py` what a file is, and passes it to a reader:
`tensor_files.py` for checkpoints and snapshots, whose networks `layouts.py` recognises, or
`sb3_agent.py`, `onnx_agent.py` or `program_agent.py` for files that hold their own architecture.
"""
