"""The proposal for a structure whose name states a margin or a subtraction."""

from dataclasses import replace

from .anatomy_rules import infer_side
from .fit import Fit, assess_fit, get_contour_side
from .grammar import is_standard_name
from .nomenclature import BOTH
from .proposal import NamingContext, Proposal, propose_no_change

MARGIN_TOLERANCE_MM = 1.0
MAX_SUBTRACTED_OVERLAP = 0.5
MIN_UNSUBTRACTED_OVERLAP = 0.85


def propose_prv_name(context: NamingContext) -> Proposal:
    """Return the proposal for a planning risk volume, with its margin as measured."""
    parsed, margin = context.parsed, context.margin
    contour = replace(context.contour, side=margin.side) if margin and margin.side else context.contour
    stated_mm = parsed.margin_mm
    is_as_stated = margin and stated_mm is not None and abs(margin.margin_mm - stated_mm) <= MARGIN_TOLERANCE_MM
    # A valid name without a margin needs none.
    is_settled = is_as_stated or (stated_mm is None and is_standard_name(context.name)) or not margin
    if margin and not is_settled:
        parsed = replace(parsed, margin_mm=round(margin.margin_mm))
    if not parsed.side and not is_standard_name(context.name):
        parsed = replace(parsed, side=get_contour_side(parsed.root, contour))
    if (fit := assess_fit(parsed, contour)).level == "conflict":
        return context.create_conflict(fit)
    reason = f"A margin around {parsed.anatomy_name}; "
    reason += (
        f"it measures {margin.margin_mm:.1f} mm." if margin else "the set holds no such organ inside it to measure."
    )
    if is_settled and is_standard_name(context.name):
        return propose_no_change(reason)
    if parsed.extra_words or not (name := parsed.format_name()):
        return propose_no_change(reason)
    if stated_mm is not None and not is_settled and is_standard_name(context.name):
        return Proposal("review", context.profile.get_output_name(name), reason, conflict=True)
    is_certain = bool(is_as_stated) and parsed.side == context.parsed.side
    return context.create_proposal(name, reason, is_certain=is_certain)


def propose_subtraction_name(context: NamingContext) -> Proposal:
    """Return the proposal for an organ less another structure."""
    parsed, overlap = infer_side(context.parsed, context.contour), context.remaining_overlap
    if context.parsed.side == BOTH and context.contour.side in ("L", "R") and not is_standard_name(context.name):
        parsed = replace(parsed, side=context.contour.side)
    is_side_certain = parsed.side == context.parsed.side or not (context.parsed.side or context.may_be_mirrored)
    context = replace(context, parsed=parsed)
    if (fit := assess_fit(parsed, context.contour)).level == "conflict":
        return context.create_conflict(fit)
    subject = f"{parsed.anatomy_name} without the {parsed.subtrahend.partition('^')[0]}"
    if overlap is not None and overlap >= MIN_UNSUBTRACTED_OVERLAP:
        return context.create_conflict(Fit("conflict", f"The name says {subject}, but nothing was subtracted."))
    is_checked = overlap is not None and overlap <= MAX_SUBTRACTED_OVERLAP
    reason = f"{subject}; the contours {'confirm' if is_checked else 'do not show'} the subtraction."
    if not (name := parsed.format_name()):
        return propose_no_change(reason)
    return context.create_proposal(name, reason, is_certain=is_checked and is_side_certain)
