"""The kinds of structure set that samples imitate."""

from dataclasses import dataclass, field
from typing import Literal


@dataclass(frozen=True)
class Site:
    """A treatment site or a kind of diagnostic scan. Heights are in trunk coordinates."""

    weight: float
    """The relative frequency of its samples."""
    host: Literal["head", "trunk", "prostate", "none"]
    """What the real patient at the base of a sample contributes."""
    low_z_mm: tuple[float, float]
    """The range of the scan's inferior end."""
    high_z_mm: tuple[float, float]
    organs: dict[str, float] = field(default_factory=dict)
    """Trunk organ, without its side → the probability that it is contoured if the scan shows it."""
    template_counts: dict[str, int] = field(default_factory=dict)
    """Table of `templates.toml` → the number of its parts among the negatives."""
    real_negative_counts: tuple[int, int] = (0, 0)
    """The range of the number of real trunk structures among the negatives."""
    male_fraction: float = 0.5
    is_diagnostic: bool = False
    """Whether the set is a segmentation of whatever the scan shows, without targets and planning structures."""


def _list_organs(always: str, **probabilities: float) -> dict[str, float]:
    return dict.fromkeys(always.split(), 1.0) | probabilities


_AIRWAY = "Trachea Glnd_Thyroid"
_THORAX = "Lung Heart Esophagus SpinalCord A_Aorta"
_ABDOMEN = "Liver Spleen Stomach Pancreas Duodenum Kidney"
_PELVIS = "Bladder Rectum Prostate Femur_Head"
_ABDOMINAL_ORGANS = _list_organs(
    f"{_ABDOMEN} SpinalCord Body Esophagus", Gallbladder=0.7, Heart=0.7, Lung=0.5, A_Aorta=0.7
)
_PELVIC_ORGANS = _list_organs(f"{_PELVIS} Body", Kidney=0.7, SpinalCord=0.4, A_Aorta=0.2, Duodenum=0.3, Liver=0.3)
_SCAN_ORGANS = _list_organs(f"{_AIRWAY} {_THORAX} {_ABDOMEN} {_PELVIS}", Gallbladder=0.9, Body=0.15)

# fmt: off
SITES = {
    "head_and_neck": Site(
        42, "head", (130, 320), (485, 690), _list_organs(_AIRWAY, Body=0.7, Heart=0.4, A_Aorta=0.25),
        {"head": 5, "neck": 5, "thorax": 1}, (0, 2),
    ),
    "brain": Site(5, "head", (340, 425), (580, 670), {"Body": 0.8}, {"head": 8}),
    "whole_body": Site(
        2.5, "head", (-340, 90), (440, 640), _list_organs(f"{_AIRWAY} {_THORAX} {_ABDOMEN} {_PELVIS} Body"),
        {"head": 2, "neck": 2, "thorax": 3}, (2, 8),
    ),
    "breast": Site(
        5, "trunk", (-50, 80), (315, 430),
        _list_organs(f"{_AIRWAY} {_THORAX} Body", Liver=0.6, Stomach=0.3, Spleen=0.2, A_Aorta=0.2),
        {"breast": 6, "thorax": 3, "neck": 1}, (1, 4), male_fraction=0,
    ),
    "lung": Site(
        6, "trunk", (-70, 90), (305, 410),
        _list_organs(f"{_AIRWAY} {_THORAX} Body", Liver=0.6, Stomach=0.5, Spleen=0.4, Kidney=0.3),
        {"thorax": 7, "breast": 1, "neck": 1}, (2, 7),
    ),
    "liver": Site(4.5, "trunk", (-190, -70), (125, 300), _ABDOMINAL_ORGANS, {"abdomen": 4, "thorax": 1}, (3, 8)),
    "pancreas": Site(4, "trunk", (-220, -90), (100, 230), _ABDOMINAL_ORGANS, {"abdomen": 5}, (3, 8)),
    "prostate": Site(
        7, "trunk", (-430, -310), (-170, 40), _PELVIC_ORGANS, {"pelvis": 4, "male": 4}, (1, 5), male_fraction=1
    ),
    "female_pelvis": Site(
        3, "trunk", (-430, -310), (-130, 90), _PELVIC_ORGANS, {"pelvis": 5, "female": 4}, (1, 5), male_fraction=0
    ),
    "abdominal_scan": Site(
        9, "trunk", (-190, -50), (70, 215), _SCAN_ORGANS, {"abdomen": 2}, (6, 22), is_diagnostic=True
    ),
    "abdominopelvic_scan": Site(
        9, "trunk", (-370, -200), (70, 215), _SCAN_ORGANS, {"abdomen": 1, "male": 1, "female": 1}, (6, 34),
        is_diagnostic=True,
    ),
    "pelvic_scan": Site(
        1.5, "trunk", (-420, -280), (-160, 60), _SCAN_ORGANS, {"pelvis": 1, "male": 1, "female": 1}, (6, 22),
        is_diagnostic=True,
    ),
    "thoracic_scan": Site(
        2, "trunk", (-340, 40), (270, 360), _SCAN_ORGANS, {"thorax": 3}, (12, 48), is_diagnostic=True
    ),
    "prostate_mr": Site(3, "prostate", (-340, -315), (-235, -200), {"Prostate": 1}, {"male": 1}, male_fraction=1),
    "phantom": Site(3, "none", (-350, -60), (60, 350)),
}
# fmt: on

TRUNK_SITES = tuple(name for name, site in SITES.items() if site.host in ("trunk", "prostate"))
