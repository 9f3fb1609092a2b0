"""Map measures against SciPy, and the study of errors against theory and NumPy."""

import csv
import json
import shutil

import h5py
import numpy as np
import pytest
from program import WAVELENGTH, refusal, run, vasculum
from scipy import ndimage, stats

STEP = WAVELENGTH / 10


def window_mean(a):
    return ndimage.gaussian_filter(a, 1.5 * (np.array(a.shape) > 1), mode="constant", radius=5)


def ssim_map(a, b, scale):
    ma, mb = window_mean(a), window_mean(b)
    spread, shared = window_mean(a * a + b * b) - ma**2 - mb**2, window_mean(a * b) - ma * mb
    c1, c2 = (0.01 * scale) ** 2, (0.03 * scale) ** 2
    return (2 * ma * mb + c1) * (2 * shared + c2) / (ma**2 + mb**2 + c1) / (spread + c2)


def expect_measures(found, reference, test):
    occupied, ssim = window_mean(reference + test) > 0, ssim_map(reference, test, reference.max())
    dice = 2 * np.sum(reference * test > 0) / (np.sum(reference > 0) + np.sum(test > 0))
    assert found["dice"] == pytest.approx(dice, abs=1e-4)
    assert found["occupied_share"] == pytest.approx(occupied.mean(), rel=1e-4)
    bins = [np.ceil(m * min(1, 63 / m.max()) - 1e-9) for m in (reference, test)]
    for figures, part in ((found, occupied), (found["whole_grid"], ...)):
        rmse = np.sqrt(np.mean((reference - test)[part] ** 2))
        joint = stats.contingency.crosstab(*(b[part].ravel() for b in bins)).count
        apart = stats.entropy(joint.sum(0)) + stats.entropy(joint.sum(1))
        wanted = {
            "ssim": ssim[part].mean(),
            "rmse": rmse,
            "psnr_db": 20 * np.log10(reference.max() / rmse),
            "nmi": 2 * (1 - stats.entropy(joint.ravel()) / apart),
        }
        assert {name: figures[name] for name in wanted} == pytest.approx(wanted, abs=2e-4)


def scores(*files):
    return json.loads(vasculum("score", *files).stdout)


def write_result(path, voxels, shape, step=STEP, origin=(0, 0, 0)):
    """One track at rest in each of the voxels, given as (x, y, z)."""
    position = np.reshape(voxels, (-1, 3)) * step + origin
    with h5py.File(path, "w") as file:
        for group in ("localizations", "tracks"):
            file[f"{group}/frame"] = np.zeros(len(position), int)
            file[f"{group}/position"] = position
        file["tracks/track"], file["tracks/velocity"] = np.arange(len(position)), 0 * position
        file.create_dataset("maps/density", shape[::-1], "u4", chunks=True)
        file["maps"].attrs.update(origin=origin, step=[step] * 3)
    return path


def write_truth(path, voxels, shape, bubble=None, frame=None):
    with h5py.File(path, "w") as file:
        file["position"], file["velocity"] = voxels * STEP, np.zeros(voxels.shape)
        file["bubble"] = np.arange(len(voxels)) if bubble is None else bubble
        file["frame"] = np.zeros(len(voxels), int) if frame is None else frame
        region = [[0, (n - 1) * STEP] for n in shape]
        file.attrs.update(wavelength=WAVELENGTH, region=region)
    return path


def counts(voxels, shape):
    return np.histogramdd(voxels, [np.arange(n + 1) - 0.5 for n in shape])[0]


def test_two_runs_are_compared_by_their_stored_maps(scene, result, tmp_path):
    other = run(scene, tmp_path, {"localize.method": "centroid"})
    with h5py.File(result) as a, h5py.File(other) as b:
        maps = [file["maps/density"][:].astype(float) for file in (a, b)]
    expect_measures(scores(tmp_path, result)["maps"], *maps)
    same = scores(result, result)["maps"]
    assert [same[name] for name in ("dice", "ssim", "nmi", "rmse")] == [1, 1, 1, 0]


@pytest.mark.parametrize("shape", [(70, 33, 41), (90, 1, 67)])
def test_map_measures_agree_with_scipy(shape, tmp_path):
    rng = np.random.default_rng(1)
    sets = [
        np.round(np.r_[rng.normal(31, 1.2, (4000, 3)), rng.uniform(0, 90, (30, 3))]) % shape
        for _ in range(2)
    ]
    files = [write_result(tmp_path / f"{i}.h5", sets[i], shape) for i in range(2)]
    expect_measures(scores(*files)["maps"], counts(sets[1], shape), counts(sets[0], shape))


