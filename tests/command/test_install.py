"""The installed program, library and package work away from the checkout."""

import os
import shlex
import subprocess

import pytest
from program import PROGRAM, ROOT

EXAMPLE = ROOT / "docs/examples/track_from_memory.c"


def shell(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, check=False, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("install")
    shell("cmake", "--install", PROGRAM.parent, "--prefix", folder / "first")
    return (folder / "first").rename(folder / "moved")


def test_the_example_builds_with_pkg_config(prefix, tmp_path):
    folder = next(prefix.rglob("pkgconfig"))
    flags = shell("pkg-config", "--cflags", "--libs", folder / "vasculum.pc")
    shell("cc", EXAMPLE, "-o", tmp_path / "example", *shlex.split(flags), "-lm")
    found = shell(tmp_path / "example", env=os.environ | {"LD_LIBRARY_PATH": str(folder.parent)})
    assert found == "1 track, at 20 mm/s\n"


def test_the_example_builds_with_cmake(prefix, tmp_path):
    (tmp_path / "CMakeLists.txt").write_text(
        f"""cmake_minimum_required(VERSION 3.18)
        project(example C)
        find_package(vasculum 0.1 REQUIRED)
        add_executable(example "{EXAMPLE}")
        target_link_libraries(example vasculum::vasculum m)"""
    )
    shell("cmake", "-S", tmp_path, "-B", tmp_path, f"-DCMAKE_PREFIX_PATH={prefix}")
    shell("cmake", "--build", tmp_path)
    assert "1 track" in shell(tmp_path / "example")


@pytest.mark.parametrize(
    ("line", "completed"),
    [("ex", "export"), ("run --set clutter.ra", "clutter.rank="), ("run --dr", "--dry-run")],
)
def test_completion(line, completed, prefix):
    words = [str(prefix / "bin/vasculum"), *line.split()]
    script = f"""source "$0"; COMP_WORDS=("$@"); COMP_CWORD={len(words) - 1}
        _vasculum "$1" "${{@: -1}}" "${{@: -2:1}}"; echo "${{COMPREPLY[@]}}" """
    source = prefix / "share/bash-completion/completions/vasculum"
    assert shell("bash", "-c", script, source, *words).split() == [completed]


def test_the_debian_package_runs_the_main_job(scene, tmp_path):
    shell("cpack", "--config", PROGRAM.parent / "CPackConfig.cmake", "-B", tmp_path)
    package = next(tmp_path.glob("*.deb"))
    needs = shell("dpkg-deb", "--field", package, "Depends")
    assert all(name in needs for name in ("libhdf5-openmpi", "libmatio", "libfftw3", "openmpi-bin"))
    shell("dpkg-deb", "--extract", package, tmp_path / "root")
    shell(
        tmp_path / "root/usr/bin/vasculum", "run", scene / "config.yaml", "-o", "out", cwd=tmp_path
    )
    assert (tmp_path / "out/result.h5").exists()
    assert (tmp_path / "root/usr/share/man/man1/vasculum.1").exists()
