"""Reading a clinic's spelling of a target into the parts of a TG-263 target name."""

from collections.abc import Sequence
from dataclasses import replace

from .grammar import validate
from .nomenclature import FMA_IDS, join_side
from .parsed_name import ParsedName
from .phrases import match_anatomy
from .targets import TargetName
from .tokens import Token
from .vocabulary import strip_accents

MIN_DOSE_GY = 20
MAX_DOSE_GY = 82
MAX_TARGET_NUMBER = 9

_CLASSIFIER_KEYS = {"n": "n", "sb": "sb", "vas": "vas"}
_REDUNDANT_WORDS = ("lymph", "mask", "roi", "contour")
_DOSE_LEVELS = {"high": "High", "intermediate": "Mid", "low": "Low"}
_MODALITIES = {"ct": "CT", "pet": "PT", "pt": "PT", "spect": "SP"}
# Doses per fraction, in cGy, that give a total which is no multiple of 10.
_IRREGULAR_FRACTIONS_CGY = (164, 165, 175, 185, 212, 215, 225, 266, 267, 275, 625, 725)
# Beside any other anatomy, a target's name may denote their difference or their overlap.
_TARGET_SITES = ("Prostate", "SeminalVes", "Breast", "Chestwall", "Boost", "Eval", "TumorBed", "SurgicalBed", "LN_")


def parse_dose_cgy(token: Token, unit: str = "") -> int | None:
    """Return the dose that a number states, or None if it may be something else, such as a percentage or a year.

    Args:
        token: A number.
        unit: The word that follows it, folded.
    """
    value = token.value
    if unit == "gy" or (unit != "cgy" and MIN_DOSE_GY <= value <= MAX_DOSE_GY and token.key[0] != "0"):
        return round(value * 100) if 1 <= value < 1000 else None
    if unit == "cgy":
        return round(value) if 100 <= value < 100_000 else None
    is_year = 1900 <= value < 2100 and value != 2000
    is_dose = value % 10 == 0 or any(value % fraction == 0 for fraction in _IRREGULAR_FRACTIONS_CGY)
    return round(value) if 1000 <= value <= MAX_DOSE_GY * 100 and is_dose and not is_year else None


def read_target(tokens: Sequence[Token]) -> ParsedName:
    """Parse tokens of which exactly one is a target type. Words that are no part of the grammar become custom text."""
    type_token = next(token for token in tokens if "target_type" in token.concepts)
    reader = _TargetReader(type_token, tokens)
    reader.read_structure()
    while reader.pending:
        reader.read_next_part()
    target = replace(reader.target, custom_text="_".join(reader.custom_words))
    form = target.format_name()
    is_uncertain = reader.is_uncertain or bool(target.custom_text)
    return ParsedName("target", form=None if validate(form) else form, is_uncertain=is_uncertain)


