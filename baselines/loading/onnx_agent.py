"""Act with an ONNX file, on ONNX Runtime's CPU. The file holds no code."""

from pathlib import Path

import numpy as np

from vigen.baselines.agents import USE_A_FACTORY, BuiltAgent, Observation, needing_extra
from vigen.baselines.loading.input_layouts import InputLayout
from vigen.errors import InputError

_TYPES = {"tensor(uint8)": np.uint8, "tensor(float16)": np.float16, "tensor(double)": np.float64}


class OnnxAgent(BuiltAgent):
    """Pixels are 0 to 255, in the input's own type. The actions are the output so named, or else
    the first."""

    algorithm = None
    assumed = ("pixels from 0 to 255",)

    def __init__(self, path: Path) -> None:
        with needing_extra("onnx"):
            import onnxruntime
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.log_severity_level = 4  # its errors are raised too
        try:
            self._session = onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])
        except Exception as error:  # its errors share no other class
            reason = str(error).rpartition(" : ")[2].strip().rstrip(".")
            raise InputError(f"ONNX Runtime cannot load it ({reason}). Export it again.") from None
        self._inputs = self._session.get_inputs()
        outputs = self._session.get_outputs()
        output = next((o for o in outputs if o.name.casefold().startswith("action")), outputs[0])
        self._output = output.name
        if not all(type(n) is int for each in self._inputs for n in each.shape[1:]):
            raise InputError(f"only the batch of its inputs may vary in size. {USE_A_FACTORY}")
        self.layout = InputLayout({each.name: tuple(each.shape[1:]) for each in self._inputs})
        blank = {each.name: np.zeros(each.shape[1:]) for each in self._inputs}
        super().__init__(None, self._run(blank).size)
        content = path.read_bytes()
        # A large model keeps its tensors in files that it names.
        beside = (other for other in path.parent.iterdir() if other != path and other.is_file())
        self.files = [other for other in beside if _location(other.name) in content]

    def act(self, observation: Observation) -> np.ndarray:
        return self._run(self.layout.inputs(observation))

    def _run(self, inputs: dict[str, np.ndarray]) -> np.ndarray:
        batch = {}
        for each in self._inputs:
            rows = each.shape[0] if type(each.shape[0]) is int else 1
            batch[each.name] = np.array([inputs[each.name]] * rows, _TYPES.get(each.type, "f4"))
        [actions] = self._session.run([self._output], batch)
        return actions[0] if actions.ndim > 1 else actions


def _location(name: str) -> bytes:
    """The protobuf entry that gives `name` as the place of a tensor's data."""
    return b"location\x12" + bytes([len(name.encode())]) + name.encode()
