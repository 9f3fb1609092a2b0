"""One scene gives the same tracks from every format of channel data."""

import h5py
import numpy as np
import pytest
import pyuff_ustb
import writers
from program import (
    ANGLES,
    RF,
    ROW_COLUMN,
    agreement,
    beamform,
    correlation,
    refusal,
    run,
    score,
    simulate,
    table,
    vasculum,
)
from writers import cell, save_mat, vantage

pytestmark = pytest.mark.xdist_group("channel formats")

DESCRIBED = {
    "input": {
        "center_frequency_mhz": 7.8125,
        "sampling_frequency_mhz": 31.25,
        "bandwidth": 0.5,
        "time_zero": "first-firing",
    },
    "input.angles_deg": ANGLES,
    "probe": {"kind": "matrix", "elements": 12, "pitch_mm": 0.3, "element_width_mm": 0.276},
}


def short(folder, **scene):
    """A recording of four frames, and its volumes."""
    simulate(folder, **RF | {"frames": 4} | scene)
    return writers.load_channels(folder), beamform(folder, folder / "original.h5")


def volumes_of(scene, path, settings=None):
    return beamform(scene, scene / "volumes.h5", {"input.files": path} | (settings or {}))


def workspace(version, **options):
    def write(folder, c):
        return {"input.files": save_mat(folder / "a.mat", vantage(c, **options), version)}

    return write


def data_beside_a_setup(folder, c):
    variables = vantage(c)
    save_mat(folder / "data1.mat", {"RcvData": variables.pop("RcvData")}, "7.3")
    save_mat(folder / "setup.mat", variables, "7")
    return {"input.files": folder / "data*.mat"}


def raw_buffers(folder, c):
    variables = vantage(c, volumes=8, newest=5)
    buffer = variables.pop("RcvData")[0, 0]
    buffer.T.tofile(folder / "RF_data_1.bin")
    variables["Trans"]["Connector"] += 3
    variables["NonzeroRFcolumns"] = cell(np.arange(buffer.shape[1] + 3)[None] >= 3)
    variables |= dict(zip(("RF_rows", "RF_cols", "RF_frames"), buffer.shape, strict=True))
    return {"input.files": save_mat(folder / "a.mat", variables, "7")}


def zea(**options):
    return lambda folder, c: {"input.files": writers.save_zea(folder / "a.hdf5", c, **options)}


def old_zea(folder, c):
    return {"input.files": writers.save_old_zea(folder / "a.hdf5", c)}


def pyuff(folder, c):
    data = pyuff_ustb.Uff(str(c.scene / "channels.uff")).read("channel_data")
    data.write(str(folder / "a.uff"), "my_scan", ignore_missing_compulsory_fields=True)
    return {"input.files": folder / "a.uff"}


def uff_as_matlab_writes_it(folder, c):
    def copy(name, item):
        if isinstance(item, h5py.Group):
            made = file.create_group(name)
        else:
            made = file.create_dataset(name, data=np.atleast_2d(item[()]).astype(np.float32))
        for key, value in item.attrs.items():
            made.attrs[key] = np.bytes_(value) if isinstance(value, str) else value

    with h5py.File(c.scene / "channels.uff") as source, h5py.File(folder / "a.uff", "w") as file:
        source.visititems(copy)
        file["channel_data/sequence"].attrs["size"] = [3, 1]
    return {"input.files": folder / "a.uff"}


def bare(c, path, axes):
    return DESCRIBED | {
        "input.files": path,
        "input.axes": axes,
        "input.first_sample_us": c.start * 1e6,
    }


def bare_mat(folder, c):
    path = save_mat(folder / "a.mat", {"scan": {"RF": c.rf.T.astype(float)}}, "6")
    return bare(c, path, ["sample", "channel", "wave", "frame"]) | {"input.variable": "scan.RF"}


