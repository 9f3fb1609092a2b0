"""What a probe at several poses records of one set of vessels: other bubbles at each."""

import os

import h5py
import numpy as np
from phantoms import STEP, Vessel, analyze, flow, save, wandering
from program import WAVELENGTH, run, table, vasculum
from scipy.spatial.transform import Rotation

FRAMES = 2000
CORNER = np.array([-2e-3, -2e-3, 4e-3])  # of the map, for a probe that is simulated


def pose(shift_mm=(0, 0, 0), angles_deg=(0, 0, 0), about_mm=(0, 0, 0)):
    """4 x 4, from a result's coordinates to the common ones, with R = Rz Ry Rx."""
    matrix = np.eye(4)
    matrix[:3, :3] = Rotation.from_euler("xyz", angles_deg, degrees=True).as_matrix()
    matrix[:3, 3] = 1e-3 * (np.add(shift_mm, about_mm) - matrix[:3, :3] @ about_mm)
    return matrix


def moved(matrix, points):
    return points @ matrix[:3, :3].T + matrix[:3, 3]


def tissue(rng, count, size_mm, tracks=8, length_mm=3, flat=False):
    """Vessels 20 to 120 micrometres wide, in a box that reaches 1 mm beyond the given one."""
    vessels = []
    for width in 20e-6 * 6 ** rng.random(count):
        line = wandering(rng, 1, length_mm * 1e-3)
        line += 1e-3 * rng.uniform(-1, np.add(size_mm, 1)) - line.mean(axis=0)
        line[:, 1] *= not flat
        vessels.append(Vessel(line, width, 0.008 + 270 * width, tracks))
    return vessels


def record(path, vessels, matrix, rng, size_mm=(4, 4, 4), frames=FRAMES, error=0.04):
    """A result whose map spans from its own origin. With no size along y, it sees a slab."""
    size, back, tracks = np.array(size_mm) * 1e-3, np.linalg.inv(matrix), []
    slack = (size == 0) * WAVELENGTH / 2
    for vessel in vessels:
        line = moved(back, vessel.line)
        if (line.max(axis=0) < -slack).any() or (line.min(axis=0) > size + slack).any():
            continue
        for frame, position, velocity in flow(vessel, rng, frames, error, life=100):
            at, way = moved(back, position), velocity @ matrix[:3, :3]
            inside = np.flatnonzero(((at >= -slack) & (at <= size + slack)).all(axis=1))
            for rows in np.split(inside, np.flatnonzero(np.diff(inside) > 1) + 1):
                if len(rows) >= 5:
                    tracks.append((frame[rows], at[rows] * (size > 0), way[rows] * (size > 0)))
    return save(path, tracks, frames, size, step=STEP)


def square_of_poses(rng, apart_mm=2, turn_deg=10):
    """Four, of which the first stays put."""
    poses = [pose()]
    for corner in ((1, 0, 0), (1, 1, 0), (0, 1, 0)):
        shift = apart_mm * np.array(corner) + rng.uniform(-0.3, 0.3, 3)
        axis = rng.normal(size=3)
        turn = Rotation.from_rotvec(turn_deg * axis / np.linalg.norm(axis), degrees=True)
        poses.append(pose(shift, turn.as_euler("xyz", degrees=True), (2, 2, 2)))
    return poses


def stored_poses(result):
    with h5py.File(result) as file:
        return [np.vstack([p.reshape(3, 4), [0, 0, 0, 1]]) for p in file["positions/pose"]]


def miss(found, true, size_mm=(4, 4, 4)):
    """The most at a corner of the map, in wavelengths; and the turn, in degrees."""
    corners = np.array(list(np.ndindex(2, 2, 2))) * size_mm * 1e-3
    gaps = np.linalg.norm(moved(found, corners) - moved(true, corners), axis=1)
    turn = Rotation.from_matrix(found[:3, :3] @ true[:3, :3].T)
    return gaps.max() / WAVELENGTH, np.degrees(turn.magnitude())


def overlap_resolutions(merged, first, folder, corner=0):
    """In micrometres, of both results, in a box that all four positions see. The merge's halves
    are different positions, so that they disagree if the poses are wrong."""
    found, low, size = [], corner + np.array([2.3, 2.3, 0.5]) * 1e-3, np.array([1.5, 1.5, 3]) * 1e-3
    for name, result in (("together", merged), ("alone", first)):
        t = table(result, "tracks")
        at = t["position"] - low
        inside = np.flatnonzero(((at >= 0) & (at <= size)).all(axis=1))
        breaks = np.flatnonzero((np.diff(inside) > 1) | (np.diff(t["track"][inside]) != 0)) + 1
        tracks = [(t["frame"][r], at[r], t["velocity"][r]) for r in np.split(inside, breaks)]
        frames = len(table(result, "frames")["time"])
        ensemble = frames // len(stored_poses(merged))
        part = save(folder / f"{name}.h5", tracks, frames, size, ensemble)
        found.append(analyze(part, out=name)[0]["resolution_um"])
    return found


def sound(folder, vessels, matrix, seed, frames):
    """The same as `record`, through echoes. The probe looks down on the map's middle from 4 mm."""
    nodes = []
    for vessel in vessels:
        line, parent = moved(np.linalg.inv(matrix), vessel.line[::3]), -1
        for at in line:
            inside = ((at >= 0) & (at <= 4e-3)).all()
            if inside:
                nodes.append(
                    [len(nodes) + 1, 3, *(at + CORNER) * 1e6, vessel.diameter * 5e5, parent]
                )
            parent = len(nodes) if inside else -1
    folder.mkdir()
    np.savetxt(folder / "vessels.swc", nodes, "%.9g")
    places = np.array(nodes)[:, 2:5] * 1e-6
    scene = {
        "tree": folder / "vessels.swc",
        "region": np.column_stack([places.min(axis=0), places.max(axis=0)]).tolist(),
        "frames": frames,
        "bubbles": 20,
        "seed": seed,
    }
    vasculum("simulate", os.devnull, "-o", folder, settings=scene)
    result = run(folder, folder)
    (folder / "channels.uff").unlink()
    return result
