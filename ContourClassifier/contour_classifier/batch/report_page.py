"""The report: one offline HTML file in which the open structures are reviewed.

The page parses a small index when it opens. Outlines, gland pictures and the template matrix are in separate JSON
elements, which it parses only when it draws them.
"""

import base64
import heapq
import json
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from .. import __version__
from ..naming import STANDARD_NAMES, Profile, find_broken_rule, redact_name
from ..naming.targets import TARGET_TYPES
from ..template import Template
from .report_input import SetView, StructureView
from .sketch import SILHOUETTE_LEVELS
from .spellings import MAX_LISTED_VALUES, Spelling, SpellingCollector
from .template_matrix import TemplateMatrix, is_volume_outlier

SETS_PER_CHUNK = 50
MAX_VOTE_COUNT = 3
MAX_PICTURE_COUNT = 400
"""The gland pictures that are embedded: those with the lowest Dice."""

_PAGE_DIRECTORY = Path(__file__).with_name("page")
_SCRIPT_NAMES = ("dom.js", "data.js", "figures.js", "decisions.js", "cards.js", "matrix.js", "views.js", "main.js")
_GLAND_FIELDS = ("name", "reason", "dice", "hd95_mm", "volume_cc", "existing_volume_cc")


@dataclass(frozen=True)
class ReportOptions:
    compute_id: Callable[[str], str]
    """A keyed hash, from which a name cannot be recovered."""
    profile: Profile = field(default_factory=Profile)
    is_dry_run: bool = False
    show_paths: bool = False
    show_names: bool = False
    decided_spellings: Collection[str] = ()
    """The keys of the spellings that have a decision. The structures that it does not cover are listed one by one."""


