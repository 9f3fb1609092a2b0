"""The report, as a browser shows it."""

import html
import json
import re
import shutil
import subprocess

import h5py
import numpy as np
import pytest
from matplotlib.image import imread
from program import WAVELENGTH, run, vasculum

STEP = WAVELENGTH / 2
SHAPE = (32, 12, 24)  # z, y, x
MARKUP = "<img src=x onerror=alert(1)>{{title}}&amp; %s <!-- é"

# Each trial uses the controls as a user would, and gives the canvas's coloured pixels.
TRY_THE_VIEW = """
const canvas = document.querySelector("canvas"), form = document.forms[0], seen = {};
const send = (target, type, Kind, options) =>
    target.dispatchEvent(new Kind(type, {bubbles: true, cancelable: true, ...options}));
const set = (name, value) => (form[name].value = value, send(form[name], "input", Event));
const trials = {
    start() {},
    drag() {
        send(canvas, "pointerdown", PointerEvent, {clientX: 100, clientY: 100});
        send(canvas, "pointermove", PointerEvent, {clientX: 180, clientY: 130});
        send(canvas, "pointerup", PointerEvent);
    },
    key: () => send(canvas, "keydown", KeyboardEvent, {key: "ArrowLeft"}),
    wheel: () => send(canvas, "wheel", WheelEvent, {deltaY: 100, ctrlKey: true}),
    colour: () => set("colour", "Direction"),
    clip: () => set("z1", 0.5),
    again() {},
};
for (const [name, trial] of Object.entries(trials)) {
    form.home.click();
    trial();
    await new Promise(requestAnimationFrame);
    const {data} = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height - 60);
    seen[name] = [0, 0];
    for (let i = 0; i < data.length; i += 4)
        if (Math.abs(data[i] - data[i + 2]) > 40)
            seen[name][0]++, seen[name][1] += data[i] * i;
}
document.querySelector(".tabs").lastChild.click();
const shown = [...document.querySelectorAll("#maps figure")].filter(f => f.offsetParent);
return {seen, shown: shown.map(f => f.id), title: document.querySelector("h1").textContent,
        inputs: document.getElementById("inputs").textContent,
        broken: [...document.querySelectorAll("img[src]")].filter(i => !i.naturalWidth).length};
"""

# The colours along the middle of a figure, 600 pixels wide.
CROSS_A_FIGURE = """
return ["density-xz", "direction-xz"].map(id => {
    const image = document.querySelector(`#${id} img`);
    const pen = new OffscreenCanvas(600, 101).getContext("2d");
    pen.drawImage(image, 0, 0, 600, 101);
    return [...pen.getImageData(70, 50, 490, 1).data];
});
"""


def browse(page, script, scratch):
    """What the script returns in that page, which must log no error."""
    browser = shutil.which("chromium-headless-shell")
    if not browser:
        pytest.skip("chromium-headless-shell is not installed")
    trial = f"""<script>
        requestAnimationFrame = draw => setTimeout(draw); // frames do not follow virtual time
        onload = async () => document.body.textContent =
            JSON.stringify(await (async () => {{ {script} }})());</script>"""
    (scratch / "trial.html").write_text(page.read_text() + trial)
    options = "no-sandbox disable-gpu enable-logging=stderr virtual-time-budget=9000 dump-dom"
    done = subprocess.run(
        [
            browser,
            *(f"--{option}" for option in options.split()),
            f"--user-data-dir={scratch}/browser",
            (scratch / "trial.html").as_uri(),
        ],
        capture_output=True,
        text=True,
        timeout=120,
        check=True,
    )
    assert ":CONSOLE" not in done.stderr
    return json.loads(html.unescape(re.search("<body>(.*)</body>", done.stdout, re.S)[1]))


def record(folder, paths, name="volumes.h5"):
    """Volumes of Gaussian echoes at (bubble, frame, xyz), in voxels."""
    rng = np.random.default_rng(1)
    iq = 0.02 * rng.normal(size=(paths.shape[1], *SHAPE, 2)).view(complex)[..., 0]
    for path in paths:
        x, y, z = (np.arange(SHAPE[2 - k]) - path[:, k, None] for k in range(3))
        x, y, z = (
            np.exp(-(d**2) / 3 + 1j * turn * d) for d, turn in ((x, 0), (y, 0), (z, 2 * np.pi))
        )
        iq += np.einsum("fz,fy,fx->fzyx", z, y, x)
    with h5py.File(folder / name, "w") as file:
        file["iq"] = iq.astype("c8")
        file["iq"].attrs.update(
            origin=[0, 0, 0.004], step=[STEP] * 3, frame_rate=500, wavelength=WAVELENGTH
        )
    config = {"input": {"files": name}, "clutter": {"rank": 0}, "motion": {"method": "none"}}
    (folder / "config.yaml").write_text(json.dumps(config))


def warnings(folder):
    """But for saturation, which a recording this short may rightly lack."""
    found = re.findall(r"class=warning><b>(.*?)\.", (folder / "report.html").read_text())
    return [warning for warning in found if warning != "Not saturated"]


