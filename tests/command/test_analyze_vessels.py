"""The vessel network and its dynamics, on phantoms with known answers."""

from dataclasses import replace
from itertools import chain

import h5py
import nibabel
import numpy as np
import pytest
from phantoms import RATE, Vessel, analyze, flow, helix, phantom, rows_of, save, straight, wandering
from program import WAVELENGTH, refusal

DIAGONAL = straight([0.2, 0.3, 0.2], [1.8, 1.5, 1.7])


def comb(count, **kind):
    """Parallel vessels, 0.7 mm apart."""
    return [
        Vessel(
            straight(
                [0.3 + i % 3 * 0.7, 0.3 + i // 3 * 0.7, 0.5],
                [0.3 + i % 3 * 0.7, 0.3 + i // 3 * 0.7, 1.3],
            ),
            **kind,
        )
        for i in range(count)
    ]


@pytest.mark.parametrize(
    ("diameter", "plug"), [(32, False), (80, False), (300, False), (100, True)]
)
def test_diameter_speed_and_flow(tmp_path, diameter, plug):
    vessel = Vessel(DIAGONAL, diameter * 1e-6, tracks=80, plug=plug)
    (segment,) = analyze(phantom(tmp_path, [vessel], seed=diameter, life=100))[1]
    speed = 20 if plug else 10
    assert segment["diameter_um"] == pytest.approx(diameter, rel=0.15)
    assert segment["mean_speed_mm_s"] == pytest.approx(speed, rel=0.05)
    assert segment["peak_speed_mm_s"] == pytest.approx(20, rel=0.05)
    assert segment["flow_ul_min"] == pytest.approx(np.pi / 4 * diameter**2 * speed * 6e-5, rel=0.2)


def test_a_plane_shows_the_same_diameter(tmp_path):
    tracks = flow(Vessel(DIAGONAL * [1, 0, 1], 100e-6, tracks=300), np.random.default_rng(0), 9000)
    flat = [(frame, at * [1, 0, 1], velocity * [1, 0, 1]) for frame, at, velocity in tracks]
    found, (segment,) = analyze(save(tmp_path / "a.h5", flat, 9000, (2e-3, 0, 2e-3)))
    assert segment["diameter_um"] == pytest.approx(100, rel=0.15)
    assert found["network"]["length_density_mm_per_mm2"] == pytest.approx(2.19 / 4, rel=0.05)


def test_tortuosity_of_a_helix(tmp_path):
    radius, rise = 0.25, 0.5 / (2 * np.pi)
    (segment,) = analyze(phantom(tmp_path, [Vessel(helix(0.25e-3, 0.5e-3, 3), tracks=30)]))[1]
    assert segment["distance_metric"] == pytest.approx(np.hypot(radius, rise) / rise, rel=0.03)
    assert segment["angles_rad_mm"] == pytest.approx(radius / (radius**2 + rise**2), rel=0.03)


def test_close_vessels_stay_apart_and_a_sparse_wide_one_whole(tmp_path):
    aside = np.array([0.6, -0.8, 0]) * WAVELENGTH / 4
    pair = [Vessel(DIAGONAL + i * aside, 20e-6, tracks=30) for i in (0, 1)]
    assert len(analyze(phantom(tmp_path, pair))[1]) == 2
    assert len(analyze(phantom(tmp_path, [Vessel(DIAGONAL, 250e-6, tracks=10)]))[1]) == 1


@pytest.mark.sanitized
def test_branches_meet_across_tiles_on_any_ranks(tmp_path):
    trunk = straight([0.5, 0.5, 0.5], [8, 1, 1])
    forks = [np.vstack([trunk, straight([8, 1, 1], [12.5, 1, z])[1:]]) for z in (0.1, 1.9)]
    vessels = [Vessel(line, peak=0.05, tracks=20) for line in forks]
    result = phantom(tmp_path, vessels, size=(13e-3, 2e-3, 2e-3))
    found, segments = analyze(result)
    assert found["network"]["branch_points"] == 1
    parent, *children = sorted(segments, key=lambda s: s["x_mm"])
    assert [child["from_node"] for child in children] == [parent["to_node"]] * 2
    assert parent["tracks"] == pytest.approx(sum(child["tracks"] for child in children), rel=0.1)
    analyze(result, {"parallel.memory_gb": 0.01}, out="three", ranks=3)
    assert (tmp_path / "three/segments.csv").read_text() == (
        tmp_path / "analysis/segments.csv"
    ).read_text()


def test_a_loss_of_vessels_is_measured_at_any_concentration(tmp_path):
    rng = np.random.default_rng(1)
    widths = 10e-6 * 6 ** rng.random(200)
    vessels = [Vessel(wandering(rng, 5e-3, 1e-3), d, 0.01 + 150 * d, 2 * d / 10e-6) for d in widths]

    def density(kept, dose):
        dosed = [replace(vessel, tracks=vessel.tracks * dose) for vessel in vessels[:kept]]
        found = analyze(phantom(tmp_path, dosed, size=(5e-3,) * 3, ensemble=5000))[0]
        return found["network"]["length_density_mm_per_mm3"]

    healthy = density(200, 1)
    for dose in (0.5, 2):
        assert 1 - density(140, dose) / healthy == pytest.approx(0.3, abs=0.05)


def test_regions_and_their_names(tmp_path):
    result = phantom(tmp_path, [Vessel(straight([1, 1, 0.1], [1, 1, 1.9]), tracks=20)])
    labels = np.ones((24, 24, 24), "i2")
    labels[:, :, 6:] = 7
    nibabel.save(
        nibabel.Nifti1Image(labels, np.diag([0.1, 0.1, 0.1, 1])), tmp_path / "atlas.nii.gz"
    )
    (tmp_path / "names.csv").write_text('label,name\n1,=1+1\n7,"<b>deep</b>, left"\n')
    settings = {
        "regions.labels": tmp_path / "atlas.nii.gz",
        "regions.names": tmp_path / "names.csv",
    }
    found, (segment,) = analyze(result, settings)
    assert [r["length_mm"] for r in found["regions"]] == pytest.approx([0.45, 1.35], abs=0.1)
    assert segment["region"] == "<b>deep</b>, left"
    assert [r["name"] for r in rows_of(tmp_path / "analysis/regions.csv")] == [
        "'=1+1",
        segment["region"],
    ]
    assert "<b>deep" not in (tmp_path / "analysis/report.html").read_text()

    # An earlier analysis's tables go, but never the user's own.
    (tmp_path / "analysis/flux.csv").write_text("mine")
    analyze(result)
    assert not (tmp_path / "analysis/regions.csv").exists()
    assert (tmp_path / "analysis/flux.csv").read_text() == "mine"
    settings["regions.names"] = (tmp_path / "names.csv").rename(tmp_path / "regions.csv")
    assert "is an input" in refusal("analyze", result, "-o", tmp_path, settings=settings)


@pytest.mark.parametrize("gating", ["flow", "tissue", "trigger"])
def test_pulsatility(tmp_path, gating):
    vessels = [
        replace(v, swing=s) for v, s in zip(comb(3, tracks=150), (0.4, 0.15, 0), strict=True)
    ]
    result, settings = phantom(tmp_path, vessels, frames=5000), {}
    time = np.arange(5000) / RATE
    if gating == "tissue":
        with h5py.File(result, "a") as file:
            beat, breath = np.sin(2 * np.pi * 6 * time + 1), np.sin(np.pi * 1.3 * time) ** 4
            file["motion/shift"] = np.outer(5e-6 * beat + 1e-4 * breath, [0.3, 0, 1])
    if gating == "trigger":
        settings = {"heart.triggers": tmp_path / "beats.csv"}
        (tmp_path / "beats.csv").write_text(
            "Time (ms)\r\n" + "".join(f"{b / 6e-3:.1f}\r\n" for b in range(61))
        )
    found, segments = analyze(result, settings)
    assert found["cardiac"]["gating"] == gating
    assert found["cardiac"]["rate_hz"] == pytest.approx(6, abs=0.1)
    strong, weak, steady = (
        s["pulsatility_index"] for s in sorted(segments, key=lambda s: s["x_mm"])
    )
    assert [strong, weak] == pytest.approx([0.8, 0.3], rel=0.1)
    assert steady < 0.04
    with h5py.File(tmp_path / "analysis/vessel_maps.h5") as file:
        assert file["maps/pulsatility"][50, 15, [15, 30, 51]] == pytest.approx(
            [strong, 0, weak], 1e-4
        )


def test_steady_flow_has_no_heartbeat(tmp_path):
    assert "cardiac" not in analyze(phantom(tmp_path, comb(3), frames=5000))[0]


def stimulated(time):
    return time % 20 >= 10


def activated(folder, tracks):
    (folder / "stimulus.csv").write_text("onset;duration\n10;10\n30;10\n50,0;10\n")
    result = save(folder / "a.h5", tracks, 30000)
    segments = analyze(result, {"stimulus.file": folder / "stimulus.csv"})[1]
    return [(round(s["x_mm"], 1), round(s["y_mm"], 1)) for s in segments if s["activated"] == 1]


def test_activation_and_what_is_mistaken_for_it(tmp_path):
    rng = np.random.default_rng(5)
    vessels = comb(6, tracks=600, peak=0.035, flux=lambda t: np.exp(-t / 40))
    quiet = [flow(vessel, rng, 30000) for vessel in vessels]
    active = replace(vessels[1], flux=lambda t: np.exp(-t / 40) * stimulated(t))
    assert activated(tmp_path, [*chain(*quiet), *flow(active, rng, 30000)]) == [(1.0, 0.3)]

    # During the stimulus, motion hides most of the bubbles in half of the vessels.
    hidden = [
        t
        for i, tracks in enumerate(quiet)
        for t in tracks
        if i % 2 or not stimulated(t[0][0] / RATE) or rng.random() < 0.3
    ]
    assert activated(tmp_path, hidden) == []
    for shift in (0.1, 0.7):
        aside = np.array([shift * WAVELENGTH, 0, 0])
        moved = [(f, at + stimulated(f / RATE)[:, None] * aside, v) for f, at, v in chain(*quiet)]
        assert activated(tmp_path, moved) == []


@pytest.mark.parametrize(
    ("key", "text", "cause"),
    [
        ("stimulus.file", "onset,duration\n1000,10\n", "does not change within the frames"),
        ("stimulus.file", "1,5\n3,5\n", "head the columns"),
        ("stimulus.file", "time,value\n2,1\n1,0\n", "line 3: the time goes back"),
        ("heart.triggers", "0\n167\n333\n", "time_ms"),
        ("heart.triggers", "100\n100.2\n", "but the frames"),
    ],
)
def test_tables_that_cannot_be_meant(tmp_path, key, text, cause):
    (tmp_path / "table.csv").write_text(text)
    result = save(tmp_path / "a.h5", [], 2000)
    assert cause in refusal(
        "analyze", result, "-o", tmp_path, settings={key: tmp_path / "table.csv"}
    )


def test_sensing_picks_out_glomeruli_and_capillaries(tmp_path):
    rng = np.random.default_rng(6)
    coil = Vessel(helix(50e-6, 25e-6, 4, (0.5e-3, 1.5e-3, 1e-3)), 10e-6, 0.003, 6, plug=True)
    slow = Vessel(straight([1.5, 0.2, 0.5], [1.5, 0.2, 1]), 8e-6, 0.001, 5, plug=True)
    kinds = [flow(vessel, rng, 50000) for vessel in (Vessel(DIAGONAL, plug=True), slow, coil)]
    found = analyze(save(tmp_path / "a.h5", [*chain(*kinds)], 50000))[0]["sensing"]
    assert [found[k] for k in ("vessel", "capillary", "glomerulus")] == [len(k) for k in kinds]
    (glomerulus,) = rows_of(tmp_path / "analysis/glomeruli.csv")
    assert [glomerulus[k] for k in ("x_mm", "y_mm", "z_mm")] == pytest.approx(
        [0.5, 1.5, 1.05], abs=0.03
    )
