"""Act with a TorchScript or `torch.export` file. Loading one runs the code in it."""

import io
import warnings
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from vigen.baselines.agents import BuiltAgent, observation_space_of
from vigen.baselines.devices import full_precision
from vigen.baselines.loading.file_kinds import FileKind
from vigen.errors import InputError

DEFAULT_IMAGE_SIZE = 84


class _OperatorCall(NamedTuple):
    operator: str
    arguments: dict[str, Any]  # by name


class ProgramAgent(BuiltAgent):
    """This agent calls a program on stacks of frames, with pixels from 0 to 255.

    It has no `act_batch`, since the program may keep state or mix a batch's rows.
    """

    def __init__(self, path: Path, kind: FileKind, device: torch.device) -> None:
        self._device = device
        content = path.read_bytes()
        self._read = lambda: _read_program(content, kind, device)
        self._program, example = self._read()
        self._batch_size = 1
        self._dtype = torch.float32
        self.image_size = DEFAULT_IMAGE_SIZE
        if example is not None:
            self._batch_size = int(example.shape[0])
            self._dtype = example.dtype
            self.image_size = int(example.shape[-1])
        action_size = self._find_action_size()
        super().__init__(observation_space_of(self.image_size), action_size)
        self.reset()

    def _find_action_size(self) -> int:
        """Return the size of the action on black frames, or refuse a program that gives none."""
        shape = (9, self.image_size, self.image_size)
        try:
            (action_size,) = self.act(np.zeros(shape, np.uint8)).shape
        except Exception as error:
            raise InputError(
                f"it does not map a batch of shape {(self._batch_size, *shape)} to one tensor of "
                f"actions ({_last_line(error)}). Wrap it, and pass --agent file.py:factory."
            ) from None
        return action_size

    def reset(self) -> None:
        self._program, _ = self._read()  # the only way to clear whatever state it keeps

    def act(self, observation: np.ndarray) -> np.ndarray:
        pixels = torch.from_numpy(np.stack([observation] * self._batch_size))
        with torch.no_grad(), full_precision(self._device):
            actions = self._program(pixels.to(self._device, self._dtype))
        if not isinstance(actions, Tensor):
            raise TypeError(f"it returned a {type(actions).__name__}")
        return (actions[0] if actions.ndim > 1 else actions).float().cpu().numpy()


def _read_program(
    content: bytes, kind: FileKind, device: torch.device
) -> tuple[Callable[[Tensor], Any], Tensor | None]:
    """Return the program, and the example input that it was exported with, if it has one."""
    try:
        with warnings.catch_warnings(), io.BytesIO(content) as file:
            warnings.simplefilter("ignore")  # of deprecations, which the user cannot act on here
            if kind == "torchscript":
                script = torch.jit.load(file, map_location=device).eval()
                _refuse_training_mode(_calls_of_script(script))
                return script, None
            from torch.export.passes import move_to_device_pass

            program = torch.export.load(file)
            _refuse_training_mode(_calls_of_export(program))
            example = program.example_inputs[0][0] if program.example_inputs else None
            return move_to_device_pass(program, device).module(), example
    except InputError:
        raise
    except Exception as error:
        raise InputError(
            f"torch {torch.__version__} cannot load it ({_last_line(error)}). Export it again."
        ) from None


def _refuse_training_mode(calls: Iterable[_OperatorCall]) -> None:
    """Refuse a program whose dropout or BatchNorm is in training mode.

    Tracing and exporting fix each layer's mode, which `eval()` can then no longer change.
    """
    for operator, arguments in calls:
        is_training = arguments.get("train") is True or arguments.get("training") is True
        drops = arguments.get("p", arguments.get("dropout", 0)) != 0
        if is_training and (drops or arguments.get("running_mean") is not None):
            raise InputError(
                f"it was exported in training mode, so {operator} acts as it does in training. "
                "Call eval() on the network, and export it again."
            )


def _calls_of_export(program: Any) -> Iterator[_OperatorCall]:
    for node in program.graph.nodes:
        if schema := getattr(node.target, "_schema", None):
            names = (argument.name for argument in schema.arguments)
            arguments = dict(zip(names, node.args, strict=False)) | dict(node.kwargs)
            yield _OperatorCall(schema.name, arguments)


def _calls_of_script(script: Any) -> Iterator[_OperatorCall]:
    """Yield the script's calls. An argument that is no constant appears as the graph's value."""
    for node in script.inlined_graph.nodes():
        if node.kind().startswith("aten::") and node.schema().startswith("aten::"):
            names = (argument.name for argument in torch._C.parse_schema(node.schema()).arguments)
            values = (
                value.toIValue() if value.node().kind() == "prim::Constant" else value
                for value in node.inputs()
            )
            yield _OperatorCall(node.kind(), dict(zip(names, values, strict=False)))


def _last_line(error: Exception) -> str:
    return (str(error).strip().splitlines() or [type(error).__name__])[-1]
