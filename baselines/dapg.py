"""Load the Adroit experts of Rajeswaran et al. (2018), from a file that the user supplies.

Their weights are published at github.com/aravindr93/hand_dapg under Apache-2.0.
"""

import zipfile
from pathlib import Path

import numpy as np

from vigen.errors import InputError

# The input's normalisation, three layers' weights and biases, and the output's scaling.
ARRAYS = ("in_shift", "in_scale", "W0", "b0", "W1", "b1", "W2", "b2", "out_scale", "out_shift")


class DapgExpert:
    """This expert maps Gymnasium-Robotics' state vector to a DAPG policy's mean action."""

    def __init__(self, path: Path, action_size: int) -> None:
        try:
            with path.open("rb") as file:
                content = np.load(file)
                self._arrays = {name: content[name] for name in ARRAYS}
            (found,) = self(self._arrays["in_shift"]).shape
        except OSError as error:
            raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
        except (ValueError, LookupError, EOFError, zipfile.BadZipFile):
            raise InputError(
                f"{path} is no DAPG expert. Give an .npz file with the arrays {', '.join(ARRAYS)}."
            ) from None
        if found != action_size:
            raise InputError(
                f"The expert in {path} gives {found} actions, and the task takes {action_size}. "
                "Give that task's expert."
            )

    def __call__(self, state: np.ndarray) -> np.ndarray:
        arrays = self._arrays
        features = (state - arrays["in_shift"]) / (arrays["in_scale"] + 1e-8)
        for layer in (0, 1):
            features = np.tanh(arrays[f"W{layer}"] @ features + arrays[f"b{layer}"])
        action = arrays["W2"] @ features + arrays["b2"]
        return np.clip(action * arrays["out_scale"] + arrays["out_shift"], -1, 1)
