import sys
import types
from contextlib import contextmanager

import numpy as np
import pytest
import torch
from torch import nn


@pytest.fixture
def frames():
    return np.random.default_rng(0).integers(0, 256, (3, 9, 84, 84), dtype=np.uint8)


class Foreign:
    """Builds agents of other tools' classes, which exist only while they are saved."""

    def __init__(self):
        self.classes = {}
        torch.manual_seed(0)

    def new(self, name, base=nn.Module, **attributes):
        module, _, short = name.rpartition(".")
        cls = self.classes.setdefault(name, type(short, (base,), {"__module__": module}))
        instance = cls()
        for key, value in attributes.items():
            setattr(instance, key, value)
        return instance

    @contextmanager
    def installed(self):
        with pytest.MonkeyPatch.context() as patch:
            for name, cls in self.classes.items():
                *packages, short = name.split(".")
                for depth in range(1, len(packages) + 1):
                    package = ".".join(packages[:depth])
                    if package not in sys.modules:
                        patch.setitem(sys.modules, package, types.ModuleType(package))
                setattr(sys.modules[cls.__module__], short, cls)
            yield

    def save(self, content, path, **options):
        with self.installed():
            torch.save(content, path, **options)
        return path

    @staticmethod
    def convolutions(depth):
        layers = [nn.Conv2d(9, 32, 3, 2)]
        for _ in range(depth - 1):
            layers += [nn.ReLU(), nn.Conv2d(32, 32, 3)]
        for layer in layers[::2]:
            nn.init.orthogonal_(layer.weight, 2**0.5)  # so that the image reaches the output
        return layers

    @staticmethod
    def trunk(inputs):
        return nn.Sequential(nn.Linear(inputs, 10), nn.LayerNorm(10), nn.Tanh())

    @staticmethod
    def perceptron(outputs):
        return nn.Sequential(
            nn.Linear(10, 16), nn.ReLU(), nn.Linear(16, 16), nn.ReLU(), nn.Linear(16, outputs)
        )

    def drqv2_family(self, agent_class, encoder_class, trio="drqv2"):
        """The agent, and the function of observations that its tool would compute."""
        if encoder_class.endswith("SharedCNN"):
            layers, features = nn.Sequential(*self.convolutions(11)), 14112
            encoder = self.new(encoder_class, layers=layers)
        else:
            layers, features = nn.Sequential(*self.convolutions(4), nn.ReLU()), 39200
            encoder = self.new(encoder_class, convnet=layers)
        project = nn.Identity()
        if encoder_class.endswith("CNNEncoder"):
            project = encoder.projector = nn.Linear(features, 512)
            features = 512
        actor = self.new(f"{trio}.Actor", trunk=self.trunk(features), policy=self.perceptron(7))
        agent = self.new(
            agent_class,
            object,
            encoder=encoder,
            actor=actor,
            critic=self.new(f"{trio}.Critic", q=self.new("utils.DenseParallel")),
            actor_opt=torch.optim.Adam(actor.parameters()),
            device=torch.device("cuda:0"),
        )

        def act(pixels):
            features = project(layers(torch.tensor(pixels) / 255 - 0.5).flatten(1))
            return actor.policy(actor.trunk(features)).tanh().detach().numpy()

        return agent, act

    def dmc_gb(self, name):
        def part(short, **attributes):
            return self.new(f"algorithms.modules.{short}", **attributes)

        layers = nn.Sequential(part("CenterCrop"), part("NormalizeImg"), *self.convolutions(11))
        trunk = self.trunk(14112)
        encoder = part(
            "Encoder",
            shared_cnn=part("SharedCNN", layers=layers),
            head_cnn=part("HeadCNN", layers=nn.Sequential(part("Flatten"))),
            projection=part("RLProjection", projection=trunk),
        )
        actor = part("Actor", encoder=encoder, mlp=self.perceptron(12))
        extras = [part(n) for n in ("CURLHead", "InverseDynamics", "SODAPredictor", "SODAMLP")]
        agent = self.new(
            f"algorithms.{name.lower()}.{name}",
            object,
            actor=actor,
            extras=[*extras, nn.BatchNorm1d(2)],
            target_entropy=np.int64(-6),
        )

        def act(pixels84):
            features = layers[2:](torch.tensor(pixels84) / 255).flatten(1)
            return actor.mlp(trunk(features))[:, :6].tanh().detach().numpy()

        return agent, act


@pytest.fixture
def foreign():
    return Foreign()