class _TargetReader:
    """Consumes the tokens of a target's name from left to right."""

    def __init__(self, type_token: Token, tokens: Sequence[Token]) -> None:
        self.type_token = type_token
        self.tokens = tokens
        self.pending = [token for token in tokens if token is not type_token and token.key != "-"]
        self.target = TargetName(type_token.key.upper())
        self.custom_words: list[str] = []
        self.is_uncertain = type_token.is_plural

    def read_structure(self) -> None:
        # A bare number or an abbreviation beside a target is a dose, a stage, a sequence or initials, not anatomy.
        words = [token for token in self.pending if not token.is_number or token.value <= MAX_TARGET_NUMBER]
        for match in match_anatomy(words):
            is_abbreviated = all(len(token.key) <= 2 and token.key not in ("sv", "cw") for token in match.matched)
            if match.is_ambiguous or is_abbreviated or match.root in ("LN", "External"):
                continue
            name = join_side(match.root, match.side)
            self.target = replace(self.target, structure=name if name in FMA_IDS else match.root)
            self.pending = [token for token in self.pending if token not in match.matched]
            follows_type = self.type_token.end <= match.matched[0].start
            has_operator = any(token.key == "-" for token in self.tokens)
            is_exact = all(token.is_exact and token.key in name.lower() for token in match.matched)
            is_site = match.root.startswith(_TARGET_SITES) or (follows_type and is_exact and not has_operator)
            self.is_uncertain |= not is_site or (bool(match.side) and name not in FMA_IDS)
            return

    def read_next_part(self) -> None:
        token = self.pending.pop(0)
        is_numbered = bool(self.pending) and self.pending[0].is_number and self.pending[0].start == token.end
        dose_level = next((level for concept, level in _DOSE_LEVELS.items() if concept in token.concepts), "")
        if token.is_number:
            self._read_number(token)
        elif token.key == "!" and self.target.target_type == "PTV":
            self.target = replace(self.target, target_type="PTV!")
        elif (classifier := _get_classifier(token, is_numbered)) and not self.target.classifier:
            self.target = replace(self.target, classifier=classifier)
            # N2 is a stage as well as the second node.
            self.is_uncertain |= is_numbered and token.key == "n" and token.start > self.type_token.end
            # PGTV is the planning volume of a GTV.
            self.is_uncertain |= len(token.key) == 1 and self.tokens[0] is token
        elif dose_level and not self.target.dose:
            self.target = replace(self.target, dose=dose_level)
        elif "imaging" in token.concepts:
            number = self.pending.pop(0).key if is_numbered and len(self.pending[0].key) == 1 else ""
            imaging = self.target.imaging + _MODALITIES.get(token.key, "MR") + (number or "1")
            self.target = replace(self.target, imaging=imaging)
            self.is_uncertain |= not number
        elif not (token.key in _REDUNDANT_WORDS or (token.key in ("risk", "dose") and self.target.dose.isalpha())):
            self.custom_words.append(strip_accents(token.text) + (self.pending.pop(0).key if is_numbered else ""))

    def _read_number(self, token: Token) -> None:
        following = self.pending[0] if self.pending else None
        unit = following.key if following and ("unit" in following.concepts or following.key == "%") else ""
        is_prefix = following is not None and following.start == token.end and len(following.key) == 1
        follows_hyphen = any(other.key == "-" and other.end <= token.start <= other.end + 1 for other in self.tokens)
        if unit == "mm" and follows_hyphen and token.key.isdecimal() and not self.target.crop:
            self.pending.pop(0)
            self.target = replace(self.target, crop=f"-{token.value:02.0f}")
            self.is_uncertain = True
        elif following and (unit in ("mm", "cm", "%") or (is_prefix and following.key not in ("p", "n", "l", "r"))):
            self.custom_words.append(token.key + strip_accents(self.pending.pop(0).text))
        elif (dose_cgy := parse_dose_cgy(token, unit)) and not self.target.dose:
            self.pending = self.pending[bool(unit) :]
            self.target = replace(self.target, dose=str(dose_cgy))
            # GTV_20 to GTV_50 and GTV_80 usually are phases of a 4D CT.
            is_phase = token.key in ("20", "30", "40", "50", "80") and self.target.target_type in ("GTV", "IGTV")
            self.is_uncertain |= is_phase and not unit
        elif token.key.isdecimal() and 1 <= token.value <= MAX_TARGET_NUMBER and not unit and not self.target.number:
            self.target = replace(self.target, number=str(int(token.value)))
            # PTV_05 and PTV-5 may be margins, PTV70_2 a version, and 1_PTV an index in a list.
            is_margin = token.key[0] == "0" or (follows_hyphen and token.value > 2 and self.type_token.key == "ptv")
            self.is_uncertain |= is_margin or self.target.dose.isdecimal() or token.start < self.type_token.start
        else:
            self.custom_words.append(token.key)


def _get_classifier(token: Token, is_numbered: bool) -> str:
    if "node" in token.concepts:
        return "n"
    if "primary" in token.concepts and not (token.key == "t" and is_numbered):  # T2 is a stage or an MR sequence
        return "p"
    return _CLASSIFIER_KEYS.get(token.key, "")