def bare_hdf5(folder, c):
    with h5py.File(folder / "a.h5", "w") as file:
        for w in range(3):
            file[f"shots/{w}"] = c.rf[:, w].astype(">f4")
    settings = bare(c, folder / "a.h5", ["frame", "channel", "sample"])
    return settings | {"input.variable": ["shots/0", "shots/1", "shots/2"]}


def ulmshare(folder, c):
    pairs = writers.to_iq(c).conj()[..., None].view(np.float32).round().astype("<i2")
    shape = [0, 144, 2 * pairs.shape[3]]
    (folder / "data1.bin").write_bytes(np.array(shape, "<i4").tobytes() + pairs.tobytes())
    settings = bare(c, folder / "data1.bin", ["frame*wave", "channel", "sample*iq"])
    settings["input"] = settings["input"] | {"type": "int16", "shape": shape, "header_bytes": 12}
    settings["input"] |= {"conjugate": True, "sampling_frequency_mhz": 7.8125}
    return settings | {"input.demodulation_frequency_mhz": 7.8125}


FORMATS = {
    "Verasonics v5": workspace("6"),
    "Verasonics v7, wavelengths, a wrapped ring": workspace(
        "7", units="wavelengths", volumes=1, newest=37
    ),
    "Verasonics v7.3, superframes": workspace("7.3", volumes=32, newest=2),
    "Verasonics data beside a setup": data_beside_a_setup,
    "Verasonics raw buffers": raw_buffers,
    "zea Blosc": zea(),
    "zea LZF, IQ": zea(compression="lzf", iq=True),
    "zea, older layout": old_zea,
    "pyuff_ustb": pyuff,
    "MATLAB's UFF": uff_as_matlab_writes_it,
    "bare MAT": bare_mat,
    "bare HDF5": bare_hdf5,
    "ULMShare": ulmshare,
}


@pytest.mark.sanitized
@pytest.mark.parametrize("name", FORMATS)
def test_every_format_gives_the_same_tracks(name, original, tmp_path):
    settings = FORMATS[name](tmp_path, original)
    if name.startswith(("Verasonics", "zea")):
        settings["input.frame_rate_hz"] = "auto"
    result = run(original.scene, tmp_path, settings)
    print(agreement(original.result, result, "tracks", wavelengths=0.03))
    assert agreement(original.result, result, "tracks", wavelengths=0.03) > 0.97
    assert table(result, "frames")["time"] == pytest.approx(np.arange(96) / 500, abs=1e-6)


def test_pairs_of_samples_are_iq_with_q_negated(original, tmp_path):
    result = run(original.scene, tmp_path, workspace("6", pairs=True)(tmp_path, original))
    ours, theirs = score(result, original.scene), score(original.result, original.scene)
    print(ours, theirs)
    assert ours["jaccard"] > theirs["jaccard"] - 0.1
    assert ours["bias_wavelengths"] < 0.03


@pytest.mark.sanitized
def test_a_pause_between_superframes_parts_tracks_and_counts_as_time(original, tmp_path):
    settings = workspace("7", volumes=48, pause_us=250000)(tmp_path, original)
    result = run(original.scene, tmp_path, settings, ranks=2)
    tracks = table(result, "tracks")
    assert not set(tracks["track"][tracks["frame"] < 48]) & set(
        tracks["track"][tracks["frame"] >= 48]
    )
    assert np.diff(table(result, "frames")["time"])[46:49] == pytest.approx([0.002, 0.252, 0.002])


@pytest.mark.parametrize(
    ("scene", "options"),
    [
        ({"firings_per_angle": 4}, {"panels": True}),
        (ROW_COLUMN, {}),
        ({"focus": -0.006}, {}),
        ({"focus": 0.012}, {}),
    ],
    ids=["multiplexed", "row-column", "diverging", "focused"],
)
def test_waves_are_fitted_to_their_delays(scene, options, tmp_path):
    c, original = short(tmp_path, **scene)
    path = save_mat(tmp_path / "a.mat", vantage(c, **options), "7")
    assert correlation(original, volumes_of(tmp_path, path)) > 0.999
    assert (
        correlation(original, volumes_of(tmp_path, writers.save_old_zea(tmp_path / "z", c))) > 0.999
    )


