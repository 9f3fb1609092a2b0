"""Resolution, saturation, gridding and widths, against NumPy and theory."""

import h5py
import numpy as np
import pytest
from phantoms import RATE, STEP, Vessel, analyze, flow, phantom, save, straight, wandering
from program import WAVELENGTH, refusal
from scipy.optimize import brentq

SIDE = 64
SIZE = ((SIDE - 1) * STEP,) * 3


def dots(positions, frames):
    """Tracks of one row each, so that a map of them is a histogram."""
    return [
        (np.array([f]), p[None], np.zeros((1, 3))) for f, p in zip(frames, positions, strict=True)
    ]


def histogram(positions, shape=(SIDE,) * 3):
    return np.histogramdd(positions / STEP + 0.5, shape, [(0, n) for n in shape])[0]


def shell_correlation(a, b):
    radius = np.sqrt(sum(np.meshgrid(*(np.fft.fftfreq(n) ** 2 for n in a.shape), indexing="ij")))
    shell = np.floor(radius * SIDE + 0.5).astype(int).ravel()
    a, b = np.fft.fftn(a).ravel(), np.fft.fftn(b).ravel()
    ab, aa, bb, n = (
        np.bincount(shell, x)[1 : SIDE // 2 + 1]
        for x in ((a * b.conj()).real, abs(a) ** 2, abs(b) ** 2, np.ones(len(a)))
    )
    return ab / np.sqrt(aa * bb), (0.2071 + 1.9102 / n**0.5) / (1.2071 + 0.9102 / n**0.5)


def blurred_sites(jitter, visits=8, sites=1500, seed=0):
    """Each site is visited `visits` times in each half, on average."""
    rng = np.random.default_rng(seed)
    places = rng.uniform(0, SIZE[0], (sites, 3))[rng.integers(sites, size=2 * visits * sites)]
    places += rng.normal(size=places.shape) * jitter
    return (places + STEP / 2) % (SIDE * STEP) - STEP / 2, rng.integers(4000, size=len(places))


@pytest.mark.parametrize("planar", [False, True])
def test_shell_correlation_is_numpys(tmp_path, planar):
    places, frames = blurred_sites(1.5 * STEP)
    places[:, 1] *= not planar
    shape = (SIDE, 1 if planar else SIDE, SIDE)
    result = save(
        tmp_path / "a.h5", dots(places, frames), 4000, (SIZE[0], SIZE[0] * (not planar), SIZE[0])
    )
    found = analyze(result, {"resolution.most_voxels": 512}, ranks=3)[0]
    odd = frames // 500 % 2 == 1
    expected, half_bit = shell_correlation(
        histogram(places[odd], shape), histogram(places[~odd], shape)
    )
    curve = found["resolution"]["curve"]
    assert found["resolution"]["split"] == "ensembles"
    assert np.allclose(curve["correlation"], expected, atol=2e-4)
    assert np.allclose(curve["half_bit"], half_bit, atol=2e-4)
    below = 3 + np.argmax((expected < half_bit)[3:])
    assert below <= 1e6 * SIDE * STEP / found["resolution_um"] <= below + 1


@pytest.mark.parametrize("most_voxels", [64, 48])
def test_resolution_follows_the_jitter_along_each_axis(tmp_path, most_voxels):
    """With n visits a half, the correlation is nH / (nH + 1), where H = exp(-(2 pi f sigma)^2)."""
    settings = {"resolution.most_voxels": most_voxels}
    for sigma in (0.9 * STEP, 1.8 * STEP):
        found = analyze(save(tmp_path / "a.h5", dots(*blurred_sites(sigma)), 4000, SIZE), settings)[
            0
        ]
        theory = brentq(
            lambda f, s=sigma: 8 * np.exp(-((2 * np.pi * f * s) ** 2)) - 1 / 6, 0, 1 / sigma
        )
        assert found["resolution"]["one_seventh_um"] == pytest.approx(1e6 / theory, rel=0.05)
    uneven = blurred_sites(np.array([2, 2, 1]) * STEP)
    axes = analyze(save(tmp_path / "a.h5", dots(*uneven), 4000, SIZE), settings)[0]["resolution"][
        "axes"
    ]
    assert axes["x"]["one_seventh_um"] / axes["z"]["one_seventh_um"] == pytest.approx(1.9, rel=0.2)


@pytest.mark.parametrize("ensemble", [200, 10000], ids=["by ensembles", "by tracks"])
def test_cutting_tracks_does_not_change_the_resolution(tmp_path, ensemble):
    rng = np.random.default_rng(2)
    vessels = [Vessel(wandering(rng, 2e-3, 1.5e-3), tracks=12) for _ in range(20)]
    tracks = [track for vessel in vessels for track in flow(vessel, rng, 10000, error=0.06)]
    pieces = [p for t in tracks for p in zip(*(np.array_split(c, 5) for c in t), strict=True)]
    whole, cut = (
        analyze(
            save(tmp_path / "a.h5", t, 10000, ensemble=ensemble), {"resolution.most_voxels": 128}
        )[0]
        for t in (tracks, pieces)
    )
    assert cut["resolution_um"] == pytest.approx(whole["resolution_um"], rel=0.05)


def test_saturation_finds_the_time_to_fill_nine_tenths(tmp_path):
    places, frames = blurred_sites(0, visits=1, sites=5000)
    found = analyze(save(tmp_path / "a.h5", dots(places, frames), 4000, SIZE))[0]["saturation"]
    assert found["filled"][-1] == pytest.approx((histogram(places) > 0).mean(), rel=1e-4)
    assert found["time_to_90_percent_s"] == pytest.approx(np.log(10) * 4000 / RATE / 2, rel=0.05)


def test_gridding_is_palas_index(tmp_path):
    rng, voxel = np.random.default_rng(3), 5 * STEP
    for pull in (0, 0.7):
        places = rng.uniform(0, 11, (20000, 3))
        places += pull * (np.round(places) - places)
        result = save(tmp_path / "a.h5", dots(places * voxel, np.arange(20000) // 5), 4000, SIZE)
        with h5py.File(result, "a") as file:
            file["images/power_doppler"] = file["images/b_mode"] = np.ones((12, 12, 12), "f4")
            file["images"].attrs.update(origin=np.zeros(3), step=np.full(3, voxel))
        power = abs(np.fft.fftn(np.histogramdd(places * 10 + 0.5, 120, [(0, 120)] * 3)[0])) ** 2
        ratios = [
            line[h - 1 : h + 2].max() / line[h + np.array([-5, -4, -3, 3, 4, 5])].mean()
            for line in (power.sum((1, 2)), power.sum((0, 2)), power.sum((0, 1)))
            for h in (12, 24)
        ]
        found = analyze(result)[0]["gridding_index_db"]
        assert found == pytest.approx(20 * np.log10(sum(ratios) / 3), abs=0.01)
        assert found > 12 if pull else found < 7


def test_width_along_a_line(tmp_path):
    result = phantom(tmp_path, [Vessel(straight([1, 0, 1], [1, 2, 1]), tracks=5)])
    with h5py.File(result, "a") as file:
        at = np.arange(len(file["maps/density"])) * STEP - 1e-3
        file["maps/density"][:] = 1e4 * np.exp(-(at[:, None, None] ** 2 + at**2) / (2 * 40e-6**2))
    found = analyze(result, {"width.lines_mm": [[0.7, 1, 0.8, 1.3, 1, 1.2]]})[0]
    assert found["widths"][0]["fwhm_um"] == pytest.approx(2.355 * 40, rel=0.04)
    outside = {"width.lines_mm": [[0, 0, 0, 9, 0, 0]]}
    assert "leaves the map" in refusal("analyze", result, "-o", tmp_path, settings=outside, ranks=2)


@pytest.mark.sanitized
def test_a_result_without_tracks_or_with_broken_ones(tmp_path):
    found, segments = analyze(save(tmp_path / "a.h5", [], 100))
    assert found["resolution_um"] is None
    assert not segments
    result = phantom(tmp_path, [Vessel(straight([1, 0, 1], [1, 2, 1]), tracks=9)])
    with h5py.File(result, "a") as file:
        file["tracks/position"][20] = [np.nan, 0, WAVELENGTH]
    assert "row 20 of /tracks" in refusal("analyze", result, "-o", tmp_path, ranks=2)
