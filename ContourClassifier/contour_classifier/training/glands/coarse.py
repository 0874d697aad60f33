"""The training stages that lead from cases to a locator and two coarse ensembles."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from torch import nn

from ...cases import Case
from ...errors import InputError
from ...glands.config import ModelConfig
from ...glands.gland_types import GLAND_TYPES, PAROTID, SUBMANDIBULAR, GlandType
from ...glands.grids import FWHM_PER_VOXEL
from .crops import CropGenerator, Example
from .dataset import Scan, collect_examples, estimate_typical_spacing_mm, read_scans
from .locator_patches import create_locator_task
from .self_training import create_pseudo_labels
from .stages import Stage, StageRunner, TrainingTask

LOCATOR_STEP_COUNT, LOCATOR_RATE_MULTIPLIER = 8000, 1.3
PRETRAINING_STEP_COUNT = 24000
PAROTID_STEP_COUNT, PAROTID_RATE_MULTIPLIER = 1000, 0.6
TEACHER_STEP_COUNT = 600
SUBMANDIBULAR_STEP_COUNT = 1200

TEACHER_COUNT = 3
CONTOURED_FRACTION = 0.4  # of the sampled crops, when model-labeled glands join contoured ones
MIN_DEFAULT_PIXEL_MM = 3.9  # the refiners supply the detail, and finer members would slow down inference


@dataclass
class CoarsePipeline:
    runner: StageRunner
    config: ModelConfig
    training: list[Scan]
    validation: list[Scan]

    @classmethod
    def from_cases(
        cls, cases: Sequence[Case], validation_patients: Collection[str], runner: StageRunner
    ) -> "CoarsePipeline":
        typical_mm = estimate_typical_spacing_mm(cases)
        pixel_mm = runner.settings.spacing_mm or max(typical_mm[0], MIN_DEFAULT_PIXEL_MM)
        spacing_mm = (pixel_mm, pixel_mm, min(max(typical_mm[2], 2.5), 3.0))
        config = ModelConfig(spacing_mm, tuple(round(FWHM_PER_VOXEL * step, 2) for step in spacing_mm))
        scans = read_scans(cases, config)
        training = [scan for scan in scans if scan.patient not in validation_patients]
        for gland_type in GLAND_TYPES:
            if not any(example.label for example in collect_examples(gland_type, training)):
                raise InputError(f"No training patient has both a CT and a {gland_type.root} contour.")
        return cls(runner, config, training, [scan for scan in scans if scan.patient in validation_patients])

    @property
    def locator(self) -> nn.Module:
        return self._pretrained_networks[1]

    def create_generator(self, gland_type: GlandType) -> CropGenerator:
        return CropGenerator(gland_type, self.config, self.runner.settings.augmentation, self.runner.settings.loss)

    def train_parotid_members(self, member_count: int) -> list[nn.Module]:
        """Fine-tune the pretrained network with each member's seed, at a rate that lets the members diverge."""
        task, pretrained = self._parotid_task, self._pretrained_networks[0]
        names = (f"{PAROTID.root}-{number:02}" for number in range(1, member_count + 1))
        return self.runner.train_stages(
            *(Stage(name, task, PAROTID_STEP_COUNT, PAROTID_RATE_MULTIPLIER, pretrained) for name in names)
        )

    def train_submandibular_members(
        self, member_count: int, name: str = SUBMANDIBULAR.root, excluded_patients: Collection[str] = ()
    ) -> list[nn.Module]:
        """Train teachers on the contoured glands, label the other scans with them, and train the members on both.

        Each network starts from the parotid member with its number.
        """
        generator, parotid_members = self.create_generator(SUBMANDIBULAR), self.train_parotid_members(member_count)

        def train_networks(prefix: str, task: TrainingTask, step_count: int, network_count: int) -> list[nn.Module]:
            initial_networks = enumerate(parotid_members[:network_count], 1)
            return self.runner.train_stages(
                *(Stage(f"{prefix}-{n:02}", task, step_count, initial_network=each) for n, each in initial_networks)
            )

        training, validation = (
            [scan for scan in scans if scan.patient not in excluded_patients]
            for scans in (self.training, self.validation)
        )
        contoured = collect_examples(SUBMANDIBULAR, training)
        teacher_task = generator.create_task(contoured, [])
        teachers = train_networks(f"{name}-teacher", teacher_task, TEACHER_STEP_COUNT, TEACHER_COUNT)
        pseudo_labeled = create_pseudo_labels(training, generator, self.locator, teachers)
        ratio = _count_glands(contoured) / max(_count_glands(pseudo_labeled), 1)
        weight = min(ratio * (1 / CONTOURED_FRACTION - 1), 1.0)
        validation_examples = collect_examples(SUBMANDIBULAR, validation)
        if not any(example.label for example in validation_examples):
            validation_examples += create_pseudo_labels(validation, generator, self.locator, teachers)
        examples = contoured + [replace(example, weight=weight) for example in pseudo_labeled]
        task = generator.create_task(examples, validation_examples)
        return train_networks(name, task, SUBMANDIBULAR_STEP_COUNT, member_count)

    @cached_property
    def _parotid_task(self) -> TrainingTask:
        training, validation = (collect_examples(PAROTID, scans) for scans in (self.training, self.validation))
        return self.create_generator(PAROTID).create_task(training, validation)

    @cached_property
    def _pretrained_networks(self) -> list[nn.Module]:
        """The parotid network and the locator. One long training beats eleven short ones of the same total cost."""
        locator_task = create_locator_task(self.training, self.validation, self.config.locator)
        return self.runner.train_stages(
            Stage(f"{PAROTID.root}-pretrained", self._parotid_task, PRETRAINING_STEP_COUNT),
            Stage("locator", locator_task, LOCATOR_STEP_COUNT, LOCATOR_RATE_MULTIPLIER),
        )


def _count_glands(examples: Sequence[Example]) -> int:
    return len({(example.patient, example.name) for example in examples})
