"""Act with an ONNX file, on ONNX Runtime's CPU. The file holds no code."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from vigen.baselines.agents import USE_A_FACTORY, BuiltAgent, Observation, needing_extra
from vigen.baselines.loading.input_layouts import InputLayout
from vigen.errors import InputError
from vigen.names import fold

# The last two are those of Unity's ML-Agents.
_ACTION_NAMES = ("action", "actions", "deterministic_continuous_actions", "continuous_actions")
_TYPES = {"tensor(uint8)": np.uint8, "tensor(float16)": np.float16, "tensor(double)": np.float64}


class OnnxAgent(BuiltAgent):
    """This agent gives its model pixels from 0 to 255, in the input's own type.

    A model that samples gets a seed from NumPy's global generator at each `reset`.
    """

    # `load._read_model` copies these, and `files`, into the agent's description.
    algorithm = None
    assumed = ("pixels from 0 to 255",)

    def __init__(self, path: Path) -> None:
        self._path = path
        self._session = _open_session(path)
        self._inputs = self._session.get_inputs()
        self._output = _action_output(self._session.get_outputs())
        if not all(type(n) is int for each in self._inputs for n in each.shape[1:]):
            raise InputError(f"only the batch of its inputs may vary in size. {USE_A_FACTORY}")
        self.layout = InputLayout({each.name: tuple(each.shape[1:]) for each in self._inputs})
        blank = {each.name: np.zeros(each.shape[1:]) for each in self._inputs}
        super().__init__(None, self._run(blank).size)
        self._is_stochastic = not np.array_equal(self._run(blank), self._run(blank), equal_nan=True)
        content = path.read_bytes()
        # A large model keeps its tensors in files that it names.
        beside = (other for other in path.parent.iterdir() if other != path and other.is_file())
        self.files = [other for other in beside if _external_data_entry(other.name) in content]

    def reset(self) -> None:
        if self._is_stochastic:  # a session's generators take their seeds when it opens
            self._session = _open_session(self._path, seed=int(np.random.randint(2**31)))

    def act(self, observation: Observation) -> np.ndarray:
        return self._run(self.layout.inputs(observation))

    def _run(self, inputs: dict[str, np.ndarray]) -> np.ndarray:
        """Return the action for one observation, repeated to fill a batch of fixed size."""
        batch = {}
        for each in self._inputs:
            rows = each.shape[0] if type(each.shape[0]) is int else 1
            batch[each.name] = np.array([inputs[each.name]] * rows, _TYPES.get(each.type, "f4"))
        [actions] = self._session.run([self._output], batch)
        return actions[0] if actions.ndim > 1 else actions


def _open_session(path: Path, seed: int = 0) -> Any:
    with needing_extra("onnx"):
        import onnxruntime
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 4  # its errors are raised too
    onnxruntime.set_seed(seed)
    try:
        return onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])
    except Exception as error:  # its errors share no other class
        reason = str(error).rpartition(" : ")[2].strip().rstrip(".")
        raise InputError(f"ONNX Runtime cannot load it ({reason}). Export it again.") from None


def _action_output(outputs: Sequence[Any]) -> str:
    """Return the name of the only output, or of the one that is plainly the action."""
    if len(outputs) == 1:
        return outputs[0].name
    by_name = {fold(output.name): output.name for output in outputs}
    for name in map(fold, _ACTION_NAMES):
        if name in by_name:
            return by_name[name]
    raise InputError(
        f"its outputs are {', '.join(by_name.values())}, and no name shows which is the action. "
        'Export it with output_names=["action", ...].'
    )


def _external_data_entry(name: str) -> bytes:
    """Return the protobuf entry that gives `name` as the place of a tensor's data."""
    text = name.encode()
    # Protobuf writes a length seven bits at a time, and a file's name is shorter than 2**14 bytes.
    high, low = divmod(len(text), 128)
    length = [low + 128, high] if high else [low]
    return b"location\x12" + bytes(length) + text