@pytest.fixture(scope="module")
def pair(tmp_path_factory):
    """Two vessels a quarter of a wavelength apart; the left runs down and the right up."""
    folder = tmp_path_factory.mktemp("pair") / MARKUP
    folder.mkdir()
    travel = 0.4 * np.arange(400)
    down = [11.7 + 0 * travel, 5.5 + 0 * travel, travel % 80 - 4]
    up = [12.2 + 0 * travel, 5.5 + 0 * travel, 76 - travel % 80]
    record(folder, np.transpose([down, up], (0, 2, 1)), "<script>'\"{{inputs}}.h5")
    run(folder, folder)
    return folder


def test_the_3d_view_responds_and_names_stay_text(pair, tmp_path):
    page = browse(pair / "report.html", TRY_THE_VIEW, tmp_path)
    seen = page["seen"]
    assert seen["start"][0] > 200
    assert seen.pop("again") == seen["start"]
    assert len({tuple(pixels) for pixels in seen.values()}) == len(seen)
    assert seen["clip"][0] / seen["start"][0] == pytest.approx(0.5, abs=0.15)
    assert page["shown"] == [f"{k}-xy" for k in ("power-doppler", "density", "speed", "direction")]
    assert page["title"] == MARKUP
    assert f"{MARKUP}/<script>'\"{{{{inputs}}}}.h5" in page["inputs"]
    assert page["broken"] == 0


def test_vessels_a_quarter_wavelength_apart_are_shown_apart(pair, tmp_path):
    rows = browse(pair / "report.html", CROSS_A_FIGURE, tmp_path)
    density, direction = np.reshape(rows, (2, -1, 4))[..., :3]
    light = density.sum(axis=1)
    lit = np.flatnonzero(light > light.max() / 2)
    left, right = np.split(lit, np.flatnonzero(np.diff(lit) > 1) + 1)
    pixels_per_wavelength = 600 * 218 / 252 * WAVELENGTH / ((SHAPE[2] - 1) * STEP)
    assert (right.mean() - left.mean()) / pixels_per_wavelength == pytest.approx(0.25, abs=0.08)
    assert (direction[left].mean(axis=0).argmax(), direction[right].mean(axis=0).argmax()) == (2, 0)


def test_good_data_give_no_warning(pair, result, long_study):
    assert warnings(pair) == warnings(result.parent) == warnings(long_study) == []


@pytest.mark.sanitized
def test_speeds_at_the_gate_or_no_tracks_are_warned_of(pair, tmp_path):
    shutil.copytree(pair / "work", tmp_path / "work")
    run(pair, tmp_path, {"track.max_speed_mm_s": 22})
    assert warnings(tmp_path) == ["Speeds at the gate"]
    assert (tmp_path / "figures/track-speeds.svg").exists()
    (tmp_path / "figures/mine.svg").touch()
    run(pair, tmp_path, {"track.min_points": 1000})
    assert warnings(tmp_path) == ["No tracks"]
    assert not (tmp_path / "figures/track-speeds.svg").exists()
    assert (tmp_path / "figures/mine.svg").exists()


def test_a_crowd_is_warned_of(tmp_path):
    rng = np.random.default_rng(2)
    steps = rng.normal(0, 0.2, (80, 1, 3)) * np.arange(32)[:, None]
    record(tmp_path, (rng.random((80, 1, 3)) * SHAPE[::-1] + steps) % SHAPE[::-1])
    run(tmp_path, tmp_path, {"localize": {"method": "centroid", "refit": False}})
    assert "Too many bubbles" in warnings(tmp_path)


def test_the_result_keeps_each_ensembles_singular_values(long_study):
    with h5py.File(long_study / "result.h5") as file:
        values, ranks = file["ensembles/singular_values"][:], file["ensembles/clutter_rank"][:]
    assert values.shape == (6, 64)
    assert (np.diff(values) <= 0).all()
    assert (values[:, 0] > 100 * values[range(6), ranks]).all()


def test_stored_maps_give_the_runs_pictures_without_the_optional_parts(result, tmp_path):
    with h5py.File(shutil.copy(result, tmp_path), "r+") as file:
        del file["ensembles/singular_values"], file["aberration/position"], file["aberration/size"]
        del file["aberration"].attrs["assumed_sound_speed"]
        file["localizations"].attrs.pop("psf_width", None)
    vasculum("analyze", tmp_path / "result.h5", "-o", tmp_path, ranks=2)
    for name in ("density-xz", "speed-yz", "direction-xy", "power-doppler-xz"):
        ours, theirs = (
            re.search('base64,(.*?)"', (folder / f"figures/{name}.svg").read_text())[1]
            for folder in (tmp_path, result.parent)
        )
        assert ours == theirs
        picture = imread(tmp_path / f"figures/{name}.png")
        assert picture.shape[1] == 1050
        assert np.ptp(picture[200:-200], axis=2).max() > 0.5