def test_a_truth_is_drawn_between_its_consecutive_frames_inside_the_border(tmp_path):
    shape, frames = (100, 61, 61), np.array([0, 1, 2, 4, 5])
    path = np.c_[10 + 15 * frames, [30] * 5, [30] * 5].astype(float)
    truth = write_truth(tmp_path / "truth.h5", path, shape, [7] * 5, frames)
    crossed = [(x, 30, 30) for x in [*range(20, 41), *range(70, 80)]]
    found = scores(write_result(tmp_path / "a.h5", [*crossed, (5, 5, 5)], shape), truth)["maps"]
    assert (found["dice"], found["rmse"]) == (1, 0)
    nothing = scores(write_result(tmp_path / "b.h5", [], shape), truth)["maps"]
    assert nothing["dice"] == 0
    drawn = counts(np.array(crossed), shape)[20:-20, 20:-20, 20:-20]
    wanted = ssim_map(drawn, 0 * drawn, 1).mean()
    assert nothing["whole_grid"]["ssim"] == pytest.approx(wanted, abs=2e-4)


def test_maps_meet_on_the_coarser_grid_where_both_lie(tmp_path):
    fine = write_result(tmp_path / "fine.h5", [(31, 29, 30), (2, 2, 2)], (60, 60, 60))
    coarse = write_result(
        tmp_path / "coarse.h5", [(5, 5, 5), (30, 5, 5)], (40, 40, 40), 3 * STEP, [15 * STEP] * 3
    )
    for pair in ((fine, coarse), (coarse, fine)):
        found = scores(*pair)["maps"]
        assert (found["dice"], found["step_um"]) == (1, pytest.approx(3e6 * STEP))
    away = write_result(tmp_path / "away.h5", [], (9, 9, 9), origin=(0, 0, 1))
    assert "no voxel in common" in refusal("score", fine, away)


def test_empty_space_leaves_the_measures_alone(tmp_path):
    rng, found = np.random.default_rng(2), []
    sets = [rng.integers(10, 30, (300, 3)) for _ in range(2)]
    for edge in (40, 15000):
        files = [write_result(tmp_path / f"{i}.h5", sets[i], (edge,) * 3) for i in range(2)]
        maps = scores(*files)["maps"]
        found.append([maps[name] for name in ("dice", "ssim", "psnr_db", "rmse", "nmi")])
    assert found[0] == found[1]


def study(folder, *files, settings=None, ranks=1):
    vasculum("sensitivity", *files, "-o", folder, settings=settings, ranks=ranks)
    return json.loads((folder / "sensitivity.json").read_text())


def spots(points, shape):
    axes = [np.arange(n) - points[:, [k]] for k, n in enumerate(shape)]
    x, y, z = (np.exp(-(off**2) / 2) * (abs(off) < 3.5) for off in axes)
    return np.einsum("pi,pj,pk->ijk", x, y, z, optimize=["einsum_path", (0, 1), (0, 1)])


@pytest.mark.parametrize(("shape", "scale"), [((66, 36, 40), "bubble"), ((300, 1, 200), "peak")])
def test_errors_damage_a_map_as_they_do_in_numpy(shape, scale, tmp_path):
    rng, solid = np.random.default_rng(3), np.array(shape) > 1
    points = (0.1 + 0.8 * rng.beta(2, 4, (3000, 3))) * shape * solid
    truth = write_truth(tmp_path / "truth.h5", points, shape)
    found = study(tmp_path, truth, settings={"ssim.range": scale})["regions"]["all"]
    clean = spots(points, shape)
    missed = spots(points[:600], shape)
    false = spots((rng.uniform(size=(600, 3)) * shape - 0.5) * solid, shape)
    assert found["peak"] == pytest.approx(clean.max(), rel=1e-4)
    assert found["vessel_share"] == pytest.approx(np.mean(clean >= 0.1), rel=1e-3)
    for kind, change in {"misses": -missed, "false_points": false, "both": false - missed}.items():
        loss = 1 - ssim_map(clean, clean + change, 1 if scale == "bubble" else clean.max())
        psnr_db = 10 * np.log10(clean.max() ** 2 / np.mean(change**2))
        assert 1 - found[kind]["ssim"][-1] == pytest.approx(loss.mean(), rel=0.15)
        assert 1 - found[kind]["vessel_ssim"][-1] == pytest.approx(
            loss[clean >= 0.1].mean(), rel=0.2
        )
        assert found[kind]["psnr_db"][-1] == pytest.approx(psnr_db, abs=0.6)
        assert found[kind]["ssim"][0] == 1
        assert np.all(np.diff(found[kind]["ssim"]) < 0)


