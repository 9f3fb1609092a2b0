"""Echoes of points from plain geometry, saved by pyuff_ustb: no code of the product's."""

import numpy as np
import pyuff_ustb as uff
import yaml

SOUND_SPEED, FREQUENCY = 1540.0, 7.8125e6
TIMES = 2e-6 + np.arange(130) / FREQUENCY


def matrix(side, pitch, dead_rows=False):
    rows = np.arange(side) + (np.arange(side) // 8 if dead_rows else 0)
    x, y = np.meshgrid((np.arange(side) - (side - 1) / 2) * pitch, (rows[-1] / 2 - rows) * pitch)
    geometry = np.zeros((7, side * side))
    geometry[0], geometry[1], geometry[5:] = x.ravel(), y.ravel(), 0.9 * pitch
    return geometry


def row_column(lines, pitch):
    geometry = np.zeros((7, 2 * lines))
    geometry[5:] = 0.9 * pitch
    geometry[0, :lines] = geometry[1, lines:] = (np.arange(lines) - (lines - 1) / 2) * pitch
    geometry[6, :lines] = geometry[5, lines:] = lines * pitch
    return geometry


def half_lengths(geometry):
    return np.where(geometry[5:] >= 4 * geometry[:4:-1], geometry[5:] / 2, 0)


def firing(geometry, angles):
    """A row-column probe steers in x from its lines along y, which come first."""
    first = np.arange(geometry.shape[1]) < geometry.shape[1] // 2
    return first == (angles[0] != 0) if half_lengths(geometry).any() else np.ones_like(first)


def normal(angles):
    azimuth, elevation = np.radians(angles)
    flat = np.cos(elevation)
    return np.array([np.sin(azimuth) * flat, np.sin(elevation), np.cos(azimuth) * flat])


def echo(geometry, waves, point):
    """IQ of shape (wave, channel, sample)."""
    aside = np.maximum(abs(np.array(point)[:2, None] - geometry[:2]) - half_lengths(geometry), 0)
    back = np.sqrt((aside**2).sum(0) + point[2] ** 2)
    sigma = np.sqrt(2 * np.log(2)) / (np.pi * 0.5 * FREQUENCY)
    traces = []
    for angles in waves:
        delay = ((normal(angles) @ point + back) / SOUND_SPEED)[:, None]
        fires = firing(geometry, angles)
        hears = (fires.all() | ~fires)[:, None]
        envelope = np.exp(-0.5 * ((TIMES - delay) / sigma) ** 2)
        traces.append(hears * envelope * np.exp(-2j * np.pi * FREQUENCY * delay))
    return np.array(traces, np.complex64)


def save(folder, geometry, waves, frames, grid):
    origin = uff.Point(distance=0.0, azimuth=0.0, elevation=0.0)
    sequence = [
        uff.Wave(
            wavefront=uff.Wavefront.plane,
            source=uff.Point(
                distance=np.inf, azimuth=np.radians(angles[0]), elevation=np.radians(angles[1])
            ),
            origin=origin,
            sound_speed=SOUND_SPEED,
            apodization=uff.Apodization(apodization_vector=firing(geometry, angles) * 1.0),
        )
        for angles in waves
    ]
    folder.mkdir(exist_ok=True)
    uff.ChannelData(
        sampling_frequency=FREQUENCY,
        initial_time=TIMES[0],
        sound_speed=SOUND_SPEED,
        modulation_frequency=FREQUENCY,
        pulse=uff.Pulse(center_frequency=FREQUENCY, fractional_bandwidth=0.5),
        probe=uff.Probe(geometry=geometry, origin=origin),
        sequence=sequence if len(sequence) > 1 else sequence[0],
        data=np.array(frames).T,
    ).write(str(folder / "channels.uff"), "channel_data", ignore_missing_compulsory_fields=True)
    config = {"input": {"files": "channels.uff", "frame_rate_hz": 500}, "grid": grid}
    (folder / "config.yaml").write_text(yaml.safe_dump(config))
    return folder


def peak(volume, grid):
    """The brightest point in mm, from a quadratic through the log magnitudes around it."""
    at = np.array(np.unravel_index(abs(volume).argmax(), volume.shape))
    near = np.log(abs(volume[tuple(slice(i - 1, i + 2) for i in at)])).ravel()
    offsets = np.indices((3, 3, 3)).reshape(3, -1).T - 1
    squares = (offsets[:, :, None] * offsets[:, None]).reshape(27, 9)
    fit = np.linalg.lstsq(np.c_[offsets, squares, np.ones(27)], near, rcond=None)[0]
    index = at - np.linalg.solve(2 * fit[3:12].reshape(3, 3), fit[:3])
    return np.array([grid[f"{axis}_mm"][0] for axis in "xyz"]) + index[::-1] * grid["step_mm"]
