"""The report in a real browser."""

import io
import json

import numpy as np
import pydicom
import pytest
from PIL import Image

from contour_classifier.batch import curate_archive, report_page
from contour_classifier.naming import STANDARD_NAMES, find_broken_rule, get_spelling_key
from contour_classifier.template import Template
from support.archives import replace_classifier, run_in_process, save_head
from support.browser import open_browser
from support.dicom_files import require_tool
from support.predictions import create_prediction, create_result
from support.report_views import build_report, create_set_view, create_structure_view, create_structure_views

pytestmark = pytest.mark.xdist_group("browser")

MARKUP = "</script><img src=x onerror=alert(1)>"
ENTER, ESCAPE = "\ue007", "\ue00c"


class Page:
    def __init__(self, driver, directory):
        self.driver, self.directory = driver, directory

    def open_views(self, set_views, template=None, **options):
        build_report(set_views, template, **options).write_page(self.directory / "report.html", "structures.csv", [])
        self.open_file(self.directory / "report.html")

    def open_file(self, path):
        self.driver.get(path.as_uri())

    def find_all(self, selector):
        return self.driver.find_elements("css selector", selector)

    def get_texts(self, selector):
        return [element.text for element in self.find_all(selector)]

    def click_element(self, selector):
        self.find_all(selector)[0].click()

    def press_keys(self, *texts):
        for text in texts:
            self.driver.switch_to.active_element.send_keys(text)

    def download_decisions(self):
        from selenium.webdriver.support.wait import WebDriverWait

        behavior = {"behavior": "allow", "downloadPath": str(self.directory)}
        self.driver.execute_cdp_cmd("Browser.setDownloadBehavior", behavior)
        self.press_keys("d")
        path = self.directory / "decisions.csv"
        WebDriverWait(self.driver, 30, 0.05).until(lambda _: path.exists() and path.stat().st_size)
        return path


@pytest.fixture(scope="module")
def driver():
    pytest.importorskip("selenium")
    with open_browser(require_tool("chromium"), require_tool("chromedriver")) as driver:
        yield driver


@pytest.fixture
def page(driver, tmp_path):
    yield Page(driver, tmp_path)
    assert driver.get_log("browser") == []
    assert driver.execute_script("return performance.getEntriesByType('resource')") == []
    driver.execute_script("localStorage.clear()")


def test_decisions_made_by_keyboard_are_downloaded_and_applied(page, tmp_path, monkeypatch):
    run_in_process(monkeypatch)
    replace_classifier(monkeypatch)
    archive, output_directory = tmp_path / "archive", tmp_path / "curated"
    for file_name in ("a.dcm", "b.dcm"):
        save_head(archive / file_name, {"bolus": "Kowalska", "PTV70": "Nowak"})
    curate_archive(archive, output_directory, dry_run=True, show_paths=True)
    page.open_file(output_directory / "report.html")
    assert "Kowalska" not in page.driver.page_source

    # The two redacted spellings are in the order of their keys.
    page.press_keys("/", "*", ESCAPE, "j", "n", "zBolus" + ENTER, "r")
    page.click_element("#tabs [value=structures]")
    page.click_element("#filters [value=swapped]")
    page.press_keys("/", "a.dcm", ESCAPE, "j", "a", "a")
    summary = curate_archive(archive, output_directory, decisions=page.download_decisions(), show_paths=True)

    assert summary.ok
    for file_name, lens_names in {"a.dcm": ["Lens_L", "Lens_R"], "b.dcm": ["Lens_R", "Lens_L"]}.items():
        names = [
            roi.ROIName for roi in pydicom.dcmread(output_directory / file_name, force=True).StructureSetROISequence
        ]
        assert (names[4:6], names[7:]) == (lens_names, ["Nowak", "zBolus"])
    page.open_file(summary.report)
    page.click_element("#tabs [value=structures]")
    assert ["b.dcm" in text for text in page.get_texts("article.swapped")] == [True, True]
    assert not any("*" in name for name in page.get_texts("article .name"))
    page.click_element("#filters [value=rejected]")
    assert page.get_texts("article .name") == ["*", "*"]