def test_a_row_column_array_may_hold_only_its_listening_lines(tmp_path):
    c, original = short(tmp_path, **ROW_COLUMN)
    np.save(tmp_path / "a.npy", c.rf[:, :, :24] + c.rf[:, :, 24:])
    settings = bare(c, tmp_path / "a.npy", ["frame", "wave", "channel", "sample"])
    settings["input.angles_deg"] = ROW_COLUMN["angles_deg"]
    settings["probe"] = {"kind": "row-column", "elements": 24, "pitch_mm": 0.2}
    assert correlation(original, volumes_of(tmp_path, None, settings)) > 0.999


@pytest.mark.parametrize("version", ["7", "7.3"])
def test_buffers_of_any_length_follow_one_another(version, tmp_path):
    c, original = short(tmp_path, frames=5)
    variables = vantage(c, volumes=1)
    whole = variables["RcvData"][0, 0]
    variables["RcvData"] = cell(whole[..., :4], whole[..., 4])
    for receive in variables["Receive"][0, 12:]:
        receive["bufnum"][:], receive["framenum"][:] = 2, 1
    path = save_mat(tmp_path / "two.mat", variables, version)
    assert correlation(original, volumes_of(tmp_path, path)) > 0.999
    assert correlation(original[4:], volumes_of(tmp_path, path, {"input.buffer": 2})) > 0.999
    variables["Event"][0, -1]["tx"][:] = 2
    assert "input.buffer" in refusal("info", save_mat(tmp_path / "unlike.mat", variables, version))


def test_a_nan_delay_is_a_silent_element(tmp_path):
    c, original = short(tmp_path)
    c.delays[:, [0, 77]] = np.nan
    path = save_mat(tmp_path / "a.mat", vantage(c), "7")
    assert correlation(original, volumes_of(tmp_path, path)) > 0.999


def test_stated_values_correct_a_wrong_file(tmp_path):
    c, original = short(tmp_path)
    c.rate, c.start, right_start = c.rate * 2, 0, c.start
    path = writers.save_old_zea(tmp_path / "wrong.h5", c)
    corrections = {"sampling_frequency_mhz": 31.25, "first_sample_us": right_start * 1e6}
    corrections["time_offset_us"] = -1 / 7.8125
    assert correlation(original, volumes_of(tmp_path, path, {"input": corrections})) > 0.999


@pytest.mark.parametrize("name", ["Verasonics v5", "zea, older layout"])
def test_the_suggested_configuration_runs(name, original, tmp_path):
    path = FORMATS[name](tmp_path, original)["input.files"]
    assert "frame rate: 500 Hz" in vasculum("info", path).stdout
    (tmp_path / "config.yaml").write_text(vasculum("info", path, "--config").stdout)
    assert score(run(tmp_path, tmp_path), original.scene)["recall"] > 0.5  # on a smaller grid


def test_a_bare_array_is_asked_for_each_missing_key(original, tmp_path):
    np.save(tmp_path / "a.npy", original.rf)
    axes = {"input.files": tmp_path / "a.npy", "input.axes": "frame wave channel sample"}
    message = refusal("run", original.scene / "config.yaml", "--dry-run", settings=axes)
    for key in (
        "probe.kind",
        "angles_deg",
        "center_frequency",
        "sampling_frequency",
        "first_sample",
    ):
        assert key in message


@pytest.mark.sanitized
@pytest.mark.parametrize("name", [name for name in FORMATS if "zea " not in name])
def test_a_cut_file_is_refused_before_any_work(name, original, tmp_path):
    settings = FORMATS[name](tmp_path, original)
    largest = max(tmp_path.iterdir(), key=lambda path: path.stat().st_size)
    largest.write_bytes(largest.read_bytes()[:-1001])
    config = original.scene / "config.yaml"
    assert largest.name in refusal("run", config, "--dry-run", settings=settings)
