"""Load ResNet-18's ImageNet weights from the Hugging Face hub or from a file.

PIE-G uses them for its encoder.
"""

import re
from pathlib import Path

from torch import Tensor, nn

from vigen.baselines.loading.pickles import read_pickle
from vigen.errors import InputError
from vigen.files import file_sha256

PAPER_RESNET = "timm/resnet18.tv_in1k"  # torchvision's, which RL-ViGen uses
_FILE_SUFFIXES = (".safetensors", ".pt", ".pth", ".bin", ".ckpt")


def load_resnet(layers: nn.Module, source: str) -> dict[str, str]:
    """Load the weights into `layers`, and return their source and SHA-256.

    `layers` is part of a ResNet-18, with torchvision's names for its parameters. `source` is a
    file, or the name of a model on the hub.
    """
    path = weights_file(source)
    tensors = _read_tensors(path)
    wanted = layers.state_dict()
    for name, own in wanted.items():
        if isinstance(tensors.get(name), Tensor) and tensors[name].ndim:
            tensors[name] = tensors[name][: len(own)]  # a small encoder takes the first filters
        if not isinstance(tensors.get(name), Tensor) or tensors[name].shape != own.shape:
            raise InputError(
                f"{source} has no tensor '{name}' of shape {tuple(own.shape)}. Give a ResNet-18 "
                f"with torchvision's names, such as {PAPER_RESNET}."
            )
    layers.load_state_dict({name: tensors[name] for name in wanted})
    local = path == Path(source).expanduser()
    return {"source": path.name if local else source, "sha256": file_sha256(path)}


def weights_file(source: str) -> Path:
    """Return the file that `source` names, and download it if it is a model on the hub."""
    path = Path(source).expanduser()
    if path.is_file():
        return path
    if path.suffix in _FILE_SUFFIXES or not re.fullmatch(r"\w[\w.-]*/[\w.-]+", source):
        raise InputError(f"There is no file {source}. Give ResNet-18's weights, or a model's name.")
    return _download(source)


def _download(model: str) -> Path:
    from huggingface_hub import hf_hub_download

    try:
        return Path(hf_hub_download(model, "model.safetensors"))
    except Exception as error:  # the hub's client has no common base for its errors
        raise InputError(
            f"Cannot download {model} from the Hugging Face hub ({type(error).__name__}). Check "
            "the name and the connection, or give a file of ResNet-18's weights with --resnet."
        ) from None


def _read_tensors(path: Path) -> dict[str, Tensor]:
    from safetensors import SafetensorError
    from safetensors.torch import load_file

    try:
        content = load_file(path) if path.suffix == ".safetensors" else read_pickle(path)
    except (SafetensorError, InputError) as error:
        raise InputError(f"Cannot read ResNet-18's weights from {path}: {error}") from None
    return content if isinstance(content, dict) else {}
