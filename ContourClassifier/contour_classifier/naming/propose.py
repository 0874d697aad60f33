"""The proposals for a whole set."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

from ..classifier.prediction import OrganPrediction
from ..geometry import Structure, StructureSet
from .collisions import find_unused_name, get_collision_key
from .contours import NamedContour, measure_contours
from .derivation import find_margin, measure_remaining_overlap
from .evidence import ContourEvidence
from .fit import assess_fit, get_contour_side
from .grammar import is_standard_name
from .nomenclature import OPPOSITE_SIDE
from .profile import Profile
from .proposal import NamingContext, Proposal
from .reading import read_name
from .rules import propose_name, propose_name_without_contour
from .set_reading import read_set_names

MIN_SWAPS_IN_MIRRORED_SET = 3


def propose_names(
    structures: StructureSet, predictions: Mapping[str, OrganPrediction], profile: Profile
) -> tuple[dict[str, Proposal], dict[str, ContourEvidence]]:
    """Return a proposal for every structure, and the evidence for every structure that has a volume, by id."""
    organs = {id_: prediction.organ for id_, prediction in predictions.items()}
    parsed = read_set_names(structures.structures, organs, profile)
    proposals: dict[str, Proposal] = {}
    frames: dict[str, list[NamedContour]] = defaultdict(list)
    for structure in structures:
        if structure.stack and structure.id in predictions:
            contour = NamedContour(structure, structure.stack, parsed[structure.id], predictions[structure.id])
            frames[structure.frame_of_reference].append(contour)
        elif structure.is_point_or_line and not parsed[structure.id].is_from_profile:
            proposals[structure.id] = Proposal("skipped", None, "A point or a line, not a volume.")
        else:
            proposals[structure.id] = propose_name_without_contour(structure.name, parsed[structure.id], profile)

    evidence = {}
    for contours in frames.values():
        for contour, context in zip(contours, _create_contexts(contours, profile), strict=True):
            evidence[contour.structure.id] = context.contour
            proposals[contour.structure.id] = _propose_stable_name(context)

    def get_priority(structure: Structure) -> tuple[float, ...]:
        proposal, prediction = proposals[structure.id], predictions.get(structure.id)
        return (
            get_collision_key(structure.name) == get_collision_key(proposal.name or ""),
            proposal.status != "review",
            structure.name == proposal.name,
            prediction is not None,
            parsed[structure.id].is_plain,
            prediction.confidence if prediction and prediction.organ else 0,
        )

    ranked = sorted(structures, key=get_priority, reverse=True)
    return _flag_blocked_renames(ranked, _deduplicate_proposals(ranked, proposals)), evidence


def _create_contexts(contours: Sequence[NamedContour], profile: Profile) -> list[NamingContext]:
    measured_set = list(zip(contours, measure_contours(contours), strict=True))
    swap_counts = Counter(
        side != contour.parsed.side
        for contour, evidence in measured_set
        if contour.parsed.side in OPPOSITE_SIDE
        and (side := get_contour_side(contour.parsed.root, evidence)) in OPPOSITE_SIDE
    )
    may_be_mirrored = swap_counts[True] >= max(MIN_SWAPS_IN_MIRRORED_SET, swap_counts[False] + 1)
    contexts = []
    for contour, evidence in measured_set:
        parsed, structure = contour.parsed, contour.structure
        has_margin = parsed.kind == "prv" or parsed.margin_mm is not None
        is_subtraction = parsed.kind == "subtraction"
        contexts.append(
            NamingContext(
                structure.name,
                parsed,
                evidence,
                profile,
                structure.interpreted_type.upper(),
                margin=find_margin(contour, measured_set) if has_margin else None,
                remaining_overlap=measure_remaining_overlap(contour, measured_set) if is_subtraction else None,
                may_be_mirrored=may_be_mirrored,
            )
        )
    return contexts


def _propose_stable_name(context: NamingContext) -> Proposal:
    """Settle between a profile and the built-in meaning of a standard name that the profile redefines."""
    if context.parsed.is_from_profile and is_standard_name(context.name):
        built_in = replace(context, parsed=read_name(context.name))
        levels = [assess_fit(each.parsed, each.contour).level for each in (context, built_in)]
        context = built_in if levels == ["conflict", "fits"] else context
    proposal = propose_name(context)
    if proposal.status == "rename" and proposal.name and not context.parsed.is_from_profile:
        redefined = context.profile.read(proposal.name)
        if (
            redefined.is_from_profile
            and (second := propose_name(replace(context, parsed=redefined))).status == "rename"
        ):
            proposal = second
    if context.may_be_mirrored and get_contour_side(context.parsed.root or "Eye", context.contour) in OPPOSITE_SIDE:
        remark = "Most sides in this set are swapped: check that the image is not mirrored."
        proposal = replace(proposal, reason=f"{proposal.reason} {remark}") if proposal.status == "review" else proposal
    return proposal


def _deduplicate_proposals(ranked: Sequence[Structure], proposals: Mapping[str, Proposal]) -> dict[str, Proposal]:
    """Give each proposed name to the first structure in `ranked` that claims it, and number the others for review."""
    unique = dict(proposals)
    unchanged = {get_collision_key(s.name): s for s in ranked if not proposals[s.id].name}
    used_keys = set(unchanged)
    for structure in ranked:
        proposal = proposals[structure.id]
        if not proposal.name:
            continue
        key = get_collision_key(proposal.name)
        is_held = proposal.name == structure.name and key in unchanged
        name = proposal.name if is_held else find_unused_name(proposal.name, used_keys)
        used_keys.add(get_collision_key(name))
        if name != proposal.name:
            holder = "An empty" if key in unchanged and not unchanged[key].stack else "Another"
            reason = f"{proposal.reason} {holder} structure has the same standard name."
            unique[structure.id] = replace(proposal, status="review", name=name, reason=reason)
    return unique


def _flag_blocked_renames(structures: Sequence[Structure], proposals: dict[str, Proposal]) -> dict[str, Proposal]:
    """Send a proposal to review if its name belongs to another structure that keeps it by default."""
    pending = {s.id: s for s in structures if proposals[s.id].name not in (None, s.name)}
    while True:
        holders = Counter(get_collision_key(s.name) for s in structures if proposals[s.id].status != "rename")
        blocked = []
        for id_, structure in pending.items():
            key = get_collision_key(proposals[id_].name or "")
            is_own_key = proposals[id_].status != "rename" and key == get_collision_key(structure.name)
            blocked += [id_] * (holders[key] > is_own_key)
        if not blocked:
            return proposals
        for id_ in blocked:
            del pending[id_]
            reason = f"{proposals[id_].reason} Another structure has that name now: accept both together."
            proposals[id_] = replace(proposals[id_], status="review", reason=reason)
