"""Freehand sweeps: poses against the truth, tables as people save them, and the volume."""

import json

import h5py
import nibabel
import numpy as np
import pytest
import writers
from program import ROOT, refusal, slow, vasculum
from scipy.spatial.transform import Rotation

pytestmark = pytest.mark.xdist_group("sweep")

SMALL = {"frames": 70, "length_mm": 13, "pixels": 136, "frame_rate_hz": 25, "structures": 1}
IMAGES_ALONE = {"imu.file": "auto"}
STATED = {"calibration.files": "auto", "calibration.widths_mm": [[0, 0.66], [6, 0.54], [14, 0.72]]}
HEADER = "frame,x_mm,y_mm,z_mm,rx_deg,ry_deg,rz_deg"


def simulate(folder, seed=11, **keys):
    settings = {f"sweep.{key}": value for key, value in (SMALL | keys).items()} | {"seed": seed}
    vasculum("simulate", ROOT / "configs/sweeps/s-shaped.yaml", "-o", folder, settings=settings)
    return folder


def poses_of(path):
    with h5py.File(path) as file:
        return file["frame_poses"][:]


def sweep(scene, out, settings=None, **options):
    vasculum("sweep", scene / "config.yaml", "-o", out, settings=settings, **options)
    return poses_of(out / "sweep.h5")


def score(out, scene):
    return json.loads(vasculum("score", out, scene / "truth.h5").stdout)


def frames_of(path):
    with h5py.File(path) as file:
        return file["frames"][:]


def save_frames(path, frames, **others):
    with h5py.File(path, "w") as file:
        file.update(frames=frames, **others)
    return path


def drift_rate(found, truth):
    """At the image's centre, without the product's score."""
    ours, true = (poses @ [0, 0, 6.75e-3, 1] for poses in (found, truth))
    return np.linalg.norm(ours - true, axis=1).max() / np.linalg.norm(true - true[0], axis=1).max()


@pytest.fixture(scope="module")
def wavy(tmp_path_factory):
    return simulate(tmp_path_factory.mktemp("wavy"), turn_deg=10)


@pytest.mark.parametrize("path", ["fan", "back-and-forth"])
def test_drift_is_small_and_the_imu_tells_the_direction(path, tmp_path):
    scene = simulate(tmp_path, path=path, length_mm=-13)
    sweep(scene, tmp_path / "alone", IMAGES_ALONE | {"path.backwards": True})
    assert score(tmp_path / "alone", scene)["final_drift_rate"] < 0.05
    sweep(scene, tmp_path / "fused")
    figures = score(tmp_path / "fused", scene)
    assert figures["final_drift_rate"] < 0.025
    assert figures["dice"] > 0.9


@pytest.mark.parametrize("method", ["network", "decorrelation"])
def test_the_score_is_the_poses_own(wavy, method, tmp_path):
    found = sweep(wavy, tmp_path, IMAGES_ALONE | {"path.method": method})
    truth, figures = poses_of(wavy / "truth.h5"), score(tmp_path, wavy)
    drift = np.linalg.norm((found[-1] - truth[-1]) @ [0, 0, 6.75e-3, 1])
    assert figures["final_drift_mm"] == pytest.approx(drift * 1e3, rel=1e-3)
    assert figures["final_drift_rate"] < (0.05 if method == "network" else 0.1)
    table = np.loadtxt(tmp_path / "poses.csv", delimiter=",", skiprows=1)
    assert (tmp_path / "poses.csv").read_text().startswith(HEADER)
    turns = Rotation.from_euler("xyz", table[:, 4:], degrees=True).as_matrix()
    assert np.allclose(turns, found[:, :3, :3], atol=1e-6)
    assert np.allclose(table[:, 1:4], found[:, :3, 3] * 1e3, atol=1e-5)
    misses = abs(table - np.loadtxt(wavy / "truth.csv", delimiter=",", skiprows=1))[1:, 1:]
    errors = [figures["from_first_frame"][name] for name in HEADER.split(",")[1:]]
    assert errors == pytest.approx(misses.mean(axis=0), rel=2e-3)


def test_a_pause_a_blank_frame_and_compression_do_not_lose_the_way(wavy, tmp_path):
    order = np.r_[:30, [30] * 40, 30:70]
    random = np.random.default_rng(1)
    frames = 20 * np.log10(frames_of(wavy / "frames.h5")[order])
    frames = np.clip(170 + 4 * frames + random.normal(size=frames.shape), 0, 255).astype("u1")
    frames[85] = 0
    frames[:, :20, :20] = 0
    settings = IMAGES_ALONE | STATED | {"input.files": save_frames(tmp_path / "a.h5", frames)}
    found = sweep(wavy, tmp_path, settings)
    assert drift_rate(found, poses_of(wavy / "truth.h5")[order]) < 0.08
    assert np.linalg.norm((found[69] - found[30]) @ [0, 0, 6.75e-3, 1]) < 1e-4


