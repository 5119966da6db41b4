"""Someone who stands still is in neither the overlay nor the reference frame."""

import cv2
import numpy as np
import pytest

from wildspeed_calibration import calibrate_pose
from wildspeed_calibration.geometry.model import load_calibration


def detail(grey, left, right):
    """Between these shares of the width, and clear of the camera's strips."""
    height, width = grey.shape
    part = grey[height // 10 : height // 2, round(left * width) : round(right * width)]
    return np.median(np.abs(cv2.Laplacian(part, cv2.CV_32F)))


def calibrated(photo, path):
    result = calibrate_pose(0.3, 2, hfov_deg=42, photo=photo)
    overlay = cv2.imread(str(result.save(path)[0]), cv2.IMREAD_GRAYSCALE)
    return result, overlay, load_calibration(path).document.reference_jpeg


@pytest.fixture
def setup_photos(shared_data):
    return shared_data / "london" / "S03a" / "setup"


def test_an_empty_view_is_kept_whole(setup_photos, tmp_path):
    result, overlay, reference = calibrated(setup_photos / "IMG_0072.JPG", tmp_path / "cal.json")
    assert reference is not None
    assert detail(overlay, 0.52, 0.64) > 3
    assert "Someone" not in repr(result)


@pytest.mark.parametrize(("name", "left", "right"), [("0114", 0.52, 0.64), ("0135", 0.38, 0.42)])
def test_a_person_is_blurred_out(setup_photos, tmp_path, name, left, right):
    result, overlay, reference = calibrated(setup_photos / f"IMG_{name}.JPG", tmp_path / "cal.json")
    kept = [cv2.imdecode(np.frombuffer(reference, np.uint8), 0)] if reference else []
    assert all(detail(picture, left, right) <= 2 for picture in (overlay, *kept))
    assert "Someone seems to stay in the view" in repr(result)
