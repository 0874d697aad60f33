"""AdamW, optionally with Muon for hidden weight matrices, on a warmup and linear decay schedule."""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn

MIN_MUON_CHANNEL_COUNT = 8  # input and output layers have fewer channels, and stay with AdamW
MUON_MOMENTUM, MUON_WEIGHT_DECAY = 0.95, 0.02
NEWTON_SCHULZ_COEFFICIENTS = (3.4445, -4.775, 2.0315)
WARMUP_FRACTION = 0.04


@dataclass(frozen=True)
class OptimizerConfig:
    """The hyperparameters of one optimization."""

    step_count: int
    learning_rate: float
    """The peak learning rate of AdamW."""
    muon_learning_rate: float | None = None
    """The peak learning rate of Muon. With None, AdamW updates every parameter."""
    decay_fraction: float = 0.7
    """The final fraction of the steps, over which the learning rates fall linearly to zero."""
    weight_decay: float = 0.05
    max_gradient_norm: float = 2.0
    time_limit_s: float | None = None
    """Steps are skipped evenly to finish the schedule in this wall time. The result then depends on the machine."""


class ScheduledOptimizer:
    """Updates the trainable parameters of `network`, without synchronizing the host with a GPU."""

    def __init__(self, network: nn.Module, config: OptimizerConfig) -> None:
        self._config = config
        self._parameters = [parameter for parameter in network.parameters() if parameter.requires_grad]
        muon_weights = list(filter(_is_hidden_weight, self._parameters)) if config.muon_learning_rate else []
        others = [parameter for parameter in self._parameters if not (muon_weights and _is_hidden_weight(parameter))]
        self._optimizers: list[torch.optim.Optimizer] = [
            torch.optim.AdamW(others, config.learning_rate, (0.9, 0.98), weight_decay=config.weight_decay, fused=True)
        ]
        if config.muon_learning_rate and muon_weights:
            self._optimizers.append(_Muon(muon_weights, {"lr": config.muon_learning_rate}))

    def minimize_loss(self, loss: Tensor, step: int) -> None:
        """Take one step down the gradient of `loss`, at the learning rates of the zero-based `step`."""
        config = self._config
        for parameter in self._parameters:
            parameter.grad = None
        loss.backward()
        nn.utils.clip_grad_norm_(self._parameters, config.max_gradient_norm, foreach=True)
        warmup = (step + 1) / (WARMUP_FRACTION * config.step_count)
        decay = (config.step_count - step) / (config.decay_fraction * config.step_count)
        for optimizer in self._optimizers:
            optimizer.param_groups[0]["lr"] = optimizer.defaults["lr"] * min(warmup, 1, decay)
            optimizer.step()

    def get_state(self) -> list[dict[str, Any]]:
        return [optimizer.state_dict() for optimizer in self._optimizers]

    def load_state(self, states: list[dict[str, Any]]) -> None:
        for optimizer, state in zip(self._optimizers, states, strict=True):
            optimizer.load_state_dict(state)


class _Muon(torch.optim.Optimizer):
    """The algorithm of `torch.optim.Muon`, for convolution kernels too, and in float32 on a CPU.

    torch's always computes in bfloat16. On a CPU without it, that takes 0.39 s of a refiner's 1.04 s step.
    """

    @torch.no_grad()
    def step(self, closure: None = None) -> None:  # type: ignore[override]
        learning_rate = self.param_groups[0]["lr"]
        a, b, c = NEWTON_SCHULZ_COEFFICIENTS
        for weight in self.param_groups[0]["params"]:
            if weight.grad is None:
                continue
            if not (state := self.state[weight]):
                state["momentum"] = torch.zeros_like(weight)
            direction = weight.grad.lerp(state["momentum"].lerp_(weight.grad, 1 - MUON_MOMENTUM), MUON_MOMENTUM)
            matrix = direction.flatten(1).to(torch.bfloat16 if weight.is_cuda else torch.float32)
            aspect_ratio = len(matrix) / matrix.shape[1]
            matrix = (matrix.T if aspect_ratio > 1 else matrix) / matrix.norm().clamp(min=1e-7)
            for _ in range(5):  # moves the singular values close to 1
                gram = matrix @ matrix.T
                matrix = torch.addmm(matrix, torch.addmm(gram, gram, gram, beta=b, alpha=c), matrix, beta=a)
            update = (matrix.T if aspect_ratio > 1 else matrix).reshape(weight.shape)
            weight.mul_(1 - learning_rate * MUON_WEIGHT_DECAY)
            weight.add_(update, alpha=-learning_rate * max(aspect_ratio, 1) ** 0.5)


def _is_hidden_weight(parameter: Tensor) -> bool:
    return parameter.ndim >= 2 and min(parameter.shape[:2]) >= MIN_MUON_CHANNEL_COUNT
