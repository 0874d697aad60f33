"""The set network: a graph attention network over each structure's votes, shape and relations to its neighbors."""

import torch
from torch import Tensor, nn

from ...anatomy.organs import CLASSES
from ...classifier.relations import RELATION_FEATURE_COUNT
from ...classifier.shape import SHAPE_FEATURE_COUNT

WIDTH, PAIR_WIDTH, HEAD_COUNT, LAYER_COUNT = 128, 64, 4, 3
DROPOUT = 0.1


class MessagePassingLayer(nn.Module):
    """Updates each structure's state with the attention-weighted messages of its neighbors."""

    def __init__(self) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(WIDTH)
        self.target_projection = nn.Linear(WIDTH, PAIR_WIDTH)
        self.source_projection = nn.Linear(WIDTH, PAIR_WIDTH, bias=False)
        self.pair_projection = nn.Linear(PAIR_WIDTH, PAIR_WIDTH, bias=False)
        self.attention = nn.Linear(PAIR_WIDTH, HEAD_COUNT, bias=False)
        self.update = nn.Sequential(
            nn.Linear(WIDTH + HEAD_COUNT * PAIR_WIDTH, 2 * WIDTH),
            nn.GELU(),
            nn.Dropout(DROPOUT),
            nn.Linear(2 * WIDTH, WIDTH),
        )

    def forward(self, states: Tensor, pairs: Tensor, neighbors: Tensor, attention_bias: Tensor | None) -> Tensor:
        normalized = self.norm(states)
        # The gradient of `index_select` is much faster than that of indexing, and float32 keeps its sums accurate.
        sources = self.source_projection(normalized).float().index_select(0, neighbors.flatten()).view_as(pairs)
        targets = self.target_projection(normalized).unsqueeze(1)
        messages = self.pair_projection(pairs).add_(targets).add_(sources.to(pairs.dtype)).relu_()
        scores = self.attention(messages).transpose(1, 2)
        weights = (scores if attention_bias is None else scores + attention_bias).softmax(dim=2)
        return states + self.update(torch.cat([normalized, (weights @ messages).flatten(1)], dim=1))


class SetNetwork(nn.Module):
    """Structures → class scores. A batch is one graph in which no structure has a neighbor in another set."""

    def __init__(self, class_count: int) -> None:
        super().__init__()
        self.structure_encoder = nn.Sequential(
            nn.Linear(SHAPE_FEATURE_COUNT + class_count, 2 * WIDTH), nn.GELU(), nn.Linear(2 * WIDTH, WIDTH)
        )
        self.relation_encoder = nn.Sequential(nn.Linear(RELATION_FEATURE_COUNT, PAIR_WIDTH), nn.ReLU())
        self.layers = nn.ModuleList(MessagePassingLayer() for _ in range(LAYER_COUNT))
        self.classifier = nn.Sequential(nn.LayerNorm(WIDTH), nn.Linear(WIDTH, class_count))

    def forward(
        self, shapes: Tensor, votes: Tensor, relations: Tensor, neighbors: Tensor, attention_bias: Tensor | None = None
    ) -> Tensor:
        """`relations` is (n, k, f) and `neighbors` (n, k). `attention_bias` (n, 1, k) is -inf for padding."""
        states = self.structure_encoder(torch.cat([shapes, 2 * votes.sqrt()], dim=1)).float()
        pairs = self.relation_encoder(relations)
        for layer in self.layers:
            states = layer(states, pairs, neighbors, attention_bias)
        return self.classifier(states).float()


class SetEnsemble(nn.Module):
    """The log probabilities of the mean scores of independently initialized set networks."""

    def __init__(self, member_count: int, class_count: int = len(CLASSES)) -> None:
        super().__init__()
        self.members = nn.ModuleList(SetNetwork(class_count) for _ in range(member_count))

    def forward(self, *inputs: Tensor) -> Tensor:
        return torch.stack([member(*inputs) for member in self.members]).mean(dim=0).log_softmax(dim=1)
