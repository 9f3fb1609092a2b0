"""Volumes from other programs: every format gives the same tracks, the right way round."""

from types import SimpleNamespace

import h5py
import numpy as np
import pytest
import pyuff_ustb as uff
from program import WAVELENGTH, agreement, beamform, refusal, run, score, simulate, table, vasculum
from writers import save_mat

pytestmark = pytest.mark.xdist_group("volume formats")

STEP = np.array([0.5, 0.55, 0.45]) * WAVELENGTH
UF = {"TwFreq": 7.8125, "FrameRateUF": 500}
RATES = {"input.wavelength_mm": WAVELENGTH * 1e3, "input.frame_rate_hz": 500}


def load(scene, step=STEP, **settings):
    iq = beamform(scene, scene / "volumes.h5", {"grid.step_mm": list(step * 1e3)} | settings)
    with h5py.File(scene / "volumes.h5") as file:
        origin = file["iq"].attrs["origin"]
    axes = [o + s * np.arange(n) for o, s, n in zip(origin, step, iq.shape[:0:-1], strict=True)]
    return SimpleNamespace(iq=iq, origin=origin, step=step, axes=axes, scene=scene)


def run_on(folder, settings):
    (folder / "config.yaml").write_text("input.files: none")
    return run(folder, folder, settings)


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    v = load(simulate(tmp_path_factory.mktemp("volumes")))
    v.result = run_on(tmp_path_factory.mktemp("out"), {"input.files": v.scene / "volumes.h5"})
    return v


def pdata(v, size):
    return {"Size": size, "PDelta": v.step / WAVELENGTH, "Origin": v.origin / WAVELENGTH}


def open_3dulm(version):
    def write(folder, v):
        block = {"IQ": v.iq.transpose(1, 3, 2, 0), "PData": pdata(v, v.iq.shape[:0:-1])}
        return RATES | {"input.files": save_mat(folder / "IQ001.mat", block, version)}

    return write


def verasonics(folder, v):
    iq = v.iq[:, :, ::-1].transpose(2, 3, 1, 0).astype(complex)
    block = {"IQ": iq, "PData": pdata(v, iq.shape[:3]), "UF": UF}
    block["PData"]["Origin"][1] = v.axes[1][-1] / WAVELENGTH
    return {"input.files": save_mat(folder / "a.mat", block, "7")}


def npy(order):
    def write(folder, v):
        np.save(folder / "a.npy", np.array(v.iq.transpose(1, 3, 2, 0), order=order))
        grid = {"voxel_mm": list(v.step * 1e3), "origin_mm": list(v.origin * 1e3)}
        return RATES | {
            "input": {"files": folder / "a.npy", "axes": ["z", "x", "y", "frame"]} | grid
        }

    return write


def ultratrace(folder, v, parts=1):
    z, y, x = np.meshgrid(*v.axes[::-1], indexing="ij")
    with h5py.File(folder / "a.h5", "w") as file:
        for number, frames in zip((2, 10), np.split(v.iq, parts), strict=False):
            meta = file.create_group(f"acquisitions/{number}/meta")
            meta.create_dataset("compound_image", data=frames.swapaxes(1, 2), compression="lzf")
            meta.update({"grid/x": x, "grid/y": y, "grid/z": z})
    return RATES | {"input.files": folder / "a.h5"}


def pyuff(folder, v):
    x, y, z = (axis.ravel() for axis in np.meshgrid(*v.axes, indexing="ij"))
    data = v.iq.T.reshape(-1, 1, 1, len(v.iq))
    uff.BeamformedData(scan=uff.Scan(x=x, y=y, z=z), data=data).write(
        str(folder / "a.uff"), "b_data", ignore_missing_compulsory_fields=True
    )
    return RATES | {"input.files": folder / "a.uff"}


def matlab_uff(folder, v):
    data = v.iq.transpose(0, 2, 3, 1).reshape(len(v.iq), 1, 1, -1)
    with h5py.File(folder / "a.uff", "w") as file:
        group = file.create_group("b_data")
        group.attrs["class"] = np.bytes_("uff.beamformed_data")
        group.update({"data/real": data.real, "data/imag": data.imag, "frame_rate": [[1]]})
        group.update(
            {f"scan/{k}_axis": np.float32([a]) for k, a in zip("xyz", v.axes, strict=True)}
        )
    return RATES | {"input.files": folder / "a.uff"}


FORMATS = {
    "Open-3DULM v5": open_3dulm("6"),
    "Open-3DULM v7": open_3dulm("7"),
    "Open-3DULM v7.3": open_3dulm("7.3"),
    "Verasonics": verasonics,
    "npy, C order": npy("C"),
    "npy, Fortran order": npy("F"),
    "ultratrace": ultratrace,
    "pyuff_ustb": pyuff,
    "MATLAB's UFF": matlab_uff,
}


@pytest.mark.sanitized
@pytest.mark.parametrize("name", FORMATS)
def test_every_format_gives_the_same_tracks(name, original, tmp_path):
    result = run_on(tmp_path, FORMATS[name](tmp_path, original))
    assert agreement(original.result, result, "tracks", wavelengths=0.01) > 0.99