class ReportBuilder:
    """Accumulates the report, the spellings and the template matrix in one pass over the sets."""

    def __init__(self, options: ReportOptions, template: Template | None = None) -> None:
        self.template_matrix = TemplateMatrix(template) if template else None
        self._options = options
        self._collector = SpellingCollector()
        self._counts: Counter[str] = Counter()
        self._text_indices: dict[str, int] = {"": 0}
        self._shown_variants: dict[str, Counter[str]] = defaultdict(Counter)
        self._spelling_identifiers: dict[str, Iterable[str]] = {}
        self._names_by_organ: dict[str, Counter[str]] = defaultdict(Counter)
        self._sets: list[list[str]] = []
        self._set_details: list[str] = []
        self._structures: list[int] = []
        self._problems: list[list[object]] = []
        self._glands: list[dict[str, Any]] = []
        self._pictures: list[tuple[float, int, bytes]] = []
        self._spelling_indices: dict[str, int] = {}

    def add_set(self, set_view: SetView) -> None:
        self._collector.add_set(set_view)
        if self.template_matrix:
            self.template_matrix.add_set(set_view)
        set_index = len(self._sets)
        self._sets.append([set_view.id, set_view.path] if self._options.show_paths else [set_view.id])
        details = []
        for structure in set_view.structures:
            name = self._count_structure(structure, set_view)
            if structure.category:
                details.append(self._list_structure(structure, name, set_view, set_index))
        context = [s.sketch["front"] for s in set_view.structures if details and s.organ and "front" in s.sketch]
        self._set_details.append(_format_json([context, details]))
        self._counts["sets"] += bool(set_view.structures) or not set_view.error
        if set_view.error:
            self._problems.append([set_index, set_view.is_failure, self._get_text_index(set_view.error)])
        for row in set_view.gland_rows:
            if row["flagged"]:
                self._list_gland(row, set_index)

    def get_spellings(self) -> list[Spelling]:
        return self._collector.get_spellings()

    def write_page(self, path: Path, table_name: str, model_checksums: Iterable[str]) -> None:
        """Write the page to `path`, not atomically. `table_name` is the review table that resolves set ids."""
        page = _read_page_file("report.html")
        page = page.replace("/* styles */", _read_page_file("report.css"))
        page = page.replace("/* scripts */", "\n".join(map(_read_page_file, _SCRIPT_NAMES)))
        head, tail = page.split("<!-- data -->")
        with path.open("w", encoding="utf-8", newline="\n") as stream:
            stream.write(head)
            for element_id, text in self._iter_json_elements(table_name, sorted(set(model_checksums) - {""})):
                stream.write(f'<script id="{element_id}" type="application/json">{text}</script>\n')
            stream.write(tail)

    def _redact_name(self, name: str, identifiers: Iterable[str] = ()) -> str:
        return name if self._options.show_names else redact_name(name, self._options.profile, tuple(identifiers))

    def _get_text_index(self, text: str) -> int:
        return self._text_indices.setdefault(text, len(self._text_indices))

    def _count_structure(self, structure: StructureView, set_view: SetView) -> str:
        """Add `structure` to the totals, and return its name as the page shows it."""
        counts = self._counts
        counts["structures"] += 1
        counts["renamed"] += structure.output_name != structure.name
        counts["assessed"] += structure.is_compliant is not None
        counts["compliant_before"] += bool(structure.is_compliant)
        counts["compliant_after"] += bool(structure.is_output_compliant)
        name = self._redact_name(structure.name, set_view.identifiers)
        if structure.organ:
            self._names_by_organ[structure.organ][name] += 1
        return name

    def _list_structure(self, structure: StructureView, name: str, set_view: SetView, set_index: int) -> list[object]:
        """Add `structure` to the index, and return its details. `parseStructures` in data.js reads the index."""
        proposed_name, output_name = (
            self._redact_name(text, set_view.identifiers) if text and text != structure.name else ""
            for text in (structure.proposed_name, structure.output_name)
        )
        spelling_index = -1
        if spelling := self._collector.get_spelling(structure):
            spelling_index = self._spelling_indices.setdefault(spelling.key, len(self._spelling_indices))
            self._shown_variants[spelling.key][name.strip()] += 1
            self._spelling_identifiers.setdefault(spelling.key, set_view.identifiers)
        texts = (structure.category or "", name, proposed_name, structure.organ or "")
        is_open_by_spelling = int(structure.is_open_by_spelling)
        volume_mm3 = -1 if structure.volume_cc is None else round(1000 * structure.volume_cc)
        self._structures += [
            set_index,
            spelling_index,
            is_open_by_spelling,
            volume_mm3,
            *map(self._get_text_index, texts),
        ]
        votes = Counter(structure.votes)
        return [
            structure.key,
            self._get_text_index(output_name),
            self._get_text_index(self._format_reason(structure)),
            round(100 * structure.confidence),
            votes.total(),
            [[self._get_text_index(organ), count] for organ, count in votes.most_common(MAX_VOTE_COUNT)],
            structure.sketch.get("front"),
            structure.sketch.get("axial"),
            int("is_unoriented" in structure.sketch),
        ]

    def _format_reason(self, structure: StructureView) -> str:
        """The reason, and on a second line the broken rule if that is why the structure is listed."""
        is_noncompliant = structure.category in ("noncompliant", "rejected")
        rule = find_broken_rule(structure.output_name, self._options.profile) if is_noncompliant else None
        return f"{structure.reason}\n{rule}" if rule and rule not in structure.reason else structure.reason

    def _list_gland(self, row: Mapping[str, Any], set_index: int) -> None:
        if row.get("picture"):
            heapq.heappush(self._pictures, (-(row.get("dice") or 0.0), len(self._glands), row["picture"]))
            if len(self._pictures) > MAX_PICTURE_COUNT:
                heapq.heappop(self._pictures)
        self._glands.append({"set": set_index, **{name: row.get(name) for name in _GLAND_FIELDS}})

    def _describe_spelling(self, spelling: Spelling) -> dict[str, object]:
        identifiers = self._spelling_identifiers[spelling.key]
        return {
            "index": self._spelling_indices[spelling.key],
            "key": spelling.compute_report_key(self._options.compute_id),
            "variants": [name for name, _ in self._shown_variants[spelling.key].most_common(MAX_LISTED_VALUES)],
            "proposals": [self._redact_name(name, identifiers) for name in spelling.proposed_names],
            "count": spelling.variants.total(),
            "open_count": spelling.open_count,
            "conflict_count": spelling.conflict_count,
            "organs": spelling.organs.most_common(MAX_VOTE_COUNT + 1),
            "sites": list(dict(spelling.sites.most_common())),
            "volume_range_cc": spelling.volume_range_cc,
        }

    def _describe_matrix(self, matrix: TemplateMatrix) -> dict[str, object]:
        """Each row holds a set index, the initial of each status ("o" for an outlier), and the volumes."""
        ranges, names = matrix.compute_volume_ranges(), matrix.template.names
        rows = [
            [
                set_index,
                "".join("o" if is_volume_outlier(match, ranges) else match.status[0] for match in row.matches),
                [round(match.volume_cc or 0, 2) for match in row.matches],
            ]
            for set_index, row in enumerate(matrix.rows)
            if row.matches
        ]
        return {"names": list(map(self._redact_name, names)), "ranges": list(map(ranges.get, names)), "rows": rows}

    def _iter_json_elements(self, table_name: str, model_checksums: list[str]) -> Iterator[tuple[str, str]]:
        for start in range(0, len(self._set_details), SETS_PER_CHUNK):
            yield f"sets-{start // SETS_PER_CHUNK}", f"[{','.join(self._set_details[start : start + SETS_PER_CHUNK])}]"
        for _, gland_index, picture in self._pictures:
            yield f"picture-{gland_index}", _format_json(base64.b64encode(picture).decode())
        if self.template_matrix:
            yield "matrix", _format_json(self._describe_matrix(self.template_matrix))
        index = {
            "counts": self._counts,
            "sets": self._sets,
            "sets_per_chunk": SETS_PER_CHUNK,
            "structures": self._structures,
            "silhouette_levels": SILHOUETTE_LEVELS,
            "spellings": [
                self._describe_spelling(spelling)
                for spelling in self.get_spellings()
                if spelling.open_count and spelling.key not in self._options.decided_spellings
            ],
            "problems": self._problems,
            "glands": self._glands,
            "template_set_count": sum(bool(row.matches) for row in self.template_matrix.rows)
            if self.template_matrix
            else 0,
            "organs": {organ: names.most_common() for organ, names in sorted(self._names_by_organ.items())},
            "texts": list(self._text_indices),
            "valid_names": sorted({*STANDARD_NAMES, *self._options.profile.outputs.values()}),
            "target_types": sorted(TARGET_TYPES),
            "is_dry_run": self._options.is_dry_run,
            "show_names": self._options.show_names,
            "table_name": table_name,
            "models": model_checksums,
            "release": __version__,
        }
        text = _format_json(index)
        yield "index", text
        yield "report-id", _format_json(self._options.compute_id(text))


def _read_page_file(name: str) -> str:
    return (_PAGE_DIRECTORY / name).read_text(encoding="utf-8")


def _format_json(value: object) -> str:
    """Without "<", no name can end the script element that holds the data."""
    return json.dumps(value, separators=(",", ":")).replace("<", "\\u003c")
