"""`stitch` on phantoms whose poses are known."""

import itertools

import h5py
import nibabel
import numpy as np
import pytest
from phantoms import RATE, STEP, Vessel, analyze, helix, save, straight
from positions import (
    CORNER,
    FRAMES,
    miss,
    moved,
    overlap_resolutions,
    pose,
    record,
    sound,
    square_of_poses,
    stored_poses,
    tissue,
)
from program import SLOW, WAVELENGTH, refusal, slow, table, vasculum

HEADER = "x_mm,y_mm,z_mm,rx_deg,ry_deg,rz_deg\n"
FLAT, X = (4, 0, 4), np.array([1, 0, 0])


def stitch(results, out, **options):
    vasculum("stitch", *results, "-o", out, **options)
    return out / "result.h5"


def recorded(folder, vessels, poses, rng, **options):
    return [record(folder / f"{i}.h5", vessels, p, rng, **options) for i, p in enumerate(poses)]


def poses_file(folder, rows, **more):
    (folder / "stage.csv").write_text(HEADER + "".join(",".join(map(str, r)) + "\n" for r in rows))
    return {"poses.file": folder / "stage.csv"} | {f"poses.{k}": v for k, v in more.items()}


@pytest.fixture(scope="module")
def four(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("four"), np.random.default_rng(7)
    poses = square_of_poses(rng)
    parts = recorded(folder, tissue(rng, 150, (6, 6, 4)), poses, rng)
    return parts, poses, stitch(parts, folder / "out")


def test_four_positions_merge_from_no_start(four):
    _, poses, merged = four
    with h5py.File(merged) as file:
        errors = file["positions/error"][:] / WAVELENGTH
    for found, true, error in zip(stored_poses(merged), poses, errors, strict=True):
        wavelengths, degrees = miss(found, true)
        assert wavelengths < 0.1
        assert degrees < 0.2
        assert wavelengths <= 3 * error < 0.4


def test_the_overlap_resolves_no_worse_than_one_position(four, tmp_path):
    parts, _, merged = four
    together, alone = overlap_resolutions(merged, parts[0], tmp_path)
    assert together <= alone


@slow
def test_four_positions_merge_through_echoes(tmp_path):
    rng, probe = np.random.default_rng(21), pose(CORNER * 1e3)
    poses, vessels = square_of_poses(rng), tissue(rng, 150, (6, 6, 4))
    parts = [sound(tmp_path / f"{i}", vessels, p, i + 1, 1200) for i, p in enumerate(poses)]
    merged = stitch(parts, tmp_path / "out")
    for found, true in zip(stored_poses(merged), poses, strict=True):
        wavelengths, degrees = miss(np.linalg.inv(probe) @ found @ probe, true)
        assert wavelengths < 0.1
        assert degrees < 0.2
    together, alone = overlap_resolutions(merged, parts[0], tmp_path, CORNER)
    assert together <= alone


def test_every_row_is_moved_and_numbered_on(four):
    parts, _, merged = four
    poses = stored_poses(merged)
    assert np.array_equal(poses[0], np.eye(4))
    for group in ("localizations", "tracks"):
        own, all_ = [table(part, group) for part in parts], table(merged, group)
        frames = [t["frame"] + i * FRAMES for i, t in enumerate(own)]
        places = [moved(p, t["position"]) for p, t in zip(poses, own, strict=True)]
        assert np.array_equal(all_["frame"], np.concatenate(frames))
        assert np.allclose(all_["position"], np.concatenate(places), rtol=0, atol=1e-12)
    ways = [t["velocity"] @ p[:3, :3].T for p, t in zip(poses, own, strict=True)]
    assert np.allclose(all_["velocity"], np.concatenate(ways), rtol=0, atol=1e-12)
    lengths = np.concatenate([np.bincount(t["track"]) for t in own])
    assert np.array_equal(all_["track"], np.repeat(np.arange(len(lengths)), lengths))
    assert np.array_equal(table(merged, "ensembles")["first_frame"], np.arange(0, 4 * FRAMES, 500))
    assert np.diff(table(merged, "frames")["time"]).min() == pytest.approx(1 / RATE)
    said = vasculum("info", merged).stdout
    assert f"tracks: {len(lengths)}," in said
    assert "4 positions" in said


def test_rate_is_density_over_the_time_observed(tmp_path):
    rng, size = np.random.default_rng(0), (2, 1, 1)
    vessel = [Vessel(straight((-1, 0.5, 0.5), (4, 0.5, 0.5)), tracks=40)]
    parts = [
        record(tmp_path / "a.h5", vessel, pose(), rng, size, frames=2000),
        record(tmp_path / "b.h5", vessel, pose((1, 0, 0)), rng, size, frames=1000),
    ]
    with h5py.File(parts[0], "a") as file:
        file["frames/used"][:500] = 0
    settings = poses_file(tmp_path, [[0] * 6, [1] + [0] * 5], use="fixed")
    maps = table(stitch(parts, tmp_path / "out", settings=settings), "maps")
    assert np.array_equal(maps["rate"] > 0, maps["density"] > 0)
    seconds = maps["density"].sum(axis=(0, 1)) / maps["rate"].sum(axis=(0, 1))
    x_mm = np.arange(len(seconds)) * STEP * 1e3
    for low, high, expected in ((0, 0.97, 3), (1.03, 1.97, 5), (2.03, 3, 2)):
        assert seconds[(x_mm > low) & (x_mm < high)] == pytest.approx(expected, rel=1e-5)


def test_ranks_do_not_change_the_answer(tmp_path):
    rng = np.random.default_rng(1)
    parts = recorded(tmp_path, tissue(rng, 60, (6, 6, 4), 4), square_of_poses(rng)[:3], rng)
    with h5py.File(parts[1], "a") as file:  # several batches
        copies, tracks = 20, file["tracks/track"][-1] + 1
        for name, column in table(parts[1], "tracks").items():
            del file[f"tracks/{name}"]
            more = [column + i * tracks * (name == "track") for i in range(copies)]
            file[f"tracks/{name}"] = np.concatenate(more)
        assert len(file["tracks/frame"]) > 1 << 16
    one, two = (stitch(parts, tmp_path / f"{n}", ranks=n) for n in (1, 2))
    for group in ("positions", "tracks", "localizations", "frames"):
        np.testing.assert_equal(table(one, group), table(two, group))
    with h5py.File(one) as a, h5py.File(two) as b:
        assert np.array_equal(a["maps/rate"], b["maps/rate"])


@pytest.mark.parametrize(
    ("angles", "settings"),
    [((15, -20, 30), {}), pytest.param((0, 90, 150), {"search.turn_deg": 180}, marks=slow)],
)
def test_large_turns_and_vessels_that_only_one_sees(tmp_path, angles, settings):
    rng, true = np.random.default_rng(2), pose((1.5, 0.5, 0), angles, (2, 2, 2))
    vessels = tissue(rng, 120, (6, 4, 4), 3)
    parts = [
        record(tmp_path / "a.h5", vessels[:95], pose(), rng),
        record(tmp_path / "b.h5", vessels[25:], true, rng),
    ]
    found = stored_poses(stitch(parts, tmp_path / "out", settings=settings))[1]
    assert miss(found, true)[0] < 0.2


def rods(rng, count, tilt, flat=False):
    keep = np.array([1, not flat, 1])
    middles = np.column_stack([rng.uniform(0, 4, (count, 2)), np.full(count, 2)]) * keep
    ways = np.column_stack([rng.normal(0, tilt, (count, 2)), np.ones(count)]) * keep
    return [
        Vessel(straight(m - 2.5 * w, m + 2.5 * w), tracks=2)
        for m, w in zip(middles, ways, strict=True)
    ]


UNRELATED = {
    "curved": lambda rng: tissue(rng, 25, (4, 4, 4), 2),
    "straight": lambda rng: rods(rng, 6, 0.6),
    "cortex": lambda rng: rods(rng, 12, 0.25),
    "curved in 2D": lambda rng: tissue(rng, 30, (4, 4, 4), 2, flat=True),
    "straight in 2D": lambda rng: rods(rng, 10, 0.4, flat=True),
}


@pytest.mark.parametrize("kind", UNRELATED)
def test_unrelated_vessels_never_merge(tmp_path, kind):
    size, parts = FLAT if "2D" in kind else (4, 4, 4), []
    for seed in range(15 if SLOW else 2):
        rng = np.random.default_rng([seed, len(kind)])
        parts.append(record(tmp_path / f"{seed}.h5", UNRELATED[kind](rng), pose(), rng, size))
    for a, b in itertools.combinations(parts, 2):
        assert f"{a} and {b}: " in refusal("stitch", a, b, "-o", tmp_path / "out")
    assert not (tmp_path / "out/result.h5").exists()


@pytest.mark.parametrize(
    "vessels",
    [
        [Vessel(straight((-1, 2, 1), (7, 2, 3)), tracks=20)],
        [
            Vessel(straight((-1, y, z), (7, y, z)), tracks=5)
            for y, z in ((1, 1), (3, 1.5), (2, 3), (1, 2))
        ],
        [Vessel(helix(0.7e-3, 1e-3, 6, (2.5e-3, 2e-3, -1e-3)), tracks=10)],
        [],
    ],
    ids=["one straight", "parallel", "helix", "no tracks"],
)
def test_vessels_that_leave_a_motion_free_are_refused(tmp_path, vessels):
    poses = [pose(), pose((1, 0, 0.2), (3, 2, 5))]
    a, b = recorded(tmp_path, vessels, poses, np.random.default_rng(3))
    settings = poses_file(tmp_path, [[0] * 6, [1, 0, 0.2, 3, 2, 5]])
    for start in ({}, settings):
        assert f"{a} and {b}: too little overlap" in refusal(
            "stitch", a, b, "-o", tmp_path, settings=start
        )


def test_a_result_apart_is_named(four, tmp_path):
    rng = np.random.default_rng(4)
    apart = record(tmp_path / "apart.h5", tissue(rng, 30, (4, 4, 4), 3), pose(), rng)
    said = refusal("stitch", four[0][0], apart, four[0][2], "-o", tmp_path)
    assert f"{apart}" in said
    assert "too little overlap" in said


def test_repeating_vessels_are_ambiguous_until_a_stage_says_roughly_where(tmp_path):
    rng, true = np.random.default_rng(5), pose((2.2, 0.2, 0), (2, -3, 4))
    cell = tissue(rng, 25, (0, 4, 4), 3)
    vessels = [Vessel(v.line + i * 2e-3 * X, tracks=3) for v in cell for i in range(-1, 5)]
    a, b = recorded(tmp_path, vessels, [pose(), true], rng)
    assert f"{a} and {b}: the overlap is ambiguous" in refusal("stitch", a, b, "-o", tmp_path)
    (tmp_path / "stage.csv").write_text(
        "Stage log\nz (um);x (um);y (um)\n500,5;10000;0\n500,5;12000;0\n"
    )
    settings = {"poses.file": tmp_path / "stage.csv", "search.shift_mm": 1}
    assert miss(stored_poses(stitch([a, b], tmp_path, settings=settings))[1], true)[0] < 0.2


CORNERS = ((0, 0, 0), (3, 0, 0), (1.5, 3, 0))
SHARED = ((3.9, 1, 2), (2.5, 3.9, 2), (5.2, 3.9, 2))  # by results 0 and 1, 0 and 2, 1 and 2


def ring(folder, slip_mm):
    """Three results share vessels in pairs; the last sees the first's displaced along x."""
    rng, parts = np.random.default_rng(6), []
    groups = [tissue(rng, 12, (0, 0, 0), 4, length_mm=2) for _ in SHARED]
    for group, at in zip(groups, SHARED, strict=True):
        for vessel in group:
            vessel.line += np.array(at) * 1e-3 - vessel.line.mean(axis=0) * [0.4, 0.4, 0]
    slipped = [Vessel(v.line + slip_mm * 1e-3 * X, v.diameter, v.peak, 4) for v in groups[1]]
    seen = (groups[0] + groups[1], groups[0] + groups[2], groups[2] + slipped)
    for i, (vessels, corner) in enumerate(zip(seen, CORNERS, strict=True)):
        parts.append(record(folder / f"{i}.h5", vessels, pose(corner), rng, (5, 5, 4)))
    return parts


@slow
def test_a_loop_shares_out_its_error_whatever_the_order(tmp_path):
    a, b, c = ring(tmp_path, 0.06)
    first = stored_poses(stitch([a, b, c], tmp_path / "abc"))
    second = stored_poses(stitch([c, b, a], tmp_path / "cba"))
    assert miss(first[2] @ second[1], first[1])[0] < 0.02
    drifts = [found @ np.linalg.inv(pose(at)) for found, at in zip(first, CORNERS, strict=True)]
    for i, j, slip_mm in ((0, 1, 0), (1, 2, 0), (0, 2, 0.06)):
        at = np.array(SHARED[i + j - 1]) * 1e-3
        gap = moved(drifts[j], at + slip_mm * 1e-3 * X) - moved(drifts[i], at)
        assert np.linalg.norm(gap) < 35e-6  # a chain would leave all 60 in one overlap


def test_a_loop_that_cannot_close_is_refused(tmp_path):
    assert "disagree" in refusal("stitch", *ring(tmp_path, 0.9), "-o", tmp_path / "out")


@pytest.mark.sanitized
def test_2d_results_match_in_their_plane(tmp_path):
    rng, true = np.random.default_rng(8), pose((2, 0, 0.3), (0, 9, 0), (2, 0, 2))
    vessels = tissue(rng, 40, (6, 4, 4), 5, flat=True)
    merged = stitch(recorded(tmp_path, vessels, [pose(), true], rng, size_mm=FLAT), tmp_path)
    wavelengths, degrees = miss(stored_poses(merged)[1], true, FLAT)
    assert wavelengths < 0.1
    assert degrees < 0.2
    assert table(merged, "maps")["rate"].shape[1] == 1


@pytest.mark.sanitized
def test_2d_results_at_known_poses_make_a_3d_map(tmp_path):
    rng, size = np.random.default_rng(9), (1.5, 0, 1.5)
    rows = [[5 + 0.02 * i, 0.2 * i, 1, 2 * i, 10, -i] for i in range(4)]
    poses = [pose(row[:3], row[3:]) for row in rows]
    own = straight((0.2, 0, 0.4), (1.3, 0, 1))
    parts = recorded(
        tmp_path, [Vessel(moved(p, own), tracks=5) for p in poses[:3]], poses[:3], rng, size_mm=size
    )
    parts.append(save(tmp_path / "empty.h5", [], FRAMES, np.array(size) * 1e-3))
    merged = stitch(parts, tmp_path / "out", settings=poses_file(tmp_path, rows))
    with h5py.File(merged) as file:
        rate, origin = file["maps/rate"][:], file["maps"].attrs["origin"]
        assert np.allclose(rate * FRAMES / RATE, file["maps/density"])
    assert len(stored_poses(merged)) == 4
    lit = np.argwhere(rate)[:, ::-1] * STEP + origin
    lines = [moved(np.linalg.inv(poses[0]) @ p, own) for p in poses[:3]]
    gaps = np.array([np.linalg.norm(lit[:, None] - line, axis=2).min(axis=1) for line in lines])
    assert gaps.min(axis=0).max() < 70e-6
    assert np.bincount(gaps.argmin(axis=0), minlength=3).min() > 50
    settings = poses_file(tmp_path, rows, use="start")
    assert "own plane" in refusal("stitch", *parts, "-o", tmp_path / "out", settings=settings)


def test_runs_merge_and_every_command_takes_the_merge(result, tmp_path):
    copies = [tmp_path / name for name in ("=b.h5", "c.h5")]
    for copy in copies:
        copy.write_bytes(result.read_bytes())
    settings = poses_file(tmp_path, [[0] * 6, [0, 4, 0, 0, 0, 90]], use="fixed")
    merged = stitch([result.parent, "=b.h5"], tmp_path / "out", settings=settings, cwd=tmp_path)
    assert ",=b" not in (tmp_path / "out/poses.csv").read_text()
    for group in ("ensembles", "images"):
        own, all_ = table(result, group), table(merged, group)
        for name in own.keys() - {"first_frame"}:
            start = all_[name][tuple(slice(n) for n in own[name].shape)]
            if group == "images":
                assert all_[name].sum() == pytest.approx(2 * own[name].sum(), rel=0.1)
            else:
                np.testing.assert_equal(start, own[name])
    own, all_ = table(result, "localizations"), table(merged, "localizations")
    assert np.allclose(all_["error"][len(own["error"]) :], own["error"][:, [1, 0, 2]], atol=1e-10)
    vasculum("export", merged, "--format", "nifti", "-o", tmp_path)
    density = np.asarray(nibabel.load(tmp_path / "density.nii.gz").dataobj)
    assert density.sum() == pytest.approx(2 * table(result, "maps")["density"].sum(), rel=0.05)
    assert "Tracks" in (tmp_path / "out/report.html").read_text()
    assert analyze(merged)[0]["saturation"]["time_s"]

    settings = {"poses.file": tmp_path / "out/poses.csv", "poses.use": "fixed"}
    again = stitch([copies[1], merged], tmp_path / "again", settings=settings)
    step = pose((0, 4, 0), (0, 0, 90))
    assert np.allclose(stored_poses(again), [np.eye(4), step, step @ step])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (HEADER + "0,0,0,0,0,0\n", "a row for each of the 2 results"),
        ("x_mm,y_mm\n0,0\n1,0\n", "stage.csv"),
        ("x,y,z,rx,ry,yaw\n0,0,0,0,0,0\n1,0,0,0,0,5\n", "column rz"),
        ("0,0,0,0\n1,1,0,0\n", "3 or 6 columns"),
        (HEADER + "0,0,0,0,0,0\n1,,0,0,0,0\n", "line 3"),
        (HEADER + "0,0,0,0,0,0\n2000,0,0,0,0,0\n", "are the poses in mm"),
    ],
)
def test_bad_tables_are_refused(four, tmp_path, text, cause):
    (tmp_path / "stage.csv").write_text(text)
    settings = {"poses.file": tmp_path / "stage.csv", "poses.use": "fixed"}
    assert cause in refusal("stitch", *four[0][:2], "-o", tmp_path, settings=settings)


def test_bad_results_are_refused_and_nothing_is_lost(four, tmp_path):
    (a, b, *_), _, merged = four
    assert "named twice" in refusal("stitch", a, a, "-o", tmp_path)
    assert "overwritten" in refusal("stitch", a, merged, "-o", merged.parent)
    assert "poses.file" in refusal("stitch", a, b, "-o", tmp_path, settings={"poses.use": "fixed"})
    own_table = {"poses.file": merged.parent / "poses.csv"}
    assert "overwritten" in refusal("stitch", *four[0], "-o", merged.parent, settings=own_table)
    bad = tmp_path / "bad.h5"
    bad.write_bytes(b.read_bytes())
    with h5py.File(bad, "a") as file:
        file["tracks/position"][100] = np.nan
    settings = poses_file(tmp_path, [[0] * 6] * 2, use="fixed")
    assert "bad.h5: row 100" in refusal(
        "stitch", a, bad, "-o", tmp_path / "out", settings=settings, ranks=2
    )
    assert not list((tmp_path / "out").iterdir())
    with h5py.File(bad, "a") as file:
        file.attrs["frame_rate"] = 2 * RATE
    assert "one rate" in refusal("stitch", a, bad, "-o", tmp_path)
