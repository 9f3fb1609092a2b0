"""Results with known vessels, made with NumPy alone: tracks as a good tracker would give them."""

import csv
import json
import zlib
from dataclasses import dataclass, field

import h5py
import numpy as np
from program import WAVELENGTH, vasculum
from scipy.ndimage import gaussian_filter1d

RATE = 500
STEP = WAVELENGTH / 10


@dataclass
class Vessel:
    line: np.ndarray
    diameter: float = 40e-6
    peak: float = 0.02
    tracks: float = 60
    plug: bool = False
    swing: float = 0  # of the speed, at 6 Hz
    flux: object = field(default=np.ones_like)  # of time, at most 1


def straight(start_mm, end_mm):
    return np.linspace(start_mm, end_mm, 50) * 1e-3


def helix(radius, pitch, turns, centre=(1e-3, 1e-3, 0.2e-3)):
    angle = np.linspace(0, 2 * np.pi * turns, 2000)
    return centre + np.column_stack(
        [radius * np.cos(angle), radius * np.sin(angle), pitch * angle / (2 * np.pi)]
    )


def wandering(rng, size, length, points=60):
    """A smooth random line within a cube."""
    turns = gaussian_filter1d(rng.normal(size=(points, 3)), points / 8, axis=0)
    steps = rng.normal(size=3) + 4 * turns
    line = np.cumsum(steps / np.linalg.norm(steps, axis=1)[:, None], axis=0) * length / points
    line -= line.min(axis=0)
    return line + rng.uniform(0, 1, 3) * (size - line.max(axis=0))


def flow(vessel, rng, frames, error=0.02, life=np.inf):
    """Tracks, each (frames, positions, velocities); `error` is per axis, in wavelengths."""
    line = vessel.line
    arc = np.append(0, np.cumsum(np.linalg.norm(np.diff(line, axis=0), axis=1)))
    tangent = np.gradient(line, arc, axis=0)
    side = np.cross(tangent, np.eye(3)[abs(tangent).max(axis=0).argmin()])
    side /= np.linalg.norm(side, axis=1, keepdims=True)
    up = np.cross(tangent, side)
    state, beat, tracks = np.hstack([line, side, up, tangent]).T, 2 * np.pi * 6, []
    starts = rng.uniform(0, frames / RATE, rng.poisson(vessel.tracks))
    for start in starts[rng.random(len(starts)) < vessel.flux(starts)]:
        share = 1 if vessel.plug else np.sqrt(rng.uniform(0.01, 1))  # the flux follows the speed
        radius = vessel.diameter / 2 * np.sqrt(rng.random() if vessel.plug else 1 - share)
        offset = radius * np.exp(2j * np.pi * rng.random())
        speed = vessel.peak * share
        frame = int(start * RATE) + 1 + np.arange(int((arc[-1] / speed + 0.06) * RATE))
        time = frame / RATE
        swing = vessel.swing / beat * (np.sin(beat * time) - np.sin(beat * start))
        along = speed * (time - start + swing)
        seen = (along <= arc[-1]) & (frame < frames)
        frame, time, along = frame[seen], time[seen], along[seen]
        if len(frame) < 10:
            continue
        at, u, v, way = np.split(np.array([np.interp(along, arc, x) for x in state]).T, 4, axis=1)
        horizon = min(0.5 * WAVELENGTH * RATE / speed, 30)
        noise = gaussian_filter1d(rng.normal(size=(len(frame), 3)), horizon, axis=0, mode="wrap")
        noise *= error * WAVELENGTH * np.sqrt(2 * np.sqrt(np.pi) * horizon)
        velocity = way * (speed * (1 + vessel.swing * np.cos(beat * time)))[:, None]
        velocity += np.gradient(noise, axis=0) * RATE
        position = at + offset.real * u + offset.imag * v + noise
        breaks = np.flatnonzero(rng.random(len(frame)) < 1 / life)
        for rows in np.split(np.arange(len(frame)), breaks):
            if len(rows) >= 10:
                tracks.append((frame[rows], position[rows], velocity[rows]))
    return tracks


