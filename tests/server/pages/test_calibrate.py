from contextlib import contextmanager

import pytest
from playwright.sync_api import expect

from tests.server.pages import walks
from tests.server.pages.browsing import answering, click_pixel
from tests.server.pages.walks import SPEEDS_M_S, size_biased_mean_m_s
from tests.services import wait_for
from wildspeed_calibration.fitting.pose import from_pose
from wildspeed_calibration.geometry.model import load_calibration, save_calibration

SPOTS_M = [(-0.8, 2.2), (0.1, 2.0), (0.8, 2.3), (-1.8, 5.0), (0.2, 6.0), (1.9, 5.5), (-0.6, 3.6)]
TRUE_M_S = size_biased_mean_m_s(SPEEDS_M_S)


def photo(name):
    return {"name": name, "mimeType": "image/jpeg", "buffer": walks.picture()}


def fit_and_apply(page, camera):
    page.get_by_role("button", name="Fit", exact=True).click()
    expect(page.locator("#grade")).to_be_visible()
    expect(page.locator(".grid polyline").first).to_be_attached()
    assert camera.speed_m_s("fox") is None
    page.get_by_role("button", name=f"Apply to {camera.name}").click()
    expect(page.get_by_role("heading", name="In use now")).to_be_visible()
    with page.expect_download() as download:
        page.get_by_role("button", name="Save as a file").click()
    document = load_calibration(download.value.path()).document
    assert document.binding == walks.BINDING
    return document


def test_clicked_poles_give_the_true_speeds_reversibly(page, camera):
    camera.see(SPEEDS_M_S, "fox", calibrated=False)
    page.goto(camera.url("/calibrate"))
    expect(page.get_by_text("The latest passage")).to_be_visible()
    page.get_by_label("Add photos").set_input_files([photo(f"{name}.jpg") for name in "abc"])
    expect(page.locator("#stage-caption")).to_have_text("a.jpg")

    for number, spot_m in enumerate(SPOTS_M, start=1):
        if number == 4:
            page.get_by_role("button", name="b.jpg").click()
        # Either band can be clicked first.
        for height_m in (0.2, 1.0) if number % 2 else (1.0, 0.2):
            click_pixel(page, *walks.pixel(*spot_m, height_m))
        if number == 1:
            page.get_by_role("button", name="Fit", exact=True).click()
            expect(page.get_by_text("Give both heights of pole 1 (a.jpg).")).to_be_visible()
            page.get_by_label("Lower (m) of pole 1").fill("0.2")
            page.get_by_label("Upper (m) of pole 1").fill("1")
    page.get_by_label("Horizontal field of view").fill(str(walks.HFOV_DEG))
    document = fit_and_apply(page, camera)

    assert camera.speed_m_s("fox") == pytest.approx(TRUE_M_S, rel=0.02)
    assert document.reference_jpeg and not document.reference_infrared
    page.get_by_role("button", name="Undo").click()
    wait_for(lambda: set(camera.column("status").values()) == {"no_calibration"})


def test_control_points_on_the_thumbnail_give_the_true_speeds(page, camera):
    camera.see(SPEEDS_M_S, "fox", calibrated=False)
    page.goto(camera.url("/calibrate"))
    expect(page.get_by_text("The latest passage")).to_be_visible()
    page.get_by_label("Control points").check()
    click_pixel(page, 20, 700)
    page.get_by_label("Remove point 1").click()

    for number, (x_m, y_m) in enumerate(SPOTS_M, start=1):
        click_pixel(page, *walks.pixel(x_m, y_m))
        page.get_by_label(f"x (m) of point {number}").fill(str(x_m))
        page.get_by_label(f"y (m) of point {number}").fill(str(y_m))
    page.get_by_role("button", name="Fit", exact=True).click()
    expect(page.locator("#result")).to_be_visible()
    page.get_by_label("Mark 7").press("ArrowLeft")
    expect(page.locator("#result")).to_be_hidden()
    fit_and_apply(page, camera)

    assert camera.speed_m_s("fox") == pytest.approx(TRUE_M_S, rel=0.02)