def test_a_conflict_comes_first_with_its_votes_and_outlines(page):
    result = create_result([("zz top", create_prediction(None)), ("Lens_L", create_prediction("Lens_R"))])
    page.open_views([create_set_view("RS.dcm", create_structure_views(result))])
    page.click_element("#totals button")
    assert page.get_texts("article h3")[0] == "Lens_L → Lens_RSides swapped"
    card = page.find_all("article")[0]
    assert card.find_element("css selector", ".votes i").size["width"] > 20
    assert [path.size["width"] > 40 for path in card.find_elements("css selector", "path.selected")] == [True, True]
    width_mm, height_mm, _ = np.ptp(result.structures[1].structure.stack.bounds_lps_mm, axis=0)
    assert f"axial, {width_mm:.0f} × {height_mm:.0f} mm" in card.text


def test_only_open_structures_are_listed_and_compliance_excludes_points(page):
    applied = {"output_name": "Heart", "is_output_compliant": True, "decision": "accepted"}
    structures = [
        create_structure_view("applied", "Heart", **applied),
        create_structure_view("Brain", is_compliant=True, is_output_compliant=True),
        create_structure_view("point", is_compliant=None, is_output_compliant=None, volume_cc=None),
        create_structure_view("rejected", "Heart", decision="rejected"),
        create_structure_view("empty", status="skipped", volume_cc=None),
        create_structure_view("undecided", "Heart"),
        create_structure_view("lapsed", "Heart", decision="lapsed"),
        create_structure_view("typed", output_name="Parotid_R", decision="accepted", has_output_conflict=True),
        create_structure_view("unknown"),
    ]
    page.open_views([create_set_view("RS.dcm", structures)], show_names=True)
    assert page.get_texts("#compliance .bar > :last-child") == ["12.5%", "25%"]
    assert page.get_texts("article .name") == ["undecided", "empty", "unknown"]
    page.click_element("#tabs [value=structures]")
    assert page.get_texts("article .name") == ["typed", "lapsed", "undecided", "empty", "unknown"]
    page.click_element("#filters [value=rejected]")
    assert page.get_texts("article .name") == ["rejected"]


def test_a_spelling_states_its_scope_and_is_not_offered_again(page):
    renamed = {"output_name": "Heart", "status": "rename", "is_output_compliant": True}
    set_views = [
        create_set_view(str(index), [create_structure_view("cor", "Heart", **fields)])
        for index, fields in enumerate([{}, renamed, renamed])
    ]
    page.open_views(set_views)
    page.click_element(".reject")
    assert page.get_texts("article .badge, .outcome") == ["1 open of 3", "Up to 3 keep their name"]
    page.open_views(set_views, decided_spellings={get_spelling_key("cor")})
    assert (len(page.find_all("article.spelling")), len(page.find_all("article.review"))) == (0, 1)


def test_typed_names_are_checked_and_decisions_survive_a_reload(page):
    structures = [create_structure_view("=cor"), create_structure_view("hirn", "Brain")]
    page.open_views([create_set_view("RS.dcm", structures)], show_names=True)
    page.press_keys("j", "r", "k", "u", "j", "a", "n", "Hart" + ENTER)
    assert "Nearest: Heart" in page.get_texts(".outcome")[1] and page.get_texts("#decision-count") == ["0 decisions"]
    page.press_keys(ESCAPE, "n", "heart" + ENTER)
    assert page.get_texts(".outcome") == ["", "Becomes Heart"]
    _, row = page.download_decisions().read_text("utf-8-sig").splitlines()
    assert row.endswith(""","yes","Heart","'=cor → Heart\"""")
    page.click_element(".accept")
    page.driver.refresh()
    assert page.get_texts(".outcome") == ["Becomes Brain", "Becomes Heart"]


def test_the_page_refuses_no_valid_name(page):
    names = ["PTV_7000", "PTV!", "GTVn1^boost", "zRing", "_old", "Bolus_05mm", "E-PTV_7000", "Glnd_Subman_L^2"]
    for name in STANDARD_NAMES[::5]:
        names += [name, f"{name}^MR", f"{name}~", f"{name}_PRV03", f"{name}-PTV", name.replace("_L", "_PRV_L")]
    valid_names = [name for name in names if not find_broken_rule(name)]
    page.open_views([create_set_view("RS.dcm")])
    script = "return arguments[0].map(standardizeTypedName)"
    assert len(valid_names) > 300 and page.driver.execute_script(script, valid_names) == valid_names
    assert page.driver.execute_script(script, ["Hart", "Hart^2", "Parotid", "PTV 70", "=1+1"]) == [None] * 5


