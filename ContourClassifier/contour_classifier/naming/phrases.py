"""Finding the anatomy that a list of tokens names."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

from .nomenclature import BOTH, PAIRED_ROOTS
from .tokens import Token
from .vocabulary import PHRASE_TEXTS_BY_CONCEPT, Phrase, get_phrases

_SIDE_CONCEPTS = {"left": "L", "right": "R"}


@dataclass(frozen=True)
class AnatomyMatch:
    """A phrase found among the tokens of a name."""

    root: str
    side: str
    matched: tuple[Token, ...]
    """The tokens that state the root and the side."""
    unmatched: tuple[Token, ...]
    """The other tokens, except fillers and hyphens."""
    is_ambiguous: bool
    required_count: int

    @property
    def score(self) -> tuple[bool, bool, int, int]:
        return not self.unmatched, not self.is_ambiguous, -len(self.unmatched), self.required_count


def match_anatomy(tokens: Sequence[Token]) -> list[AnatomyMatch]:
    """Return the best match of each root that `tokens` may name, the best root first."""
    concepts = frozenset().union(*(token.concepts for token in tokens))
    phrases = [
        phrase for concept in sorted(concepts & PHRASE_TEXTS_BY_CONCEPT.keys()) for phrase in get_phrases(concept)
    ]
    matches = [
        match
        for phrase in phrases
        if all(word & concepts for word in phrase.required) and (match := _match_phrase(phrase, tokens))
    ]
    best_by_root: dict[str, AnatomyMatch] = {}
    for match in sorted(matches, key=lambda match: match.score, reverse=True):
        best_by_root.setdefault(match.root, match)
    return list(best_by_root.values())


def _match_phrase(phrase: Phrase, tokens: Sequence[Token]) -> AnatomyMatch | None:
    candidates = [[index for index, token in enumerate(tokens) if word & token.concepts] for word in phrase.required]
    required = next((indexes for indexes in product(*candidates) if len(set(indexes)) == len(indexes)), None)
    if required is None:
        return None
    matched = [token for index, token in enumerate(tokens) if index in required or token.concepts & phrase.optional]
    remaining = [token for token in tokens if token not in matched and token.key != "-"]
    side = phrase.side
    side_tokens: list[Token] = []
    if phrase.root in PAIRED_ROOTS and side in ("", BOTH):
        stated_side, side_tokens = _match_side(remaining)
        # One side has several nodes, and several pterygoid muscles.
        is_plural = any(token.is_plural and token.concepts.isdisjoint(("node", "muscle")) for token in matched)
        side = stated_side or side or (BOTH if is_plural else "")
    # "Total" adds nothing to the name of an unpaired organ.
    unmatched = [
        token
        for token in remaining
        if token not in side_tokens and "filler" not in token.concepts and not token.key.startswith("total")
    ]
    is_ambiguous = phrase.is_ambiguous or (len(matched) == 1 and len(matched[0].key.encode()) == 1)
    return AnatomyMatch(phrase.root, side, (*matched, *side_tokens), tuple(unmatched), is_ambiguous, len(required))


def _match_side(tokens: Sequence[Token]) -> tuple[str, list[Token]]:
    """Only the first word for each side counts: the I of "Parotid_L_I" is "inferior", not "izquierda"."""
    tokens_by_side: dict[str, Token] = {}
    for token in tokens:
        for concept, side in _SIDE_CONCEPTS.items():
            if concept in token.concepts and not (tokens_by_side and token.key in ("i", "d", "g")):
                tokens_by_side.setdefault(side, token)
    if len(tokens_by_side) == 1:
        return next(iter(tokens_by_side)), list(tokens_by_side.values())
    conjunctions = [token for token in tokens if tokens_by_side and token.key in ("+", "&", "/", "and")]
    both = [*tokens_by_side.values(), *conjunctions, *(token for token in tokens if "both" in token.concepts)]
    return (BOTH if both else ""), both
