"""A finished calibration with its verdict and pictures, and the files that are written of it."""

import io
from dataclasses import dataclass, replace
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec
from numpy.typing import ArrayLike
from PIL import Image as Pillow

from wildspeed.arrays import Image
from wildspeed.files import write_whole
from wildspeed.reports import data_uri
from wildspeed_calibration.fitting.quality import CalibrationQuality, describe, judge
from wildspeed_calibration.fitting.result import CalibrationFit
from wildspeed_calibration.geometry.model import Calibration, save_calibration
from wildspeed_calibration.mark_files import POSITION_COLUMNS, poles_csv, position_rows
from wildspeed_calibration.overlay import draw_overlay
from wildspeed_calibration.photos import Photo, with_reference
from wildspeed_calibration.pole_finding import FoundPoles
from wildspeed_calibration.targets.images import CONTACT_SHEET_SUFFIX, OVERLAY_SUFFIX

if TYPE_CHECKING:
    import pandas as pd

MARKS_SUFFIX = ".digidat.csv"
FINISH_BY_HAND = "Add more to them on the dashboard's Calibrate page, or in that table."
_SOMEONE_STAYS = (
    "Someone seems to stay in the view, so it is blurred, and a knock before the first animals "
    "may pass unseen. Give a --photo with nobody in it."
)


@dataclass(frozen=True, repr=False)
class CalibrationResult:
    """A calibration and its verdict. In a notebook, it shows the verdict and its pictures."""

    calibration: Calibration
    quality: CalibrationQuality
    view: Photo | None = None
    found: FoundPoles | None = None

    @classmethod
    def of(
        cls, fit: CalibrationFit, view: Photo | None, found: FoundPoles | None = None
    ) -> "CalibrationResult":
        """Returns the judged fit, with the view as its reference frame."""
        if view:
            view = view.without_people()
            warnings = [*fit.warnings, *([_SOMEONE_STAYS] if view.hidden_share else [])]
            fit = replace(fit, calibration=with_reference(fit.calibration, view), warnings=warnings)
        return cls(fit.calibration, judge(fit), view, found)

    @property
    def grade(self) -> str:
        return self.quality.grade

    @property
    def marks(self) -> "pd.DataFrame":
        """Each pole or point: its foot's pixel, its held-out error, and why it was left out."""
        import pandas as pd

        rows = [
            (mark.name, *(mark.foot_px or mark.pixels_px[0]), mark.relative_error, mark.fault)
            for mark in self.quality.marks
        ]
        return pd.DataFrame(rows, columns=["name", "u", "v", "relative_error", "fault"])

    def locate(self, pixels_px: ArrayLike) -> "pd.DataFrame":
        """Returns the ground position of each (u, v), in the columns of `wildspeed locate`."""
        import pandas as pd

        return pd.DataFrame(position_rows(self.calibration, pixels_px), columns=POSITION_COLUMNS)

    def overlay(self) -> Pillow.Image:
        """Returns the metre grid, usable zone and marks, on the view or else on grey."""
        view = self.view or Photo.blank(self.calibration.size_px)
        return Pillow.fromarray(draw_overlay(view, self.calibration, self.quality))

    def companions(self) -> dict[str, bytes]:
        """Returns the overlay and any found marks, by the suffixes of their files."""
        overlay = {OVERLAY_SUFFIX: _jpeg(self.overlay())} if self.view else {}
        return (found_files(self.found) if self.found else {}) | overlay

    def save(self, path: str | Path) -> list[Path]:
        """Writes the calibration, and beside it its pictures and found marks; returns those."""
        save_calibration(self.calibration, Path(path))
        return write_beside(Path(path), self.companions())

    def to_json(self) -> bytes:
        return msgspec.json.encode(self.quality)

    def __repr__(self) -> str:
        return describe(self.quality)

    def _repr_html_(self) -> str:
        sheet = self.found.contact_sheet if self.found else None
        pictures: dict[str, Any] = {"The metre grid": self.overlay(), "The poles found": sheet}
        tags = (
            f'<img alt="{alt}" style="max-width:100%" src="{data_uri(_jpeg(each), "image/jpeg")}">'
            for alt, each in pictures.items()
            if each is not None
        )
        return f"<pre>{escape(repr(self))}</pre>{''.join(tags)}"


def found_files(found: FoundPoles) -> dict[str, bytes]:
    """Returns the table of any found marks and their contact sheet, by their files' suffixes."""
    if found.contact_sheet is None:
        return {}
    return {MARKS_SUFFIX: poles_csv(found.poles), CONTACT_SHEET_SUFFIX: _jpeg(found.contact_sheet)}


def write_beside(calibration_path: Path, files: dict[str, bytes]) -> list[Path]:
    """Writes each file under the calibration's name with its own suffix; returns their paths."""
    paths = [calibration_path.with_suffix(suffix) for suffix in files]
    for path, content in zip(paths, files.values(), strict=True):
        write_whole(path, content)
    return paths


def _jpeg(picture: Pillow.Image | Image) -> bytes:
    image = picture if isinstance(picture, Pillow.Image) else Pillow.fromarray(picture)
    image.save(stream := io.BytesIO(), "JPEG", quality=90)
    return stream.getvalue()
