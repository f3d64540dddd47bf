"""CURL (Laskin et al., 2020), as RL-ViGen has it: a contrastive step, with no momentum encoder."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from vigen.baselines.algorithms.drqv2 import DrQV2
from vigen.baselines.algorithms.settings import Rate, Settings, setting
from vigen.baselines.replay import Batch


class CurlSettings(Settings):
    encoder: str = "projected"
    auxiliary_rate: Rate = setting(1e-4, "learning rate of the method's own head")


class Curl(DrQV2):
    name = "CURL"
    Settings = CurlSettings

    def build_extras(self) -> None:
        self.similarity = nn.Parameter(torch.rand(self.encoded_size, self.encoded_size))

    def start(self, device: torch.device) -> None:
        super().start(device)
        rate = self.settings.auxiliary_rate
        self.add_optimiser("similarity", [self.similarity], lr=rate, betas=(0.99, 0.999))

    def auxiliary(self, batch: Batch, pixels: Tensor) -> dict[str, Tensor]:
        """Take a contrastive step, in which two random shifts of one stack are a positive pair."""
        queries = self.encode(self.shift(batch.pixels), batch.joints)
        with torch.no_grad():
            keys = self.encode(self.shift(batch.pixels), batch.joints)
        logits = queries @ self.similarity @ keys.T  # (batch, batch), positives on the diagonal
        loss = -functional.log_softmax(logits, dim=1).diagonal().mean()
        self.descend(loss, "encoder", "similarity")
        return {"contrastive_loss": loss}
