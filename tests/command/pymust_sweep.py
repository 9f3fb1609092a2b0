"""A freehand sweep made by outside code: PyMUST's echoes, with diffraction, and its beamformer.

    python tests/command/pymust_sweep.py DIR [SEED]

Writes frames, a calibration by motor through other tissue, IMU readings and the truth. It takes
a few minutes, and shares no code with the product.
"""

import sys
from pathlib import Path

import h5py
import numpy as np
import pymust
from scipy.spatial.transform import Rotation

PIXEL, ACROSS, DOWN, TOP = 1e-4, 128, 104, 12e-3
RATE, FRAMES, LENGTH = 20, 61, 14e-3
CENTRE = np.array([0, 0, TOP + PIXEL * (DOWN - 1) / 2])
ORIGIN = [-PIXEL * (ACROSS - 1) / 2, 0, TOP]
SHAPE = np.array([0, LENGTH / 2, CENTRE[2], 4e-3, 4.5e-3, 3.2e-3, 0.25])
SLAB, PER_MM3 = 1.3e-3, 14


def pose(time):
    """Uneven speed, a sway, and turns about all three axes through the image's centre."""
    share = time * RATE / (FRAMES - 1)
    done = share + 0.4 * np.sin(6 * np.pi * share) / (6 * np.pi)
    sway = np.sin(2 * np.pi * share)
    turn = Rotation.from_euler("xyz", [1.5 * sway, share, 4 * np.sin(np.pi * share)], degrees=True)
    matrix = np.eye(4)
    matrix[:3, :3] = turn.as_matrix()
    matrix[:3, 3] = CENTRE - turn.apply(CENTRE) + [6e-4 * sway, LENGTH * done, 3e-4 * share]
    return matrix


def images(poses, random, shape=None):
    probe = pymust.getparam("L11-5v")
    probe.Nelements, probe.fs, probe.bandwidth = 48, 4 * probe.fc, 60
    low, high = np.array([[-9e-3, -3e-3, TOP - 2e-3], [9e-3, LENGTH + 3e-3, TOP + 13e-3]])
    points = random.uniform(low, high, (int(np.prod(high - low) * 1e9 * PER_MM3), 3))
    strengths = random.normal(size=len(points))
    if shape is not None:
        strengths[np.linalg.norm((points - shape[:3]) / shape[3:6], axis=1) < 1] *= shape[6]
    x, z = np.meshgrid(ORIGIN[0] + PIXEL * np.arange(ACROSS), TOP + PIXEL * np.arange(DOWN))
    delays, samples, beamformer, frames = np.zeros((1, probe.Nelements)), 1100, None, []
    options = pymust.utils.Options()
    options.dBThresh, options.ParPool, options.ElementSplitting = -14, False, 1
    for matrix in poses:
        seen = (points - matrix[:3, 3]) @ matrix[:3, :3]
        near = np.all(abs(seen - CENTRE) < [7e-3, SLAB, PIXEL * DOWN / 2 + 5e-4], axis=1)
        echoes = pymust.simus(*seen[near].T, strengths[near], delays, probe.copy(), options)[0]
        echoes = np.pad(echoes, ((0, samples), (0, 0)))[:samples]
        echoes += 0.1 * echoes[550:850].std() * random.normal(size=echoes.shape)
        iq = pymust.rf2iq(echoes, probe.fs, probe.fc, probe.bandwidth)
        if beamformer is None:
            probe.fnumber = 1.5
            beamformer = pymust.dasmtx(1j * np.array(iq.shape), x, z, delays, probe)
        frames.append(abs(beamformer @ iq.flatten("F")).reshape(x.shape, order="F"))
    return np.float32(frames)


def imu(random):
    """Rows of time, quaternion and acceleration, with noise, drift and bias."""
    rows, step = [], 0.01
    drift, bias = random.normal(0, np.radians(0.05), 3), random.normal(0, 0.05, 3)
    for time in np.arange(0, (FRAMES - 1) / RATE + step, step):
        before, now, after = (pose(time + shift) for shift in (-step, 0, step))
        force = (before - 2 * now + after)[:3, 3] / step**2 - [0, 0, 9.81]
        error = Rotation.from_rotvec(drift * time + random.normal(0, np.radians(0.05), 3))
        turn = (error * Rotation.from_matrix(now[:3, :3])).as_quat()
        rows.append([time, *turn, *(force @ now[:3, :3] + bias + random.normal(0, 0.02, 3))])
    return rows


def write(folder, seed=1):
    random = np.random.default_rng(seed)
    poses = np.array([pose(frame / RATE) for frame in range(FRAMES)])
    motor = np.tile(np.eye(4), (FRAMES - 10, 1, 1))
    motor[:, 1, 3] = 2.5e-4 * np.arange(len(motor))
    folder.mkdir(parents=True, exist_ok=True)
    np.save(folder / "frames.npy", images(poses, random, SHAPE))
    np.save(folder / "motor.npy", images(motor, random))
    header = "time,qx,qy,qz,qw,ax,ay,az"
    np.savetxt(folder / "imu.csv", imu(random), "%.7f", ",", header=header, comments="")
    with h5py.File(folder / "truth.h5", "w") as file:
        file.attrs["format_version"] = 1
        file["frame_poses"], file["shape"] = poses, SHAPE
        grid = {"origin": ORIGIN, "step": [PIXEL] * 3, "size": [ACROSS, 1, DOWN]}
        file["frame_poses"].attrs.update(grid)
    (folder / "config.yaml").write_text(
        f"input: {{files: frames.npy, axes: [frame, z, x], frame_rate_hz: {RATE},\n"
        f"  voxel_mm: {PIXEL * 1e3:g}, origin_mm: [{ORIGIN[0] * 1e3:g}, 0, {TOP * 1e3:g}],\n"
        "  center_frequency_mhz: 7.6}\n"
        "calibration: {files: motor.npy, step_mm: 0.25}\nimu: {file: imu.csv}\n"
    )


if __name__ == "__main__":
    write(Path(sys.argv[1]), *map(int, sys.argv[2:]))