def test_a_calibration_file_applies_only_to_its_own_view(page, camera, tmp_path):
    camera.see(SPEEDS_M_S, "fox", calibrated=False)
    save_calibration(from_pose((1920, 1080), 50, 1, 14), tmp_path / "wide.json")
    save_calibration(walks.CAMERA, tmp_path / "right.json")
    page.goto(camera.url("/calibrate"))
    expect(page.get_by_text("The latest passage")).to_be_visible()

    def apply(name):
        page.get_by_label("Open a calibration file").set_input_files(tmp_path / name)
        expect(page.get_by_role("heading", name=name)).to_be_visible()
        page.get_by_role("button", name="Apply to").click()

    apply("wide.json")
    expect(page.get_by_text("another aspect ratio")).to_be_visible()
    apply("right.json")
    assert wait_for(lambda: camera.speed_m_s("fox")) == pytest.approx(TRUE_M_S, rel=1e-3)
    expect(page.get_by_text("another aspect ratio")).to_be_hidden()


def test_marks_on_a_cameras_view_go_only_after_a_question_and_never_follow(page, camera):
    camera.see([0.5])
    other = walks.walk(f"{camera.name} elsewhere", 0, 0.5, calibrated=False)
    camera.send(other, walks.thumbnail(other))
    page.goto(camera.url("/calibrate"))
    expect(page.get_by_role("heading", name="In use now")).to_be_visible()
    click_pixel(page, 400, 300)
    click_pixel(page, 400, 500)
    chooser = page.get_by_role("combobox", name="Deployment")

    with answering(page, accept=False):
        page.get_by_label("Add photos").set_input_files([photo("a.jpg")])
    with answering(page, accept=False):
        chooser.select_option(other.deployment)
    expect(chooser).to_have_value(camera.name)
    expect(page.locator("#mark-count")).to_have_text("1 pole")

    with answering(page, accept=True):
        chooser.select_option(other.deployment)
    expect(page.locator("#mark-count")).to_have_text("0 poles")
    expect(page.locator("#result")).to_be_hidden()


def test_a_fit_always_answers_and_calls_points_by_the_numbers_shown(page, camera):
    camera.see([0.5], calibrated=False)
    page.goto(camera.url("/calibrate"))
    expect(page.get_by_text("The latest passage")).to_be_visible()
    fit = page.get_by_role("button", name="Fit", exact=True)
    page.get_by_label("Horizontal field of view").fill("400")
    fit.click()
    expect(page.get_by_role("alert").first).to_contain_text("Horizontal field of view")

    page.get_by_label("Control points").check()
    spots_m = [*SPOTS_M, (0.9, 3.8), (-1.0, 7.0), (1.2, 7.5), (0.1, 3.0)]
    for number, (x_m, y_m) in enumerate(spots_m, start=1):
        click_pixel(page, *walks.pixel(x_m, y_m))
        page.get_by_label(f"x (m) of point {number}", exact=True).fill(str(x_m))
        page.get_by_label(f"y (m) of point {number}", exact=True).fill(str(y_m))
    page.get_by_label("y (m) of point 7").fill("6.3")
    page.get_by_label("Remove point 2").click()
    fit.click()

    expect(page.locator("#verdict")).to_contain_text("Left out point 7")


