"""These are the class names in the pickled agents of RL-ViGen, DrQ-v2, DMC-GB and DMC-GB2."""

# The agent's class gives the algorithm. RL-ViGen's are spelled as in the published scores.
_RL_VIGEN_AGENTS = {
    "drqv2.DrQV2Agent": "DrQ-v2",
    "drq.DrQAgent": "DrQ",
    "curl.CURLAgent": "CURL",
    "svea.SVEAAgent": "SVEA",
    "srm.SRMAgent": "SRM",
    "pieg.PIEGAgent": "PIE-G",
    "sgqn.SGQNAgent": "SGQN",
    "vrl3_agent.VRL3Agent": "VRL3",
}
# DMC-GB's CURL, DrQ and SVEA are other networks than RL-ViGen's, and must not be pooled with them.
DMC_GB_AGENTS = {
    f"algorithms.{name.lower()}.{name}": f"{name} (DMC-GB)"
    for name in ("SAC", "RAD", "CURL", "PAD", "SODA", "DrQ", "SVEA")
}
# These render 100 pixels and keep the middle 84, which frames the scene more tightly.
DMC_GB_CROPPING = {f"{name} (DMC-GB)" for name in ("RAD", "CURL", "PAD", "SODA")}
DMC_GB2_AGENTS = {
    "algos.sada.AGENT": "SADA",
    "algos.svea.AGENT": "SVEA (DMC-GB2)",
    "algos.drq.AGENT": "DrQ (DMC-GB2)",
}

# The other classes that those agents hold: by module, with spaces between the names.
_ACTOR_CRITIC = "Actor Critic RandomShiftsAug"
_RL_VIGEN_PARTS = {
    "drqv2": f"{_ACTOR_CRITIC} Encoder",
    "drq": f"{_ACTOR_CRITIC} Encoder",
    "curl": "CNNEncoder CURLHead",
    "svea": f"{_ACTOR_CRITIC} SharedCNN",
    "pieg": f"{_ACTOR_CRITIC} ResEncoder",
    "sgqn": "CNNEncoder AttributionPredictor AttributionDecoder",
    "vrl3_agent": f"{_ACTOR_CRITIC} RLEncoder Identity",
    "stage1_models": "ResNet84 OneLayerBlock",
    "utils": "Timer DenseParallel",
}
_OTHER_PARTS = {
    "algorithms.modules": "Actor Critic QFunction Encoder SharedCNN HeadCNN RLProjection "
    "CenterCrop NormalizeImg Flatten CURLHead InverseDynamics SODAPredictor SODAMLP",
    "algos.sada": "Actor Encoder",
    "algos.svea": "Encoder",
    "builtins": "dict list int",
    "numpy": "dtype",
    "numpy.core.multiarray": "scalar",
    "numpy._core.multiarray": "scalar",
    "omegaconf.base": "ContainerMetadata Metadata",
    "omegaconf.listconfig": "ListConfig",
    "omegaconf.nodes": "AnyNode",
    "torch.nn.modules.activation": "ReLU Tanh",
    "torch.nn.modules.batchnorm": "BatchNorm1d BatchNorm2d",
    "torch.nn.modules.container": "Sequential",
    "torch.nn.modules.conv": "Conv2d",
    "torch.nn.modules.linear": "Identity Linear",
    "torch.nn.modules.normalization": "LayerNorm",
    "torch.nn.modules.pooling": "AdaptiveAvgPool2d MaxPool2d",
    "torch.optim.adam": "Adam",
    "torchvision.models.resnet": "BasicBlock ResNet",
    "torchvision.transforms.functional": "InterpolationMode",
    "torchvision.transforms.transforms": "CenterCrop Compose Normalize Resize",
    "typing": "Any",
}


def _qualified_names(parts: dict[str, str]) -> list[str]:
    return [f"{module}.{name}" for module, names in parts.items() for name in names.split()]


# RL-ViGen imports its modules both with and without their package, even within one file.
_PREFIXES = ("", "algos.")
ALGORITHMS = (
    DMC_GB_AGENTS
    | DMC_GB2_AGENTS
    | {
        prefix + name: algorithm
        for name, algorithm in _RL_VIGEN_AGENTS.items()
        for prefix in _PREFIXES
    }
)
KNOWN_CLASSES = (
    *ALGORITHMS,
    *(prefix + name for name in _qualified_names(_RL_VIGEN_PARTS) for prefix in _PREFIXES),
    *_qualified_names(_OTHER_PARTS),
)
