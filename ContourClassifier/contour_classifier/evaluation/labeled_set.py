"""A case prepared for repeated classification with other names or fewer structures."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from ..cases import Case, read_labeled_structures
from ..classifier.decision import assign_organs
from ..classifier.evidence import StructureEmbedding, encode_structure, predict_set
from ..classifier.model import ClassifierModel
from ..classifier.prediction import OrganPrediction
from ..classifier.shape import compute_shape_features
from ..geometry import SliceStack, Structure, StructureSet
from ..result import StructureResult, create_structure_results
from ..runtime import map_in_threads
from .scores import Outcome, create_outcomes


@dataclass(frozen=True, eq=False)
class LabeledSet:
    """Parallel lists for the structures that have a volume. The image network has run on each of them."""

    model: ClassifierModel
    structures: list[Structure]
    true_organs: list[str | None]
    embeddings: list[StructureEmbedding]

    def select_subset(self, indices: Iterable[int]) -> "LabeledSet":
        selected = list(indices)
        return LabeledSet(
            self.model,
            [self.structures[index] for index in selected],
            [self.true_organs[index] for index in selected],
            [self.embeddings[index] for index in selected],
        )

    def replace_stacks(self, stacks: Mapping[int, SliceStack]) -> "LabeledSet":
        structures, embeddings = list(self.structures), list(self.embeddings)
        for index, stack in stacks.items():
            structures[index] = replace(structures[index], stack=stack)
            embeddings[index] = encode_structure(compute_shape_features(stack), self.model)
        return replace(self, structures=structures, embeddings=embeddings)

    def predict_organs(self) -> list[OrganPrediction]:
        return assign_organs(
            [embedding.shape for embedding in self.embeddings],
            predict_set(self.embeddings, self.model),
            self.model.calibration,
            has_orientation=all(structure.has_orientation for structure in self.structures),
        )

    def propose_names(
        self, names: Sequence[str], predictions: Sequence[OrganPrediction]
    ) -> tuple[StructureResult, ...]:
        """Return what `classify` gives if the structures have `names` and no interpreted type."""
        structures = StructureSet(
            tuple(
                replace(structure, id=str(index), name=name, interpreted_type="")
                for index, (structure, name) in enumerate(zip(self.structures, names, strict=True))
            )
        )
        return create_structure_results(structures, {str(index): p for index, p in enumerate(predictions)})

    def classify_without_names(self, predictions: Sequence[OrganPrediction] | None = None) -> list[Outcome]:
        """`predictions` is the result of `predict_organs`, if the caller has it."""
        entries = self.propose_names([""] * len(self.structures), predictions or self.predict_organs())
        return create_outcomes(entries, self.true_organs)


def create_labeled_set(labeled: Iterable[tuple[Structure, str | None]], model: ClassifierModel) -> LabeledSet:
    """An organ outside the classes of `model` counts as no organ."""
    rows = [(structure, structure.stack, organ) for structure, organ in labeled if structure.stack]
    shapes = [compute_shape_features(stack) for _, stack, _ in rows]
    return LabeledSet(
        model,
        [structure for structure, _, _ in rows],
        [organ if organ in model.classes else None for _, _, organ in rows],
        map_in_threads(lambda shape: encode_structure(shape, model), shapes),
    )


def read_labeled_set(case: Case, model: ClassifierModel) -> LabeledSet:
    return create_labeled_set(read_labeled_structures(case), model)
