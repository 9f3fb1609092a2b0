"""`restore` on PyMUST's phantom, in 3D, and on real files."""

import json
import os

import h5py
import numpy as np
import pytest
import targets
from program import beamform, correlation, refusal, score, simulate, slow, vasculum
from test_real_files import field_ii

METHODS = ["tikhonov", "fista", "tv", "unrolled", "pnp", "drus", "wdrus"]


def restore(scene, path, method, settings=None, **options):
    settings = {"restore.method": method} | (settings or {})
    return vasculum("restore", scene / "config.yaml", "-o", path, settings=settings, **options)


def volumes(path, name="iq"):
    with h5py.File(path) as file:
        return file[name][:]


def figures(path, scene):
    found = json.loads(vasculum("score", path, scene / "truth.h5").stdout)
    return found["wires"] | found["cysts"]


@slow
def test_diffusion_clears_the_cysts_of_an_outside_phantom(tmp_path):
    scene = targets.phantom(tmp_path, voxels=128, elements=64, seed=1)
    beamform(scene, tmp_path / "das.h5")
    restore(scene, tmp_path / "a.h5", "wdrus")
    das, found = (figures(tmp_path / name, scene) for name in ("das.h5", "a.h5"))
    assert found["cnr_db"] > das["cnr_db"] + 3.8
    assert found["gcnr"] > das["gcnr"]


def test_every_method_sharpens_an_outside_phantom(tmp_path):
    scene = targets.phantom(tmp_path, voxels=48, elements=24)
    beamform(scene, tmp_path / "das.h5")
    das = figures(tmp_path / "das.h5", scene)
    for method in METHODS:
        said = restore(scene, tmp_path / "a.h5", method).stderr
        found = figures(tmp_path / "a.h5", scene)
        assert found["offset_mm"] < 0.03, method
        for axis in ("axial_fwhm_mm", "lateral_fwhm_mm"):
            assert found[axis] < (0.6 if "drus" in method else 0.9) * das[axis], method
    assert "reused the basis" in said
    assert volumes(tmp_path / "a.h5", "uncertainty").min() > 0


@pytest.fixture(scope="module")
def wire(tmp_path_factory):
    """One frame of one plane wave, in 3D."""
    region = [[-3e-4, 3e-4], [-3e-4, 3e-4], [2e-3, 2.6e-3]]
    scene = {"elements": 6, "frames": 1, "angles_deg": [[0, 0]], "region": region, "bubbles": 0}
    more = {"wires": [[5e-5, -2e-5, 2.33e-3]], "tissue_scatterers": 20, "tissue_db": 30}
    return simulate(tmp_path_factory.mktemp("wire"), **scene, **more)


@pytest.mark.parametrize(
    "method", [pytest.param("wdrus", marks=pytest.mark.sanitized), *METHODS[:-1]]
)
def test_one_frame_in_3d_on_any_ranks(wire, tmp_path, method):
    fewer = {"restore.iterations": 8} if "drus" in method else {}
    for ranks in (1, 3):
        restore(wire, tmp_path / f"{ranks}.h5", method, fewer, ranks=ranks)
    assert np.array_equal(volumes(tmp_path / "1.h5"), volumes(tmp_path / "3.h5"))
    assert figures(tmp_path / "1.h5", wire)["offset_mm"] < 0.04


def test_frames_do_not_affect_each_other_and_run_takes_them(tmp_path):
    region = [[-0.002, 0.002], [0, 0], [0.003, 0.006]]
    scene = simulate(
        tmp_path,
        probe="linear",
        elements=32,
        pitch=1.5e-4,
        region=region,
        tissue_db=20,
        noise_db=-15,
        vessels=2,
        bubbles=2,
        angles_deg=[[0, 0]],
    )
    restore(scene, tmp_path / "1.h5", "tikhonov")
    restore(scene, tmp_path / "2.h5", "tikhonov", {"clutter.ensemble_frames": 20}, ranks=2)
    assert np.array_equal(volumes(tmp_path / "1.h5"), volumes(tmp_path / "2.h5"))
    vasculum("run", os.devnull, "-o", tmp_path, settings={"input.files": tmp_path / "1.h5"})
    assert score(tmp_path / "result.h5", scene)["jaccard"] > 0.7


