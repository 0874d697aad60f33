"""What a name states, apart from any contour."""

from dataclasses import dataclass
from typing import Literal

from ..anatomy.organs import ORGAN_TABLE
from .grammar import add_custom_text, format_partial_name, format_prv_name, is_standard_name
from .nomenclature import BOTH, FMA_IDS, join_side

NameKind = Literal["placeholder", "anatomy", "prv", "subtraction", "target", "helper", "other", "unknown"]
"""`other` has known words that name no structure of TG-263; `unknown` has no known word."""


@dataclass(frozen=True)
class ParsedName:
    """The result of `read_name`."""

    kind: NameKind
    root: str = ""
    """The anatomy that is named, in TG-263's spelling and without its side."""
    side: str = ""
    """"L", "R", `BOTH` or ""."""
    alternatives: tuple[str, ...] = ()
    """The other roots that the same words may name."""
    is_uncertain: bool = False
    """Whether `root` or `form` is only one interpretation, which the contour or a person must confirm."""
    extra_words: tuple[str, ...] = ()
    """The words that `root` and `side` do not account for."""
    extra_kind: Literal["", "annotation", "obsolete", "unknown"] = ""
    is_partial: bool = False
    margin_mm: int | None = None
    """The margin that a PRV's name states, or that the number in "Cord_05" may be."""
    subtrahend: str = ""
    """The TG-263 name of what is subtracted from the anatomy."""
    custom_text: str = ""
    """The text after a ^."""
    form: str | None = None
    """For a target or a helper, the TG-263 name that states the same, if there is one."""
    is_from_profile: bool = False
    """Whether a clinic's profile defines the name, so that it needs no review."""

    @property
    def anatomy_name(self) -> str:
        return join_side(self.root, self.side)

    @property
    def is_plain(self) -> bool:
        """Whether the name states some anatomy and nothing else."""
        is_qualified = self.extra_words or self.is_partial or self.custom_text
        return self.kind == "anatomy" and not self.is_uncertain and not is_qualified

    @property
    def organ(self) -> str | None:
        """The organ that the name plainly states, if it is one that geometry can recognize."""
        return self.anatomy_name if self.is_plain and self.anatomy_name in ORGAN_TABLE else None

    def format_name(self) -> str | None:
        """Return the TG-263 name for all but `extra_words`, or None if there is none, as for a pair without a side."""
        if not self.root or self.kind in ("target", "helper"):
            return self.form
        if self.kind == "prv":
            name = format_prv_name(self.root, self.side, self.margin_mm)
        elif self.kind == "subtraction":
            name = f"{self.anatomy_name}-{self.subtrahend}"
        else:
            name = format_partial_name(self.root, self.side) if self.is_partial else self.anatomy_name
        if self.custom_text.isdecimal() and len(self.custom_text) <= 2:  # the number that resolves a collision
            name = add_custom_text(name, self.custom_text)
        elif self.custom_text:
            name += f"^{self.custom_text}"
        is_complete = name in FMA_IDS or self.anatomy_name in FMA_IDS or self.side == BOTH
        return name if is_complete and is_standard_name(name) else None
