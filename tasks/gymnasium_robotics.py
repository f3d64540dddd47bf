"""Import Gymnasium-Robotics, which registers its environments."""

import io
from contextlib import redirect_stderr
from importlib import import_module


def import_gymnasium_robotics() -> None:
    with redirect_stderr(io.StringIO()):  # it prints a notice about Adroit's rewards
        import_module("gymnasium_robotics")