@pytest.mark.sanitized
def test_ultratrace_acquisitions_count_as_numbers(original, tmp_path):
    result = run_on(tmp_path, ultratrace(tmp_path, original, parts=2))
    assert list(table(result, "ensembles")["first_frame"]) == [0, 48]
    assert score(result, original.scene)["recall"] > 0.7


def test_a_pala_block_is_a_plane(tmp_path):
    region = [[-0.002, 0.002], [0, 0], [0.004, 0.007]]
    line = {"probe": "linear", "elements": 48, "pitch": 2e-4, "angles_deg": [[-4, 0], [4, 0]]}
    v = load(simulate(tmp_path / "scene", region=region, **line))
    iq = v.iq[:, :, 0].transpose(1, 2, 0)
    block = {"IQ": iq, "PData": pdata(v, [*iq.shape[:2], 1]), "UF": UF}
    block["PData"]["PDelta"][1] = 0
    result = run_on(tmp_path, {"input.files": save_mat(tmp_path / "a.mat", block, "7")})
    assert score(result, v.scene)["jaccard"] > 0.9


@pytest.mark.parametrize("form", ["as made", "no carrier", "conjugate", "magnitudes"])
def test_coarse_voxels_in_any_phase_convention(form, original, tmp_path):
    v = load(simulate(tmp_path / "scene"), np.array([0.76, 0.76, 0.5]) * WAVELENGTH)
    if form == "no carrier":
        v.iq *= np.exp(-4j * np.pi * v.axes[2] / WAVELENGTH)[:, None, None]
    settings = {}
    if form == "magnitudes":
        frames = v.iq.reshape(len(v.iq), -1).astype(complex)
        tissue = np.linalg.eigh(frames @ frames.conj().T)[1][:, -3:]
        v.iq = abs(frames - tissue @ (tissue.conj().T @ frames)).reshape(v.iq.shape)
        settings["clutter.rank"] = 0
    v.iq = v.iq.conj() if form == "conjugate" else v.iq
    result = run_on(tmp_path, open_3dulm("6")(tmp_path, v) | settings)
    figures, fine = score(result, v.scene), score(original.result, v.scene)
    phases = 2j * np.pi * (table(result, "localizations")["position"] - v.origin) / v.step
    print(figures, fine, abs(np.exp(phases).mean(0)))
    assert figures["jaccard"] > fine["jaccard"] - (0.2 if form == "magnitudes" else 0.03)
    assert abs(np.exp(phases).mean(0)).max() < 0.15


def test_what_the_file_does_not_say_is_asked_for_by_name(original, tmp_path):
    path = open_3dulm("7")(tmp_path, original)["input.files"]
    (tmp_path / "config.yaml").write_text(text := vasculum("info", path, "--config").stdout)
    assert text.count("# not in the file") == 2
    message = refusal("run", tmp_path / "config.yaml", "--dry-run")
    assert "input.wavelength_mm is needed" in message
    assert "input.frame_rate_hz is needed" in message

    cube = {"IQ": np.ones((8, 8, 8, 20), complex), "PData": pdata(original, [8, 8, 8]), "UF": UF}
    assert "needs input.axes" in vasculum("info", save_mat(tmp_path / "cube.mat", cube, "7")).stdout


@pytest.mark.sanitized
def test_absurd_sizes_are_refused_before_any_allocation(tmp_path):
    with (tmp_path / "a.npy").open("wb") as file:
        header = {"descr": "<c8", "fortran_order": False, "shape": (2**40, 2**40, 2**20, 9)}
        np.lib.format.write_array_header_1_0(file, header)
    assert "cut short" in refusal("info", tmp_path / "a.npy")
    with h5py.File(tmp_path / "a.h5", "w") as file:
        iq = file.create_dataset("iq", (9, 2**20, 2**20, 9), np.complex64, chunks=(1, 8, 8, 8))
        iq.attrs.update(origin=[0, 0, 0], step=[1e-4] * 3)
    assert "past the limit" in refusal("info", tmp_path / "a.h5")


@pytest.mark.sanitized
def test_a_damaged_struct_is_never_a_crash(tmp_path):
    block = {"PData": {"Size": [8, 9, 7], "PDelta": [1, 1, 1]}, "IQ": np.ones((7, 8, 9, 2), "c8")}
    whole = save_mat(tmp_path / "a.mat", block, "6").read_bytes()
    rows, names = whole.index(b"PData") - 16, whole.index(b"Size") - 4
    for place in (rows, names):
        (tmp_path / "a.mat").write_bytes(whole[:place] + b"\1\1\1\0" + whole[place + 4 :])
        assert "needs input.axes" in vasculum("info", tmp_path / "a.mat").stdout


def test_a_bare_array_gets_one_message_and_no_more(tmp_path):
    np.save(tmp_path / "a.npy", np.ones((8, 8, 8, 20), "c8"))
    (tmp_path / "config.yaml").write_text("input.files: a.npy")
    said = vasculum("run", tmp_path / "config.yaml", "--dry-run", status=2).stderr
    assert len(said.splitlines()) == 1