def test_names_stay_text(page):
    structure = create_structure_view(MARKUP, MARKUP + "2", organ="Brain")
    page.open_views([create_set_view(MARKUP, [structure], error=MARKUP)], show_names=True, show_paths=True)
    for tab in ("spellings", "structures", "problems", "organs"):
        page.click_element(f"#tabs [value={tab}]")
        assert MARKUP in page.get_texts("article")[0] and not page.find_all("img")


def test_many_sets_are_paged_and_searched(page):
    structures = [create_structure_view("lung", "Lung_L"), create_structure_view("cor", "Heart")]
    set_views = [create_set_view(f"{index}.dcm", structures) for index in range(120)]
    page.open_views(set_views)
    assert len(page.find_all("article")) == 2
    page.click_element("article p .link")
    page.find_all("article")[-1].click()
    page.press_keys("a")
    assert page.get_texts("#position") == ["26–50 of 120"]
    page.press_keys("/", set_views[-1].id, ESCAPE, "j", "r")
    lines = page.download_decisions().read_text("utf-8-sig").splitlines()[1:]
    assert [line.split(",")[:2] for line in lines] == [
        [json.dumps(set_views[24].structures[1].key), '"yes"'],
        [json.dumps(set_views[-1].structures[1].key), '"no"'],
    ]


def test_the_template_matrix_marks_statuses_and_outliers(page):
    set_views = [
        create_set_view(str(index), [create_structure_view("Brain", volume_cc=volume_cc)])
        for index, volume_cc in enumerate([1200, 1250, 1300, 1350, 130, None])
    ]
    page.open_views(set_views, Template(("Brain", "Heart")))
    page.click_element("#tabs [value=template]")
    assert page.get_texts("thead td") == ["83.3%", "0%", "1250", "–"]
    assert page.get_texts("tbody td")[-4:] == ["▼ 130", "missing", "empty", "missing"]
    page.click_element("#filters [value=outlier]")
    assert page.get_texts("tbody th") == [set_views[4].id]


def test_flagged_glands_show_both_volumes_and_the_worst_keep_their_picture(page, monkeypatch):
    monkeypatch.setattr(report_page, "MAX_PICTURE_COUNT", 1)
    picture = io.BytesIO()
    Image.new("L", (48, 32)).save(picture, "PNG")
    gland = {"flagged": True, "volume_cc": 25.0, "existing_volume_cc": 12.5, "picture": picture.getvalue()}
    gland_rows = [
        gland | {"name": "Parotid_L", "dice": 0.6},
        gland | {"name": "Parotid_R", "dice": 0.4},
        gland | {"name": "Glnd_Submand_L", "dice": 0.9, "flagged": False},
    ]
    page.open_views([create_set_view("RS.dcm", gland_rows=gland_rows)])
    page.click_element("#tabs [value=glands]")
    assert page.get_texts("article h3") == ["Parotid_R", "Parotid_L"]
    assert "drawn 25.0 cc · the set's own 12.5 cc · Dice 0.40" in page.get_texts("article")[0]
    assert [image.get_property("naturalWidth") for image in page.find_all("article:first-child img")] == [48]
    assert len(page.find_all("img")) == 1


def test_no_unrecognized_text_path_or_identifier_is_embedded(tmp_path):
    structures = [
        create_structure_view("Parotid_L Kowalska", "Parotid_L^Kowalska", organ="Parotid_L"),
        create_structure_view("ring 8812345", output_name="z8812345", decision="accepted"),
        create_structure_view("Herz", "Heart", organ="Heart"),
        create_structure_view("Brain^Nowak", organ="Brain", is_compliant=True, is_output_compliant=True),
    ]
    set_view = create_set_view("Wojcik/RS.dcm", structures, identifiers=("Herz",))
    build_report([set_view], Template(("Brain^Nowak",))).write_page(tmp_path / "report.html", "structures.csv", [])
    text = (tmp_path / "report.html").read_text("utf-8").lower()
    assert "parotid_l *" in text
    assert [word for word in ("kowalska", "8812345", "herz", "nowak", "wojcik") if word in text] == []