def test_regions_follow_the_density_and_a_sample_estimates_the_whole(tmp_path):
    rng, shape = np.random.default_rng(4), (640, 1, 640)
    points = rng.uniform(size=(20000, 3)) * [639, 0, 639]
    points[:, 0] *= np.where(np.arange(20000) < 10000, 0.1, 0.9)
    points[10000:, 0] += 64
    truth = write_truth(tmp_path / "truth.h5", points, shape)
    whole = study(tmp_path, truth, settings={"density.bandwidth_um": 80})
    dense, sparse = whole["regions"]["dense"], whole["regions"]["sparse"]
    assert dense["volume_share"] == pytest.approx(0.1, abs=0.01)
    assert dense["points"] == pytest.approx(10000, abs=20)
    assert dense["misses"]["vessel_ssim"][-1] > sparse["misses"]["vessel_ssim"][-1]
    for region in (dense, sparse):  # Campbell's theorem, for the error of false points
        per_voxel = 0.2 * region["points"] / (region["volume_share"] * 640**2)
        error = np.pi * per_voxel + (2 * np.pi * per_voxel) ** 2
        wanted = 10 * np.log10(region["peak"] ** 2 / error)
        assert region["false_points"]["psnr_db"][-1] == pytest.approx(wanted, abs=0.4)
    part = study(tmp_path, truth, settings={"map.sample_percent": 30})
    assert part["sampled_share"] == pytest.approx(0.3)
    ssims = [s["regions"]["all"]["both"]["ssim"] for s in (part, whole)]
    assert ssims[0] == pytest.approx(ssims[1], abs=0.02)


@pytest.mark.sanitized
def test_the_threshold_parts_false_points_from_bubbles_on_any_ranks(scene, result, tmp_path):
    noisy, rng = shutil.copy(result, tmp_path), np.random.default_rng(5)
    with h5py.File(noisy, "a") as file:
        points = {name: column[:] for name, column in file["localizations"].items()}
        false = points | {"path": 0 * points["path"]}
        false["position"] = points["position"][::-1] * [-1, 1, 1]
        false["snr"] = rng.uniform(12, 17.9, len(false["path"]))
        del file["localizations"]
        for name in points:
            file[f"localizations/{name}"] = np.r_[points[name], false[name]]
    files, coarse = (noisy, scene / "truth.h5"), {"map.step_um": 60, "errors.steps": 2}
    one, three = (study(tmp_path / f"{n}", *files, settings=coarse, ranks=n) for n in (1, 3))
    assert one == three
    sweep = one["threshold"]
    assert sweep["jaccard"][0] == pytest.approx(
        scores(*files)["localizations"]["jaccard"], abs=1e-4
    )
    assert sweep["jaccard"][0] < 0.6
    assert 18 <= sweep["recommended_min_snr_db"] < np.median(points["snr"])
    assert sweep["jaccard"][sweep["min_snr_db"].index(sweep["recommended_min_snr_db"])] > 0.85
    with (tmp_path / "1/sensitivity.csv").open() as file:
        last = list(csv.DictReader(file))[-1]
    assert float(last["ssim"]) == one["regions"]["sparse"]["both"]["ssim"][-1]
    assert (tmp_path / "1/threshold.png").read_bytes().startswith(b"\x89PNG")
    assert "threshold" not in study(tmp_path / "1", result, settings=coarse)
    assert not list((tmp_path / "1").glob("threshold.*"))


def test_files_that_cannot_be_studied_are_refused(scene, result, tmp_path):
    truth, out = scene / "truth.h5", ("-o", tmp_path / "out")
    stranger = write_truth(tmp_path / "stranger.h5", np.ones((3, 3)), (50, 50, 50))
    empty = write_result(tmp_path / "empty.h5", [], (9, 9, 9))
    outside = write_result(tmp_path / "outside.h5", [(20, 0, 0)], (9, 9, 9))
    assert "name the result first" in refusal("sensitivity", truth, result, *out)
    assert "is that its truth" in refusal("sensitivity", result, stranger, *out, ranks=2)
    assert "not a result" in refusal("sensitivity", scene / "channels.uff", *out)
    assert "no points" in refusal("sensitivity", empty, *out)
    assert "no points" in refusal("sensitivity", outside, *out)
