"""Label images as nibabel writes them."""

import json

import h5py
import nibabel
import numpy as np
import pytest
from phantoms import phantom
from program import refusal, vasculum
from scipy.spatial.transform import Rotation


@pytest.fixture(scope="module")
def empty(tmp_path_factory):
    """A result of 2 mm cubed, in which only the regions' volumes can be measured."""
    return phantom(tmp_path_factory.mktemp("empty"), [], frames=10, step=1e-4)


@pytest.mark.parametrize(
    ("kind", "dtype", "form", "unit", "name"),
    [
        (nibabel.Nifti1Image, ">i4", "qform", "micron", "a.nii"),
        (nibabel.Nifti1Image, "scaled", "sform", "mm", "a.nii.gz"),
        (nibabel.Nifti2Image, ">f8", "sform", "meter", "a.nii.gz"),
        (nibabel.Nifti2Image, "<u8", "qform", "unknown", "a.nii"),
    ],
)
def test_regions_lie_where_nibabel_puts_them(kind, dtype, form, unit, name, empty, tmp_path):
    scaled = dtype == "scaled"
    labels = np.random.default_rng(1).integers(0, 5, (9, 7, 8)) * (3 if scaled else 150000001)
    to_mm = np.eye(4)
    to_mm[:3, :3] = Rotation.from_rotvec([0.3, -0.5, 0.8]).as_matrix() * [0.31, 0.27, -0.23]
    to_mm[:3, 3] = 1 - to_mm[:3, :3] @ [4, 3, 4]
    stored = np.dtype("i2" if scaled else dtype)
    header = kind.header_class(endianness=">" if dtype[0] == ">" else "<")
    header.set_data_dtype(stored)
    header.set_xyzt_units(unit)
    in_unit = np.diag([{"micron": 1e3, "meter": 1e-3}.get(unit, 1)] * 3 + [1]) @ to_mm
    getattr(header, f"set_{form}")(in_unit, 1)
    nibabel.save(kind(labels.astype(float if scaled else stored), None, header), tmp_path / name)

    vasculum("analyze", empty, "-o", tmp_path, settings={"regions.labels": tmp_path / name})
    regions = json.loads((tmp_path / "analysis.json").read_text())["regions"]
    with h5py.File(empty) as file:
        maps = file["maps"]
        index = np.indices(maps["density"].shape[::-1]).reshape(3, -1).T
        centres_mm = 1e3 * (maps.attrs["origin"] + index * maps.attrs["step"])
    at = np.round(nibabel.affines.apply_affine(np.linalg.inv(to_mm), centres_mm)).astype(int)
    met = labels[tuple(at[np.all((at >= 0) & (at < labels.shape), axis=1)].T)]
    wanted = {label: np.sum(met == label) * 1e-3 for label in np.unique(met[met > 0])}
    assert {r["label"]: r["volume_mm3"] for r in regions} == pytest.approx(wanted, abs=2e-3)


def test_an_image_that_holds_no_labels_is_refused(empty, tmp_path):
    def message(values, keep=None):
        path = tmp_path / "a.nii.gz"
        nibabel.save(nibabel.Nifti1Image(values, np.eye(4)), path)
        path.write_bytes(path.read_bytes()[:keep])
        return refusal("analyze", empty, "-o", tmp_path, settings={"regions.labels": path})

    assert "whole numbers" in message(np.full((4, 4, 4), 0.5))
    assert "2 volumes" in message(np.ones((4, 4, 4, 2)))
    assert "cut short" in message(np.arange(8000.0).reshape(20, 20, 20), keep=-200)
