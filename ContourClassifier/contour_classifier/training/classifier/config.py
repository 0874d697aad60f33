"""The settings of classifier training. The paper's networks are settings of the same code."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

Coordinates = Literal["none", "pixels", "image plane", "image", "brain", "eyes and brainstem", "any anchor"]

RESNET18_WIDTHS = (64, 128, 256, 512)


@dataclass(frozen=True)
class SliceConfig:
    """The slice network's inputs, size and optimization."""

    image: Literal["none", "slice", "neighbors"] = "neighbors"
    coordinates: Coordinates = "any anchor"
    """`any anchor` is the product's setting: the frame that a random subset of organs positions, and also no frame."""
    use_length: bool = True
    stage_widths: tuple[int, ...] = (16, 48, 96, 128)
    """The channel counts that remain of ResNet18's four stages."""
    hidden_width: int = 128
    dropout: tuple[float, float] = (0.1, 0.05)
    small_organ_weight: float = 2.0
    """The class weight of the cochleae and the pituitary."""
    use_other_class: bool = True
    """Whether to train on structures that are none of the organs."""
    learning_rate: float = 2e-3
    muon_learning_rate: float | None = 0.015
    """Muon needs fewer steps than AdamW, but on a GPU its many small kernels take longer than a step."""
    batch_size: int = 128
    step_count: int = 5000
    pretrained: bool = True


@dataclass(frozen=True)
class SetConfig:
    """The set network's size and optimization."""

    member_count: int = 1
    learning_rate: float = 2e-3
    muon_learning_rate: float | None = 0.015
    batch_size: int = 64
    """In sets."""
    step_count: int = 6000


@dataclass(frozen=True)
class TrainingConfig:
    """The settings of a run. The defaults take about 90 minutes on one processor core."""

    seed: int = 0
    sample_count: int = 3600
    slices: SliceConfig = SliceConfig()
    sets: SetConfig = SetConfig()
    fold_count: int = 3
    validated_fold_count: int = 3
    """The number of folds for which a model is trained and validated."""
    fold_step_fraction: float = 0.25
    """The steps of a fold's model, as a fraction of the final model's."""
    time_limit_s: float | None = None
    """The approximate wall time of the run. Samples and steps that do not fit are skipped."""
    base_model_directory: Path | None = None
    """A model whose set network is the initial one."""

    @property
    def validation_sample_count(self) -> int:
        """Per validated fold."""
        return max(self.sample_count // 60, 1)


GPU_CONFIG = TrainingConfig(
    sample_count=21000,
    slices=SliceConfig(learning_rate=3e-3, muon_learning_rate=None, batch_size=1024, step_count=10000),
    sets=SetConfig(member_count=3, learning_rate=3e-3, muon_learning_rate=None, batch_size=256, step_count=20000),
    fold_step_fraction=0.5,
)


def serialize_config(config: TrainingConfig) -> dict[str, object]:
    """Return `config` under the keys of `model.json` and of the resume check."""
    from ...classifier.model import load_model  # every command imports this module for its defaults

    slices = config.slices
    return {
        "seed": config.seed,
        "scenes": config.sample_count,
        "slices": {
            "image": slices.image,
            "coordinates": slices.coordinates,
            "length": slices.use_length,
            "widths": slices.stage_widths,
            "hidden": slices.hidden_width,
            "dropout": slices.dropout,
            "small_organ_weight": slices.small_organ_weight,
            "reject": slices.use_other_class,
            "learning_rate": slices.learning_rate,
            "muon_learning_rate": slices.muon_learning_rate,
            "batch": slices.batch_size,
            "steps": slices.step_count,
            "pretrained": slices.pretrained,
        },
        "sets": {
            "members": config.sets.member_count,
            "learning_rate": config.sets.learning_rate,
            "muon_learning_rate": config.sets.muon_learning_rate,
            "batch": config.sets.batch_size,
            "steps": config.sets.step_count,
        },
        "folds": config.fold_count,
        "validated_folds": config.validated_fold_count,
        "fold_step_fraction": config.fold_step_fraction,
        "time_limit_s": config.time_limit_s,
        "base_model": config.base_model_directory and load_model(config.base_model_directory).checksum,
    }


_PAPER = SliceConfig(
    stage_widths=RESNET18_WIDTHS,
    hidden_width=64,
    dropout=(0.6, 0.2),
    small_organ_weight=10,
    use_other_class=False,
    learning_rate=1.5e-3,
    muon_learning_rate=None,
    batch_size=256,
)
_POSITION = replace(_PAPER, image="none", use_length=False, hidden_width=32, dropout=(0, 0), learning_rate=3e-3)
_SHAPE = replace(_PAPER, coordinates="none", use_length=False)

PAPER_VARIANTS = {
    "PU": replace(_POSITION, coordinates="pixels", hidden_width=0),
    "PU-32": replace(_POSITION, coordinates="pixels"),
    "PN": replace(_POSITION, coordinates="image plane", hidden_width=0),
    "PN-32": replace(_POSITION, coordinates="image plane"),
    "PN-32Z": replace(_POSITION, coordinates="image"),
    "PA-32Z": replace(_POSITION, coordinates="brain"),
    "SS": replace(_SHAPE, image="slice"),
    "SM": _SHAPE,
    "CN": replace(_PAPER, coordinates="image"),
    "CA-B": replace(_PAPER, coordinates="brain"),
    "CA-E": replace(_PAPER, coordinates="eyes and brainstem"),
}
"""Table 2 of Livermore et al. 2022. Each combined network gives two of its rows: per slice and after voting."""