def save(path, tracks, frames, size=(2e-3, 2e-3, 2e-3), ensemble=500, step=STEP):
    """Only the datasets that every result has. The maps' first voxel lies at the origin."""
    tracks = sorted(tracks, key=lambda track: track[0][0])
    nothing = [(np.zeros(0, int), np.zeros((0, 3)), np.zeros((0, 3)))]
    frame, position, velocity = map(np.concatenate, zip(*tracks + nothing, strict=True))
    shape = tuple(round(extent / step) + 1 for extent in size[::-1])
    with h5py.File(path, "w") as file:
        file.attrs.update(format_version=1, wavelength=WAVELENGTH, frame_rate=RATE)
        file["tracks/track"] = np.repeat(np.arange(len(tracks)), [len(t[0]) for t in tracks])
        file["tracks/frame"], file["tracks/position"] = frame, position
        file["tracks/velocity"] = velocity
        for name in ("frame", "position"):
            file[f"localizations/{name}"] = file[f"tracks/{name}"]
        file["frames/time"], file["frames/used"] = np.arange(frames) / RATE, np.ones(frames, "u1")
        file["ensembles/first_frame"] = np.arange(0, frames, ensemble)
        for name, extra, kind in (
            ("density", (), "u4"),
            ("speed", (), "f4"),
            ("velocity", (3,), "f4"),
        ):
            chunks = (16, 16, 16, *extra)
            most = tuple(np.maximum(shape + extra, chunks))
            file.create_dataset(
                f"maps/{name}",
                shape + extra,
                kind,
                chunks=chunks,
                maxshape=most,
                compression="gzip",
            )
        file["maps"].attrs.update(origin=np.zeros(3), step=np.full(3, step))
    return path


def phantom(folder, vessels, seed=0, frames=20000, error=0.02, life=np.inf, **layout):
    rng = np.random.default_rng(seed)
    tracks = [track for vessel in vessels for track in flow(vessel, rng, frames, error, life)]
    return save(folder / "result.h5", tracks, frames, **layout)


def rows_of(path):
    with path.open(newline="") as file:
        rows = list(csv.DictReader(file))
    words = ("region", "name", "class")
    return [{k: v if k in words else float(v or "nan") for k, v in row.items()} for row in rows]


def analyze(result, settings=None, out="analysis", **options):
    """The findings, and the segments' rows."""
    out = result.parent / out
    settings = {"resolution.most_voxels": 48, "figures.png": False} | (settings or {})
    vasculum("analyze", result, "-o", out, settings=settings, **options)
    return json.loads((out / "analysis.json").read_text()), rows_of(out / "segments.csv")


def whole_brain(path, copies=4, side=256, frames=100000):
    """A block of vessels 10 to 150 um wide, repeated to fill (copies x side)^3 voxels."""
    rng, size = np.random.default_rng(0), (side - 1) * STEP
    widths = 10e-6 * 15 ** rng.random(500) ** 3
    vessels = [
        Vessel(wandering(rng, size, 1.5e-3), d, 0.004 + 300 * d, 2 * (d / 10e-6) ** 2, swing=0.2)
        for d in widths
    ]
    block = phantom(path.parent, vessels, frames=frames, life=60, size=(size,) * 3)
    save(path, [], frames, ((copies * side - 1) * STEP,) * 3)
    with h5py.File(block) as one, h5py.File(path, "a") as file:
        columns = {name: column[:] for name, column in one["tracks"].items()}
        voxel = tuple(
            np.clip(np.round(columns["position"] / STEP), 0, side - 1).astype(int).T[::-1]
        )
        rows, corners = len(columns["frame"]), np.array(list(np.ndindex((copies,) * 3))) * side
        for name, column in columns.items():
            del file[f"tracks/{name}"]
            whole = file.create_dataset(
                f"tracks/{name}", (rows * len(corners), *column.shape[1:]), column.dtype
            )
            for i, corner in enumerate(corners):
                more = {"track": i * rows, "position": corner[::-1] * STEP}.get(name, 0)
                whole[i * rows : (i + 1) * rows] = column + more
        for name in ("frame", "position"):
            del file[f"localizations/{name}"]
            file[f"localizations/{name}"] = file[f"tracks/{name}"]
        file["images/power_doppler"] = file["images/b_mode"] = np.ones(
            (copies * side // 5,) * 3, "f4"
        )
        file["images"].attrs.update(origin=np.zeros(3), step=np.full(3, 5 * STEP))
        velocity = columns["velocity"]
        for name, values in (
            ("density", 1),
            ("speed", np.linalg.norm(velocity, axis=1)),
            ("velocity", velocity),
        ):
            stored = file[f"maps/{name}"]
            dense = np.zeros((side,) * 3 + stored.shape[3:], stored.dtype)
            dense[voxel] = values
            for brick in np.unique(np.transpose(voxel) // 16, axis=0) * 16:
                chunk = zlib.compress(dense[tuple(slice(b, b + 16) for b in brick)].tobytes(), 1)
                for corner in corners:
                    stored.id.write_direct_chunk((*corner + brick, 0)[: stored.ndim], chunk)
    return path