def test_other_formats_and_ranks_give_the_same_poses(wavy, tmp_path):
    frames = frames_of(wavy / "frames.h5")[:20]
    few = IMAGES_ALONE | STATED | {"input.files": save_frames(tmp_path / "a.h5", frames)}
    expected = sweep(wavy, tmp_path, few, ranks=2)
    path = writers.save_mat(tmp_path / "a.mat", {"IQ": 1j * frames.transpose(1, 2, 0)}, "7")
    found = sweep(wavy, tmp_path, few | {"input.files": path, "input.axes": ["z", "x", "frame"]})
    assert np.array_equal(found, expected)


def test_imu_logs_as_people_save_them(wavy, tmp_path):
    expected = sweep(wavy, tmp_path, STATED)
    log = np.loadtxt(wavy / "imu.csv", delimiter=",", skiprows=1)
    mount = Rotation.from_euler("xyz", [90, 0, 30], degrees=True)
    turns = (Rotation.from_euler("xyz", log[:, 2:5], degrees=True) * mount).as_quat()
    rows = np.c_[mount.inv().apply(log[:, 5:]) / 9.80665, turns, 5000 + 1000 * log[:, 1]]
    lines = ["Probe 2, left arm", "Acc X (g);Acc Y (g);Acc Z (g);qx;qy;qz;qw;Time (ms)"]
    lines += [";".join(f"{value:.10f}".replace(".", ",") for value in row) for row in rows]
    (tmp_path / "saved.csv").write_text("\r\n".join(lines), encoding="utf-8-sig")
    settings = STATED | {"imu.file": tmp_path / "saved.csv"}
    assert np.allclose(
        sweep(wavy, tmp_path, settings | {"imu.rotation_deg": [90, 0, 30]}), expected, atol=1e-6
    )
    said = refusal("sweep", wavy / "config.yaml", "-o", tmp_path, settings=settings)
    assert "imu.rotation_deg" in said


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda text: text.replace("_deg", ""), "_deg or _rad"),
        (lambda text: text.replace("time_s", "time_ms"), "imu.start_s"),
        (lambda text: text.replace("ay_m_s2", "other"), "ax, ay and az"),
        (lambda text: text + text.splitlines()[5], "times must rise"),
    ],
)
def test_a_doubtful_imu_log_is_refused(wavy, change, cause, tmp_path):
    (tmp_path / "imu.csv").write_text(change((wavy / "imu.csv").read_text()))
    settings = {"imu.file": tmp_path / "imu.csv"}
    said = refusal("sweep", wavy / "config.yaml", "-o", tmp_path / "out", settings=settings)
    assert cause in said
    assert not (tmp_path / "out").exists()


def test_what_cannot_be_followed_is_refused(wavy, tmp_path):
    sparse = save_frames(tmp_path / "a.h5", frames_of(wavy / "frames.h5")[::9])
    for settings, cause in (
        ({"calibration.files": "auto"}, "calibration.widths_mm"),
        (STATED | IMAGES_ALONE | {"input.files": sparse}, "share no speckle"),
        ({"poses.step_mm": 100, "volume.step_mm": 0.001}, "volume.step_mm"),
    ):
        assert cause in refusal("sweep", wavy / "config.yaml", "-o", tmp_path, settings=settings)


@pytest.mark.sanitized
def test_known_poses_rebuild_a_ramp_and_fill_its_holes(tmp_path):
    """The frames are cuts through a linear function of place."""
    six = np.outer(np.arange(12), [0.1, 0.7, 0.05, 1, 0.5, -1])
    turns, slope = Rotation.from_euler("xyz", six[:, 3:], degrees=True), np.array([1, 3, 2])
    z, x = np.mgrid[:40, :50] * 0.1
    pixels = np.stack([x, 0 * x, z], axis=-1).reshape(-1, 3)
    frames = [(turns[f].apply(pixels) + six[f, :3]) @ slope + 5 for f in range(12)]
    save_frames(tmp_path / "a.h5", np.reshape(frames, (12, 40, 50)))
    table = np.c_[np.arange(12), six]
    np.savetxt(tmp_path / "known.csv", table, delimiter=",", header=HEADER, comments="")
    (tmp_path / "config.yaml").write_text(
        "input: {files: a.h5, voxel_mm: 0.1}\nposes: {file: known.csv}"
    )
    sweep(tmp_path, tmp_path / "out")
    image = nibabel.load(tmp_path / "out/volume.nii.gz")
    with h5py.File(tmp_path / "out/sweep.h5") as file:
        volume, coverage = file["volume"][:].T, file["coverage"][:].T
    assert np.array_equal(image.get_fdata(), volume)
    places = nibabel.affines.apply_affine(image.affine, np.argwhere(coverage))
    assert abs(places @ slope + 5 - volume[coverage > 0]).max() < 0.1 * slope.sum()
    assert (coverage == 2).sum() > (coverage == 1).sum()
    assert coverage[12:20, 5:-10, 8:16].all()
    assert (tmp_path / "out/path.png").read_bytes().startswith(b"\x89PNG")


