"""The proposal for one structure, by the kind of its name."""

from dataclasses import replace

from .anatomy_rules import propose_anatomy_name
from .derived_rules import propose_prv_name, propose_subtraction_name
from .nomenclature import split_side
from .parsed_name import ParsedName
from .profile import Profile
from .proposal import NamingContext, Proposal, propose_no_change
from .reading import format_helper_name, read_name
from .targets import MAX_LENGTH, TARGET_TYPES

MIN_IMPLIED_MARGIN_MM = 2.5

_HELPER_TYPES = ("AVOIDANCE", "CONTROL", "DOSE_REGION", "TREATED_VOLUME", "IRRAD_VOLUME", "CONTRAST_AGENT")
_EQUIPMENT_TYPES = ("SUPPORT", "FIXATION", "BOLUS", "MARKER", "BRACHY_CHANNEL", "BRACHY_ACCESSORY", "BRACHY_SRC_APP")


def propose_name(context: NamingContext) -> Proposal:
    """Return the proposal for one structure, before collisions with other names are resolved."""
    proposal = _propose_by_kind(context)
    if context.profile.is_kept(context.name) and proposal.status in ("rename", "review") and not proposal.conflict:
        return propose_no_change("The profile leaves this name unchanged.")
    return proposal


def propose_name_without_contour(name: str, parsed: ParsedName, profile: Profile) -> Proposal:
    """Return the proposal for an empty structure, whose name no contour can confirm."""
    is_ambiguous = parsed.kind == "anatomy" and parsed.is_uncertain
    standard_name = None if is_ambiguous or parsed.extra_words or profile.is_kept(name) else parsed.format_name()
    if not standard_name or (output_name := profile.get_output_name(standard_name)) == name:
        return Proposal("skipped", None, "It has no contours, or its file is not a mask.")
    if parsed.is_from_profile:
        return Proposal("rename", output_name, "The profile gives this name; there is no volume to check it against.")
    return Proposal("review", output_name, "It has no volume to check, so this is by its name alone.")


def _propose_by_kind(context: NamingContext) -> Proposal:
    parsed = context.parsed
    # The number in "Cord_05" is a margin if the contours show one; that in "Cord_1" may number a second observer.
    if parsed.kind == "anatomy" and context.margin and context.margin.margin_mm >= MIN_IMPLIED_MARGIN_MM:
        parsed = replace(parsed, kind="prv", extra_words=())
    match parsed.kind:
        case "anatomy":
            return propose_anatomy_name(context) or _propose_without_name(context)
        case "prv":
            return propose_prv_name(replace(context, parsed=parsed))
        case "subtraction":
            return propose_subtraction_name(context)
        case "target" | "helper":
            return _propose_target_or_helper(context)
    return _propose_without_name(context)


def _propose_without_name(context: NamingContext) -> Proposal:
    """The name states no structure, so the interpreted type or geometry must."""
    contour, interpreted_type = context.contour, context.interpreted_type
    is_placeholder = context.parsed.kind == "placeholder"
    if interpreted_type in TARGET_TYPES:
        return _propose_typed_target(context)
    if interpreted_type == "EXTERNAL" and not (contour.is_confident and contour.organ == "Body"):
        return context.create_proposal("Body", "Its type marks the outline of the patient.", is_certain=False)
    if interpreted_type in _EQUIPMENT_TYPES:
        return propose_no_change("Its type marks equipment.")
    if contour.organ and is_placeholder:
        is_sided = bool(split_side(contour.organ)[1])
        if contour.is_confident and not (is_sided and context.may_be_mirrored):
            reason = "Recognized by shape and position; the name says nothing."
            return context.create_proposal(contour.organ, reason, is_certain=True)
        reason = f"Probably {contour.organ}, but the contour alone does not settle it and the name says nothing."
        return context.create_proposal(contour.organ, reason, is_certain=False)
    if contour.organ and contour.is_confident:
        reason = f"Looks like {contour.organ}, but the name seems to say something else."
        return context.create_proposal(contour.organ, reason, is_certain=False)
    if interpreted_type in _HELPER_TYPES and (helper_name := format_helper_name(context.name)):
        return context.create_proposal(helper_name, "Its type marks a planning helper.", is_certain=False)
    if is_placeholder:
        return propose_no_change("The name says nothing, and the contour is none of the known organs.")
    return propose_no_change("Neither the name nor the contour is recognized with certainty.")


def _propose_typed_target(context: NamingContext) -> Proposal:
    target_type = context.interpreted_type
    name = target_type
    if context.parsed.kind != "placeholder" and (helper_name := format_helper_name(context.name)):
        typed = read_name(f"{target_type} {context.name}")
        is_parsed = typed.kind == "target" and not typed.is_uncertain
        name = (is_parsed and typed.form) or f"{target_type}^{helper_name[1:]}"[:MAX_LENGTH]
    return context.create_proposal(name, f"Its type marks a {target_type}.", is_certain=False)


def _propose_target_or_helper(context: NamingContext) -> Proposal:
    """A target or a helper never gets an organ's name, whatever it looks like."""
    parsed, contour = context.parsed, context.contour
    states_type = any(target_type in context.name.upper() for target_type in TARGET_TYPES)
    if parsed.kind == "target" and not states_type and not parsed.form and context.interpreted_type in TARGET_TYPES:
        return _propose_typed_target(context)
    if parsed.form == context.name:
        reason = f"Already a valid TG-263 {parsed.kind} name."
    elif parsed.kind == "helper":
        reason = "A planning helper or equipment; TG-263 starts a helper's name with z."
    elif parsed.form and not parsed.is_uncertain:
        reason = "A target whose name states all its parts."
    else:
        reason = "A target, but part of its name has no certain TG-263 form."
    if contour.is_confident and contour.organ:
        reason += f" It looks like {contour.organ}."
    if not parsed.form:
        return propose_no_change(reason)
    return context.create_proposal(parsed.form, reason, is_certain=not parsed.is_uncertain)
