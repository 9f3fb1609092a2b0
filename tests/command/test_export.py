"""Each export, read back by its format's own library."""

import shutil

import h5py
import nibabel
import numpy as np
import pytest
import scipy.io
from program import WAVELENGTH, refusal, run, simulate, table, vasculum
from vtkmodules.util.numpy_support import vtk_to_numpy
from vtkmodules.vtkIOXML import vtkXMLImageDataReader, vtkXMLPolyDataReader

pytestmark = pytest.mark.sanitized
GROUPS = {"maps": ["density", "speed", "velocity"], "images": ["power_doppler", "b_mode"]}


def export(result, form, folder, settings=None):
    vasculum("export", result, "--format", form, "-o", folder, settings=settings)
    return folder


def grids(result):
    with h5py.File(result) as file:
        for group, names in GROUPS.items():
            for name in names:
                yield (
                    name,
                    file[group][name][:],
                    *(file[group].attrs[k] for k in ("origin", "step")),
                )


def read_vtk(reader, path):
    reader.SetFileName(str(path))
    reader.Update()
    return reader.GetOutput()


def test_nifti(result, tmp_path):
    export(result, "nifti", tmp_path)
    for name, values, origin, step in grids(result):
        image = nibabel.load(tmp_path / f"{name}.nii.gz")
        if name == "velocity":
            assert image.shape[3:] == (1, 3)
            assert image.header["intent_code"] == 1007
        assert np.array_equal(np.asarray(image.dataobj).squeeze(), values.swapaxes(0, 2))
        assert image.header.get_xyzt_units()[0] == "mm"
        for affine, code in (image.get_qform(coded=True), image.get_sform(coded=True)):
            assert code > 0
            place = affine @ [100, 50, 7, 1]
            assert place[:3] == pytest.approx((origin + step * [100, 50, 7]) * 1e3, abs=1e-4)


def test_vtk(result, tmp_path):
    export(result, "vtk", tmp_path)
    for name, values, origin, step in grids(result):
        image = read_vtk(vtkXMLImageDataReader(), tmp_path / f"{name}.vti")
        assert image.GetDimensions() == values.shape[2::-1]
        assert [*image.GetOrigin(), *image.GetSpacing()] == [*origin, *step]
        assert np.array_equal(
            vtk_to_numpy(image.GetPointData().GetArray(name)).ravel(), values.ravel()
        )
    tracks, lines = (
        table(result, "tracks"),
        read_vtk(vtkXMLPolyDataReader(), tmp_path / "tracks.vtp"),
    )
    assert vtk_to_numpy(lines.GetPoints().GetData()) == pytest.approx(tracks["position"])
    assert vtk_to_numpy(lines.GetPointData().GetVectors()) == pytest.approx(tracks["velocity"])
    ends = vtk_to_numpy(lines.GetLines().GetOffsetsArray())
    assert np.array_equal(np.diff(ends), np.bincount(tracks["track"]))


def test_tck(result, tmp_path):
    lines = nibabel.streamlines.load(export(result, "tck", tmp_path) / "tracks.tck").streamlines
    tracks = table(result, "tracks")
    assert [len(line) for line in lines] == list(np.bincount(tracks["track"]))
    assert lines.get_data() == pytest.approx(tracks["position"] * 1e3)


def test_mat(result, tmp_path):
    cells = scipy.io.loadmat(export(result, "mat", tmp_path) / "tracks.mat")["Track_tot"]
    tracks, rows = table(result, "tracks"), np.vstack(cells[:, 0])
    assert cells.shape == (tracks["track"][-1] + 1, 1)
    assert rows[:, [1, 2, 0]] * WAVELENGTH == pytest.approx(tracks["position"])
    assert rows[:, [4, 5, 3]] * WAVELENGTH == pytest.approx(tracks["velocity"])
    assert cells[-1, 0][:3, 6] == pytest.approx([0, 0.002, 0.004])


def test_csv(result, tmp_path):
    export(result, "csv", tmp_path)
    for name in ("tracks", "localizations"):
        rows = np.genfromtxt(tmp_path / f"{name}.csv", delimiter=",", names=True)
        assert np.c_[rows["x_m"], rows["y_m"], rows["z_m"]] == pytest.approx(
            table(result, name)["position"]
        )


def test_a_region_at_a_coarser_step(result, tmp_path):
    settings = {"region": {"x_mm": [-0.5, 0.9], "z_mm": [3.7, 5]}, "map.step_um": 60}
    export(result, "nifti", tmp_path, settings)
    (_, density, origin, step), (_, speed, *_) = list(grids(result))[:2]
    z, y, x = np.indices(density.shape) * step[0] + origin[::-1, None, None, None]
    kept = density * ((x >= -5e-4) & (x <= 9e-4) & (z >= 3.7e-3) & (z <= 5e-3))
    image = nibabel.load(tmp_path / "density.nii.gz")
    coarse = image.get_fdata()
    assert image.header.get_zooms() == pytest.approx(3e3 * step)
    assert coarse.sum() == kept.sum() > 0
    flux = (coarse * nibabel.load(tmp_path / "speed.nii.gz").get_fdata()).sum()
    assert flux == pytest.approx((kept * speed).sum(), rel=1e-4)
    centre = image.affine @ [
        *((np.indices(coarse.shape) * coarse).sum((1, 2, 3)) / coarse.sum()),
        1,
    ]
    assert centre[:3] == pytest.approx(
        [1e3 * (kept * a).sum() / kept.sum() for a in (x, y, z)], abs=0.005
    )

    lines = nibabel.streamlines.load(
        export(result, "tck", tmp_path, settings) / "tracks.tck"
    ).streamlines
    x, _, z = table(result, "tracks")["position"].T
    assert len(lines.get_data()) == ((x >= -5e-4) & (x <= 9e-4) & (z >= 3.7e-3) & (z <= 5e-3)).sum()
    assert max(abs(np.diff(line, axis=0)).max(initial=0) for line in lines) < 0.1


def test_power_doppler_shows_the_vessels_and_b_mode_the_tissue(result):
    (_, power, origin, step), (_, b_mode, *_) = list(grids(result))[3:]
    voxels = tuple(
        np.round((table(result, "tracks")["position"] - origin) / step).astype(int).T[::-1]
    )
    assert np.median(power[voxels]) > 5 * np.median(power)
    assert np.median(b_mode) ** 2 > 1000 * np.median(power)


@pytest.mark.parametrize("form", ["nifti", "vtk", "tck", "mat", "csv"])
def test_an_empty_result_exports(form, tmp_path):
    result = run(simulate(tmp_path, bubbles=0, frames=24), tmp_path)
    assert all(path.stat().st_size for path in export(result, form, tmp_path / "out").iterdir())


def test_refusals(result, scene, tmp_path):
    def reason(path, form="nifti", settings=None):
        return refusal("export", path, "--format", form, "-o", tmp_path / "out", settings=settings)

    assert "choose among" in reason(result, "dicom")
    assert "not a result" in reason(scene / "truth.h5")
    assert "region.z_mm holds no voxel" in reason(result, settings={"region.z_mm": [50, 60]})
    assert "finer" in reason(result, settings={"map.step_um": 5})
    with h5py.File(shutil.copy(result, tmp_path), "r+") as file:
        file.attrs["format_version"] = 99
    assert "newer" in reason(tmp_path)
    assert not list((tmp_path / "out").iterdir())