def test_the_tus_rec_layout(wavy, tmp_path):
    """As the challenge maps a pixel (column, row, 0, 1), counted from 1, to the camera."""
    scaling, to_tool, camera = np.diag([0.1, 0.1, 1, 1]), np.eye(4), np.eye(4)
    for matrix, seed in ((to_tool, 1), (camera, 2)):
        matrix[:3] = np.c_[Rotation.random(random_state=seed).as_matrix(), [90, -40 * seed, 7]]
    ours = np.array([[1, 0, 0, -6.85], [0, 0, -1, 0], [0, 1, 0, -0.1], [0, 0, 0, 1]])
    poses = poses_of(wavy / "truth.h5")
    poses[:, :3, 3] *= 1e3
    tforms = np.float32(camera @ poses @ ours @ np.linalg.inv(to_tool))
    grey = np.clip(170 + 80 * np.log10(frames_of(wavy / "frames.h5")), 0, 255).astype("u1")
    scan = save_frames(tmp_path / "RH_Per_S_DtP.h5", grey, tforms=tforms)
    with (tmp_path / "calib_matrix.csv").open("w") as file:
        for name, matrix in (("scaling_from_pixel_to_mm", scaling), ("to_tool", to_tool)):
            np.savetxt(file, matrix, delimiter=",", header=name + ",,,", comments="")
    (tmp_path / "config.yaml").write_text(
        f"input: {{files: {scan.name}, calibration_matrix: calib_matrix.csv}}"
    )
    tracked = sweep(tmp_path, tmp_path / "tracked", {"poses.file": scan})
    to_first = np.linalg.inv(tforms[0] @ to_tool) @ tforms @ to_tool
    x, y, z, _ = (to_first @ scaling @ [100, 30, 0, 1]).T
    assert np.allclose(tracked[:, :3] @ [10e-3, 0, 3e-3, 1] * 1e3, np.c_[x, -z, y], atol=1e-3)
    sweep(tmp_path, tmp_path / "free", {"calibration.files": scan})
    figures = json.loads(vasculum("score", tmp_path / "free", tmp_path / "tracked").stdout)
    assert figures["final_drift_rate"] < 0.05


def test_training_lowers_the_loss_and_takes_tracked_sweeps(wavy, tmp_path):
    settings = {"model": "sweep", "steps": 60}
    said = vasculum("train", "-o", tmp_path / "new.h5", settings=settings).stderr
    losses = [float(line.split()[-1]) for line in said.splitlines() if line.startswith("step")]
    assert losses[-1] < losses[0]
    (wavy / "tracked.yaml").write_text(
        (wavy / "config.yaml").read_text() + "poses: {file: truth.csv}"
    )
    settings |= {"sweeps": [wavy / "tracked.yaml"]}
    vasculum("train", "-o", tmp_path / "tuned.h5", settings=settings)
    sweep(wavy, tmp_path, {"path.weights": tmp_path / "tuned.h5"})
    assert score(tmp_path, wavy)["final_drift_rate"] < 0.025


def test_every_key_is_in_the_manual():
    pages = "".join((ROOT / f"docs/{page}.md").read_text() for page in ("sweep", "configuration"))
    for row in vasculum("sweep", "--help").stdout.split("\n\n", 1)[1].splitlines():
        assert row in pages


@slow
def test_a_sweep_from_outside_code(tmp_path):
    pytest.importorskip("pymust_sweep").write(tmp_path)
    for settings, most in ((IMAGES_ALONE, 0.05), ({}, 0.025)):
        sweep(tmp_path, tmp_path / "out", settings)
        figures = score(tmp_path / "out", tmp_path)
        assert figures["final_drift_rate"] < most
    assert figures["dice"] > 0.9