def test_marks_are_found_in_real_pole_photos_or_read_beside_them(page, camera, shared_data):
    deployment = shared_data / "london" / "S03a"
    camera.see([0.5], calibrated=False)
    page.goto(camera.url("/calibrate"))
    expect(page.get_by_text("The latest passage")).to_be_visible()
    page.get_by_label("Horizontal field of view").fill("40")

    def fitted_height_m():
        expect(page.locator("#proposal")).to_contain_text("Check the marks")
        page.get_by_role("button", name="Fit", exact=True).click()
        expect(page.locator("#result")).to_be_visible()
        height = page.locator("#verdict div", has_text="Camera height").locator("dd")
        return float(height.inner_text().split()[0])

    page.get_by_label("Add photos").set_input_files(sorted((deployment / "setup").iterdir()))
    found_m = fitted_height_m()
    assert not list((camera.site.data / "cards" / "uploads").iterdir())

    with answering(page, accept=True):
        page.get_by_label("Open a digidat.csv").set_input_files(deployment / "digidat.csv")
    expect(page.locator("#result")).to_be_hidden()
    assert found_m == pytest.approx(fitted_height_m(), abs=0.1)


def digidat(spots_m):
    rows = ["image_name,x,y,height"]
    for name, spot_m in zip("abcdefg", spots_m, strict=False):
        for height_m in (0.2, 1.0):
            u, v = walks.pixel(*spot_m, height_m)
            rows.append(f"{name}.jpg,{u},{v},{height_m}")
    return {"name": "digidat.csv", "mimeType": "text/csv", "buffer": "\n".join(rows).encode()}


def open_marks(page, file):
    with answering(page, accept=True):
        page.get_by_label("Open a digidat.csv").set_input_files(file)


@contextmanager
def holding_back(page, path):
    """Holds the next request to this path until the block ends. Yields a wait for it."""
    held = []
    page.route(f"**/api/{path}", lambda route: held.append(route), times=1)

    def wait():
        # Playwright hears of requests only while it is called.
        return wait_for(lambda: page.evaluate("0") or held)[0]

    yield wait
    wait().continue_()


@pytest.fixture
def fit(page, camera):
    """The Fit button, on a page with six poles marked in seven photos."""
    camera.see([0.5], calibrated=False)
    page.goto(camera.url("/calibrate"))
    expect(page.get_by_text("The latest passage")).to_be_visible()
    page.get_by_label("Horizontal field of view").fill(str(walks.HFOV_DEG))
    # In two lots, each too small to start a search for the pole.
    for names in ("abcd", "efg"):
        page.get_by_label("Add photos").set_input_files([photo(f"{name}.jpg") for name in names])
        expect(page.locator("#stage-caption")).to_have_text(f"{names[0]}.jpg")
    page.get_by_label("Open a digidat.csv").set_input_files(digidat(SPOTS_M[:6]))
    expect(page.locator("#mark-count")).to_have_text("6 poles")
    return page.get_by_role("button", name="Fit", exact=True)


@contextmanager
def showing_a_fit(page, poles):
    def is_of_them(request):
        return request.url.endswith("/fit") and len(request.post_data_json["marks"]) == 2 * poles

    with page.expect_request(is_of_them):
        yield
    expect(page.locator("#result")).to_be_visible()


def test_a_fit_that_is_asked_for_while_marks_are_read_is_of_those_marks(page, fit):
    with showing_a_fit(page, poles=7), holding_back(page, "poles/read"):
        open_marks(page, digidat(SPOTS_M))
        fit.click()
        meanwhile = page.locator("#proposal").inner_text()

    assert meanwhile == "Reading digidat.csv…"


def test_a_fit_follows_marks_that_are_replaced_while_it_runs(page, fit):
    with showing_a_fit(page, poles=7), holding_back(page, "calibrations/fit") as wait_until_held:
        fit.click()
        wait_until_held()
        open_marks(page, digidat(SPOTS_M))
        expect(page.locator("#mark-count")).to_have_text("7 poles")
        fit.click()


def test_old_marks_are_not_fitted_in_place_of_a_file_that_cannot_be_read(page, fit):
    with holding_back(page, "poles/read"):
        open_marks(page, digidat([]) | {"buffer": b"species,count\nfox,1"})
        fit.click()

    expect(page.locator("#marks").get_by_role("alert")).to_contain_text("digidat.csv")
    expect(page.locator("#proposal")).to_be_empty()
    expect(page.locator("#result")).to_be_hidden()
