"""One recording, saved as each scanner or program would save it, with their own writers."""

from types import SimpleNamespace

import h5py
import hdf5storage
import numpy as np
import scipy.io

SOUND_SPEED, FREQUENCY, FRAME_RATE = 1540.0, 7.8125e6, 500.0
WAVELENGTH = SOUND_SPEED / FREQUENCY


def load_channels(scene):
    """A simulated RF recording, which is first rounded to 16 bits in place."""
    with h5py.File(scene / "channels.uff", "r+") as file:
        data = file["channel_data"]
        rf = np.round(data["data"][:] * (30000 / abs(data["data"][:]).max()))
        data["data"][:] = rf
        geometry, waves = data["probe/geometry"][:], list(data["sequence"].values())
        positions, delays = geometry[:3].T, []
        for wave in waves:
            a, b, d = (wave[f"source/{key}"][()] for key in ("azimuth", "elevation", "distance"))
            normal = np.array([np.sin(a) * np.cos(b), np.sin(b), np.cos(a) * np.cos(b)])
            if np.isinf(d):
                path = positions @ normal
            else:
                path = np.linalg.norm(positions - d * normal, axis=1) - d
                path *= -np.sign(normal[2])
            delays.append(path / SOUND_SPEED - wave["delay"][()])
        return SimpleNamespace(
            rf=rf.astype(np.int16),  # (frame, wave, channel, sample)
            positions=positions,
            width=geometry[5:].min(),
            delays=np.maximum(delays, 0),
            fires=np.array([wave["apodization/apodization_vector"][:] for wave in waves]),
            start=data["initial_time"][()],
            rate=data["sampling_frequency"][()],
        )


def structs(rows):
    array = np.empty((1, len(rows)), [(key, object) for key in rows[0]])
    for i, row in enumerate(rows):
        array[0, i] = tuple(matlab(value) for value in row.values())
    return array


def cell(*values):
    array = np.empty((1, len(values)), object)
    for i, value in enumerate(values):
        array[0, i] = value
    return array


def matlab(value):
    if isinstance(value, dict):
        return {key: matlab(item) for key, item in value.items()}
    return value if isinstance(value, str | np.ndarray) else np.atleast_2d(np.array(value, float))


def save_mat(path, variables, version):
    if version == "7.3":
        hdf5storage.savemat(str(path), matlab(variables), store_python_metadata=False)
    else:
        scipy.io.savemat(path, matlab(variables), do_compression=version == "7")
    return path