def test_refusals_lose_nothing(wire, tmp_path):
    command = ("restore", wire / "config.yaml", "-o", tmp_path / "a.h5")
    huge = {"restore.method": "wdrus", "grid.step_mm": 0.002}
    assert "GB of memory" in refusal(*command, settings=huge, ranks=2)
    (tmp_path / "notes.txt").write_text("mine")
    wrong = {"restore.method": "drus", "restore.cache": tmp_path / "notes.txt"}
    assert "is no basis" in refusal(*command, settings=wrong)
    assert [(p.name, p.read_text()) for p in tmp_path.iterdir()] == [("notes.txt", "mine")]


def test_training_makes_weights_that_restore_takes(wire, tmp_path):
    vasculum("train", "-o", tmp_path / "w.h5", settings={"model": "restorer", "steps": 3})
    restore(wire, tmp_path / "own.h5", "pnp", {"restore.weights": tmp_path / "w.h5"})
    restore(wire, tmp_path / "built-in.h5", "pnp")
    assert correlation(volumes(tmp_path / "own.h5"), volumes(tmp_path / "built-in.h5")) < 0.999


@pytest.mark.parametrize(
    "method", [m if m == "unrolled" else pytest.param(m, marks=slow) for m in METHODS]
)
def test_field_ii_scatterers_stay_and_narrow(shared, tmp_path, method):
    field_ii(shared, tmp_path, [2])
    for depth in (10.349, 22.176, 34.003, 45.831):
        # The file's own time shift, which is that of the middle of its flat-topped pulse.
        grid = {
            "input.first_sample_us": -3.6625,
            "grid": {
                "x_mm": [-1, 1],
                "z_mm": [round(depth) - 1, round(depth) + 1],
                "step_mm": 0.07,
            },
        }
        with h5py.File(tmp_path / "truth.h5", "w") as file:
            file["wires"] = [[0, 0, depth * 1e-3]]
        beamform(tmp_path, tmp_path / "das.h5", grid)
        restore(tmp_path, tmp_path / "a.h5", method, grid)
        das, found = (figures(tmp_path / name, tmp_path) for name in ("das.h5", "a.h5"))
        print(
            method, depth, [(round(found[k], 3), round(das[k], 3)) for k in das if "each" not in k]
        )
        assert found["offset_mm"] < 0.05
        assert found["axial_fwhm_mm"] < das["axial_fwhm_mm"]
        # Deep down, delay-and-sum uses the whole probe already, and a linear solver only ties.
        assert found["lateral_fwhm_mm"] < das["lateral_fwhm_mm"] * (
            1.05 if method == "tikhonov" else 1
        )


def test_the_real_disk_stands_out_from_the_water(shared, tmp_path):
    path = shared / "data/PWI_disk.mat"
    (tmp_path / "config.yaml").write_text(vasculum("info", path, "--config").stdout)
    grid = {"grid": {"x_mm": [-14, 14], "y_mm": [0, 0], "z_mm": [10, 36], "step_mm": 0.25}}
    z, x = np.mgrid[40:145, -56:57] / 4
    radius = np.hypot(x + 0.8, z - 22.6)
    das = beamform(tmp_path, tmp_path / "das.h5", grid)
    restore(tmp_path, tmp_path / "a.h5", "unrolled", grid)
    plain, restored = (
        abs(iq[0, :, 0])[radius < 9].mean() / abs(iq[0, :, 0])[radius > 12].mean()
        for iq in (das, volumes(tmp_path / "a.h5"))
    )
    assert restored > plain > 3
