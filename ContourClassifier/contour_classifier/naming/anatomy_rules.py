"""The proposal for a structure whose name states anatomy."""

from dataclasses import replace

from .evidence import ContourEvidence
from .fit import Fit, assess_fit, get_contour_side
from .grammar import is_standard_name
from .nomenclature import BOTH, FMA_IDS, PAIRED_ROOTS, join_side, split_side
from .parsed_name import ParsedName
from .proposal import NamingContext, Proposal, propose_no_change
from .targets import TARGET_TYPES

MAX_FEMORAL_HEAD_LENGTH_MM = 130.0


def propose_anatomy_name(context: NamingContext) -> Proposal | None:
    """Return the proposal for a name of anatomy, or None if the contour or its type shows that it means none."""
    contour = context.contour
    parsed = _select_root(context.parsed, contour)
    if parsed is None:
        return None
    is_qualified = parsed.is_uncertain or parsed.extra_words
    if is_qualified and context.interpreted_type in TARGET_TYPES and not _is_predicted(parsed, contour):
        return None
    if contour.side or context.name not in FMA_IDS:
        parsed = infer_side(parsed, contour)
    fit = assess_fit(parsed, contour)
    if parsed.extra_words and not fit.is_side_swapped:
        return _propose_qualified_anatomy(replace(context, parsed=parsed), fit)
    if fit.level == "conflict":
        conflict = replace(context, parsed=parsed).create_conflict(fit)
        # Many clinics call the body outline "skin". Only the TG-263 spelling asserts the rind.
        is_outline_called_skin = parsed.root == "Skin" and contour.is_outline and context.name != "Skin"
        return replace(conflict, conflict=not is_outline_called_skin)
    is_short_femur = parsed.root == "Femur" and contour.length_mm <= MAX_FEMORAL_HEAD_LENGTH_MM
    if is_short_femur and context.name not in FMA_IDS and not parsed.is_from_profile:
        parsed = replace(parsed, root="Femur_Head", is_uncertain=True)

    name = parsed.format_name() or replace(parsed, custom_text="").format_name()
    if not name:
        return propose_no_change(f"The name says {parsed.root}, but neither it nor the set shows which side.")
    reason, is_certain = _describe_anatomy(context, parsed, fit)
    proposal = context.create_proposal(name, reason, is_certain=is_certain and bool(parsed.format_name()))
    return propose_no_change(reason) if fit.level == "undecided" and proposal.status == "compliant" else proposal


def _describe_anatomy(context: NamingContext, parsed: ParsedName, fit: Fit) -> tuple[str, bool]:
    """Return the reason for anatomy without a conflict, and whether the name is applied by default."""
    contour = context.contour
    if fit.level == "undecided":
        return f"The name says {parsed.anatomy_name}, but the contour is not typical of it.", False
    if (context.parsed.root, parsed.root) == ("Femur", "Femur_Head"):
        return f"The name may mean the whole bone, but the contour fits {parsed.anatomy_name}.", False
    if parsed.is_uncertain:
        return f"The name has several meanings; the contour fits {parsed.anatomy_name}.", False
    if parsed.is_partial:
        return f"The name says that this is only part of {parsed.anatomy_name}.", False
    is_in_worksheet = parsed.anatomy_name in FMA_IDS
    if parsed.side != context.parsed.side:
        is_certain = bool(contour.side) and is_in_worksheet and not context.may_be_mirrored
        return "The contour fits the name, and shows the side.", is_certain
    if _is_predicted(parsed, contour) or parsed.anatomy_name in contour.plausible_organs:
        return "Name and contour agree.", is_in_worksheet
    return f"The contour's size{' and position fit' if contour.height_mm else ' fits'} the name.", is_in_worksheet


def _is_predicted(parsed: ParsedName, contour: ContourEvidence) -> bool:
    return split_side(contour.organ or "")[0] == parsed.root


def _select_root(parsed: ParsedName, contour: ContourEvidence) -> ParsedName | None:
    """Let the contour choose among the meanings of a name. Return None if an uncertain name fits in none of them."""
    if not parsed.alternatives and not parsed.is_uncertain:
        return parsed
    candidates = [
        replace(parsed, root=root, side=parsed.side if root in PAIRED_ROOTS else "", alternatives=(), is_uncertain=True)
        for root in (parsed.root, *parsed.alternatives)
    ]
    first = replace(candidates[0], is_uncertain=parsed.is_uncertain)
    if predicted := next((candidate for candidate in candidates if _is_predicted(candidate, contour)), None):
        is_certain = contour.is_confident or (predicted.root == first.root and not first.is_uncertain)
        return replace(predicted, is_uncertain=not is_certain)
    fits = [assess_fit(candidate, contour) for candidate in candidates]
    fitting = [c for c, fit in zip(candidates, fits, strict=True) if fit.level == "fits" or fit.is_side_swapped]
    if not fitting:
        return None if parsed.is_uncertain else first
    return first if fitting == candidates[:1] else fitting[0]


def infer_side(parsed: ParsedName, contour: ContourEvidence) -> ParsedName:
    """Add the contour's side to a name without one, unless that name is valid for anatomy that geometry cannot name."""
    if parsed.side or (parsed.root in FMA_IDS and not _is_predicted(parsed, contour)):
        return parsed
    side = get_contour_side(parsed.root, contour)
    return replace(parsed, side=side) if side == BOTH or join_side(parsed.root, side) in FMA_IDS else parsed


def _propose_qualified_anatomy(context: NamingContext, fit: Fit) -> Proposal:
    """The name states anatomy and something else, such as a version or a part."""
    parsed = context.parsed
    name = replace(parsed, custom_text="").format_name()
    is_predicted = _is_predicted(parsed, context.contour)
    if fit.level == "conflict" and parsed.extra_kind != "unknown":
        return context.create_conflict(fit)
    if not name or fit.level == "conflict" or (parsed.extra_kind == "unknown" and not is_predicted):
        return propose_no_change(f"The name says {parsed.anatomy_name} and something more that has no TG-263 form.")
    if parsed.extra_kind == "obsolete" and is_standard_name(qualified := f"{name}^{'_'.join(parsed.extra_words)}"):
        name = qualified
    reason = f"The contour fits {parsed.anatomy_name}, but the name says something more."
    return context.create_proposal(name, reason, is_certain=False)