def vantage(c, volumes=None, units="mm", pairs=False, newest=None, panels=False, pause_us=0):
    """A workspace with a scrambled connector, a lens, a late pulse and spare rows."""
    frames, waves, elements, samples = c.rf.shape
    volumes, unit = volumes or frames, 1e-3 if units == "mm" else WAVELENGTH
    peak, lens, slots = 1.5, 2.0, frames // (volumes or frames)
    wiring = np.random.default_rng(1).permutation(elements)
    rf = c.rf[..., : samples // 4 * 4]
    if pairs:
        rf = rf[..., np.arange(rf.shape[3]) % 4 < 2]
    rows, channels = rf.shape[3], elements // 4 if panels else elements
    panel_of = np.arange(elements) * 4 // elements
    trans = {
        "units": units,
        "frequency": FREQUENCY / 1e6,
        "ElementPos": np.c_[c.positions / unit, np.zeros((elements, 2))],
        "elementWidth": c.width / unit,
        "lensCorrection": lens * WAVELENGTH / unit,
        "Bandwidth": [0.75 * FREQUENCY / 1e6, 1.25 * FREQUENCY / 1e6],
        "Connector": wiring[:, None] + 1.0,
    }
    if panels:  # each hears itself, and lists only its own elements
        wiring = np.arange(elements) % channels
        on = panel_of[:, None] == np.arange(4)
        trans["HVMux"] = {"ApertureES": on * np.arange(1.0, elements + 1)[:, None]}
    listed = [panel_of == w % 4 if panels else slice(None) for w in range(waves)]
    tx = [
        {
            "waveform": 1,
            "aperture": w % 4 + 1 if panels else np.zeros((0, 0)),
            "Delay": c.delays[w, listed[w]] * FREQUENCY,
            "Apod": c.fires[w, listed[w]],
        }
        for w in reversed(range(waves))
    ]
    buffer = np.zeros((volumes * waves * rows + 128, channels, slots), np.int16, order="F")
    receive, events = [], [{"tx": 0, "rcv": 0, "seqControl": 0}]
    for slot, i in np.ndindex(slots, volumes * waves):
        volume, w = divmod(i, waves)
        in_time = (slot - (newest or slots)) % slots
        buffer[i * rows : (i + 1) * rows, wiring[listed[w]], slot] = rf[
            in_time * volumes + volume, w, listed[w]
        ].T
        receive.append(
            {
                "bufnum": 1,
                "framenum": slot + 1,
                "aperture": tx[waves - 1 - w]["aperture"],
                "startSample": i * rows + 1,
                "endSample": (i + 1) * rows,
                "startDepth": (c.start * FREQUENCY + peak) / 2 + lens,
                "sampleMode": "BS100BW" if pairs else "NS200BW",
                "decimSampleRate": c.rate / 1e6,
                "quadDecim": 2 if pairs else 1,
                "demodFrequency": FREQUENCY / 1e6,
            }
        )
        control = [4, 3] if i + 1 == volumes * waves else 2 if w + 1 == waves else 1
        events.append({"tx": waves - w, "rcv": len(receive), "seqControl": control})
    rest_us = 1e6 / FRAME_RATE - 10 * (waves - 1)
    controls = [("timeToNextAcq", us) for us in (10, rest_us, rest_us + pause_us)]
    return {
        "RcvData": cell(buffer),
        "Trans": trans,
        "Resource": {
            "Parameters": {"speedOfSound": SOUND_SPEED},
            "RcvBuffer": {"numFrames": slots, "lastFrame": newest or slots},
        },
        "TW": {"peak": peak},
        "TX": structs(tx),
        "Receive": structs(receive),
        "Event": structs(events),
        "SeqControl": structs(
            [{"command": k, "argument": v} for k, v in [*controls, ("transferToHost", [])]]
        ),
    }


def to_iq(c):
    """Demodulated from the first sample on, at a quarter of the rate."""
    spectrum = np.fft.fft(c.rf, 2 * (c.rf.shape[3] // 2 * 2))
    length = spectrum.shape[3]
    band = spectrum[..., length // 4 + np.fft.fftfreq(length // 4, 4 / length).round().astype(int)]
    return np.fft.ifft(band)[..., : c.rf.shape[3] // 4].astype(np.complex64) / 2


def zea_fields(c, iq=False):
    frames, waves = c.rf.shape[:2]
    raw = to_iq(c)[..., None].view(np.float32) if iq else c.rf[..., None]
    gaps = np.full((frames, waves), 1e-5)
    gaps[:, -1] += 1 / FRAME_RATE - gaps.sum(1)
    scan = {
        "sampling_frequency": c.rate / 4 if iq else c.rate,
        "center_frequency": FREQUENCY,
        "demodulation_frequency": FREQUENCY,
        "sound_speed": SOUND_SPEED,
        "initial_times": np.full(waves, c.start + 1 / FREQUENCY),
        "t0_delays": c.delays,
        "tx_apodizations": c.fires,
        "focus_distances": np.zeros(waves),
        "transmit_origins": np.zeros((waves, 3)),
        "polar_angles": np.zeros(waves),  # converters get these wrong, so they must not count
        "azimuth_angles": np.zeros(waves),
        "time_to_next_transmit": gaps,
    }
    probe = {"probe_geometry": c.positions, "element_width": c.width, "probe_bandwidth_percent": 50}
    single = [{key: np.float32(value) for key, value in group.items()} for group in (scan, probe)]
    return np.ascontiguousarray(raw.swapaxes(2, 3)), *single


def save_zea(path, c, iq=False, **options):
    import zea  # takes seconds, so only where needed

    raw, scan, probe = zea_fields(c, iq)
    zea.File.create(path, {"raw_data": raw}, scan, probe=probe, ignore_warnings=True, **options)
    return path


def save_old_zea(path, c):
    raw, scan, probe = zea_fields(c)
    del scan["demodulation_frequency"]
    with h5py.File(path, "w") as file:
        file.create_dataset("data/raw_data", data=raw, compression="gzip")
        file.create_group("scan").update(scan | probe)
    return path
