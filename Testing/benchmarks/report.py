"""How long the report of a large archive takes to build and to open, and its tables to write and read.

    python Testing/benchmarks/report.py [--sets 10000] [--screenshot Resources/report.png]

Each set is the demo phantom after classification, with its own identifiers and volumes. Every second name gets a
number, so that many stay open, and one set in ten adds a spelling that no other has.
The page is opened in headless Chromium, which must be on PATH with its driver.
"""

import argparse
import random
import shutil
import sys
import time
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from timing import measure_seconds, print_table

sys.path.insert(0, str(Path(__file__).parents[1]))

from contour_classifier import classify
from contour_classifier.batch.spellings import SPELLING_COLUMNS, create_spelling_rows
from contour_classifier.demo import phantom
from contour_classifier.geometry import StructureSet
from contour_classifier.tables import read_table, write_table
from contour_classifier.template import Template
from support.browser import open_browser
from support.report_views import build_report, create_set_view, create_structure_views

AFTER_NEXT_FRAME = "requestAnimationFrame(() => setTimeout(arguments[0]))"


def create_set_views(set_count):
    numbered = (replace(s, name=f"{s.name} 2") if index % 2 else s for index, s in enumerate(phantom()))
    structures, generator = create_structure_views(classify(StructureSet(tuple(numbered)))), random.Random(0)
    open_structure = next(s for s in structures if s.is_open_by_spelling and s.volume_cc)
    set_views = []
    for index in range(set_count):
        name = f"ring {index}"
        unique_structures = [replace(open_structure, name=name, output_name=name)] * (index % 10 == 0)
        scaled_structures = [
            replace(structure, volume_cc=structure.volume_cc and structure.volume_cc * generator.lognormvariate(0, 0.2))
            for structure in structures + unique_structures
        ]
        identifiers = (f"Surname{index}", f"Given{index}", str(8_000_000 + index), "19560412")
        set_views.append(
            create_set_view(f"clinic{index % 8}/{index}/RS.dcm", scaled_structures, identifiers=identifiers)
        )
    return set_views


def measure_first_call(function):
    """Seconds without a warm-up, since users do each of these steps once."""
    start = time.perf_counter()
    function()
    return time.perf_counter() - start


def measure_page(path, screenshot_path):
    """Seconds from the request or the click to the next drawn frame."""
    with open_browser(shutil.which("chromium"), shutil.which("chromedriver")) as driver:

        def open_page():
            driver.get(path.as_uri())
            driver.execute_async_script(AFTER_NEXT_FRAME)

        def measure_tab(tab):
            script = f"document.querySelector('#tabs [value={tab}]').click(); {AFTER_NEXT_FRAME}"
            return measure_first_call(lambda: driver.execute_async_script(script))

        first_seconds = measure_first_call(open_page)
        if not driver.find_elements("css selector", "article") or driver.get_log("browser"):
            sys.exit("The page did not render.")
        if screenshot_path:
            driver.save_screenshot(screenshot_path)
        return {
            "open the page, first time": first_seconds,
            "open the page again, median": measure_seconds(open_page),
            **{f"show the {tab} tab": measure_tab(tab) for tab in ("structures", "template")},
        }


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--sets", type=int, default=10_000)
    parser.add_argument("--screenshot", type=Path, help="save a PNG of the page, for the manual")
    arguments = parser.parse_args()
    set_views = create_set_views(arguments.sets)
    template = Template((*sorted({structure.organ for structure in set_views[0].structures} - {None}), "PTV*"))
    with TemporaryDirectory() as name:
        directory, start = Path(name), time.perf_counter()
        builder = build_report(set_views, template)
        builder.write_page(directory / "report.html", "structures.csv", [])
        seconds = {"build the report, spellings and template matrix": time.perf_counter() - start}
        spellings, matrix = builder.get_spellings(), builder.template_matrix
        for suffix in (".csv", ".xlsx"):
            for stem, columns, rows in [
                ("spellings", SPELLING_COLUMNS, create_spelling_rows(spellings, {})),
                ("template", matrix.columns, matrix.iter_rows()),
            ]:
                path = directory / f"{stem}{suffix}"
                seconds[f"write {path.name}"] = measure_first_call(partial(write_table, path, columns, rows))
            path = directory / f"spellings{suffix}"
            seconds[f"read {path.name}"] = measure_first_call(partial(read_table, path, SPELLING_COLUMNS))
        seconds |= measure_page(directory / "report.html", arguments.screenshot)
        page_mb = (directory / "report.html").stat().st_size / 1e6
        structures = [structure for set_view in set_views for structure in set_view.structures]
        print(
            f"{len(set_views):,} sets, {len(structures):,} structures "
            f"({sum(bool(structure.category) for structure in structures):,} open), {len(spellings):,} spellings, "
            f"{len(template.names)} required names; the page has {page_mb:.0f} MB.\n"
        )
    print_table(("step", "seconds"), [(step, f"{value:.2f}") for step, value in seconds.items()])


if __name__ == "__main__":
    main()
