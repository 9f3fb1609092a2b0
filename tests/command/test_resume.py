"""Long studies: stopping, resuming, choosing ensembles, and staying within memory and disk."""

import os
import random
import re
import shutil
import signal
import subprocess
import sys
import time

import h5py
import numpy as np
import pytest
from program import PROGRAM, ROOT, command_line, refusal, run, same_result, table, vasculum

KILLS = int(os.environ.get("KILLS", 4))


def start(study, out, ranks=1, settings=None):
    command = command_line("run", study / "config.yaml", "-o", out, settings=settings, ranks=ranks)
    streams = {"stdin": subprocess.DEVNULL, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen(command, start_new_session=True, **streams)


def said(study, out, settings=None, **options):
    return vasculum("run", study / "config.yaml", "-o", out, settings=settings, **options).stderr


def reused(kind, text):
    found = re.search(f"reused the saved {kind} of (\\d+)", text)
    return int(found[1]) if found else 0


def saved(out):
    return len(list(out.glob("work/points-*.h5")))


def test_killed_at_any_moment_it_resumes_to_the_same_result(long_study, tmp_path):
    dice = random.Random(1)
    for _ in range(KILLS):
        with start(long_study, tmp_path, ranks=dice.choice([1, 2, 3])) as process:
            time.sleep(dice.uniform(0.2, 1.6))
            subprocess.run(["pkill", "-KILL", "--session", str(process.pid)], check=False)
        if (tmp_path / "result.h5").exists():
            assert same_result(tmp_path, long_study)
            shutil.rmtree(tmp_path)
    run(long_study, tmp_path, ranks=2)
    assert same_result(tmp_path, long_study)


@pytest.mark.parametrize(("sent", "ranks"), [(signal.SIGTERM, 1), (signal.SIGUSR1, 2)])
def test_a_signal_stops_it_with_status_75_and_its_work_saved(sent, ranks, long_study, tmp_path):
    with start(long_study, tmp_path, ranks) as process:
        while not saved(tmp_path) and process.poll() is None:
            time.sleep(0.005)
        process.send_signal(sent)
        assert "stopped by a signal" in process.communicate()[1]
    assert process.returncode == 75
    assert not list(tmp_path.rglob("*.partial"))
    finished = saved(tmp_path)
    assert reused("points", said(long_study, tmp_path)) == finished
    assert same_result(tmp_path, long_study)


@pytest.mark.sanitized
def test_a_later_setting_redoes_only_its_own_stage(long_study, tmp_path):
    shutil.copytree(long_study / "work", tmp_path / "work")
    for settings, tracks in [({"map.step_um": 30}, 6), ({"track.min_points": 20}, 0), ({}, 6)]:
        text = said(long_study, tmp_path, settings)
        assert (reused("points", text), reused("tracks", text)) == (6, tracks)
    assert same_result(tmp_path, long_study)
    for path in sorted(tmp_path.glob("work/tracks-*.h5"))[::2]:
        path.write_bytes(path.read_bytes()[:1000])
    run(long_study, tmp_path, ranks=2)
    assert same_result(tmp_path, long_study)


def test_added_files_extend_a_study(scene, tmp_path):
    for count in (1, 2):
        (tmp_path / f"{count}.uff").symlink_to(scene / "channels.uff")
        text = said(scene, tmp_path, {"input.files": tmp_path / "*.uff"})
        assert reused("points", text) == reused("tracks", text) == count - 1
    frames = table(tmp_path / "result.h5", "tracks")["frame"]
    assert np.array_equal(frames[frames < 96] + 96, frames[frames >= 96])


def test_two_runs_in_one_folder_leave_each_others_work_whole(long_study, tmp_path):
    other = {"localize.min_snr_db": 16}
    for process in [start(long_study, tmp_path, 1, settings) for settings in ({}, other, {})]:
        complaints = process.communicate()[1]
        assert process.returncode == 0, complaints
    assert reused("points", said(long_study, tmp_path, other)) == 6
    assert reused("points", said(long_study, tmp_path)) == 6
    assert same_result(tmp_path, long_study)


@pytest.mark.sanitized
def test_chosen_ensembles_give_the_points_that_they_have_in_the_whole(long_study, tmp_path):
    result = run(long_study, tmp_path, {"select": {"ensembles": [3, 99], "every": 2}})
    some, every = (table(path, "localizations") for path in (result, long_study / "result.h5"))
    used = table(result, "frames")["used"] == 1
    assert np.array_equal(used, np.repeat([0, 0, 0, 1, 0, 1], 64))
    assert np.array_equal(some["position"], every["position"][used[every["frame"]]])
    assert table(result, "images")["power_doppler"].all()


def test_array_tasks_share_the_ensembles(long_study, tmp_path):
    for index in (2, 0, 1):
        said(long_study, tmp_path, {"parallel.task": [index, 3]}, ranks=1 + index % 2)
    assert not (tmp_path / "result.h5").exists()
    assert reused("points", said(long_study, tmp_path)) == 6
    assert same_result(tmp_path, long_study)


@pytest.mark.parametrize(
    ("command", "settings"),
    [
        ("run", {"select.ensembles": [6, 9]}),
        ("run", {"parallel.task": [3, 3]}),
        ("beamform", {"select.every": 2}),
    ],
    ids=str,
)
def test_a_choice_that_cannot_be_met_is_refused(command, settings, long_study, tmp_path):
    arguments = (command, long_study / "config.yaml", "-o", tmp_path / "out")
    assert next(iter(settings)) in refusal(*arguments, settings=settings)


def test_the_used_settings_repeat_a_run_and_serve_another_animal(long_study, scene, tmp_path):
    used = long_study / "used-settings.yaml"
    assert "beamform.method: auto" not in used.read_text()
    shutil.copytree(long_study / "work", tmp_path / "work")
    assert reused("points", vasculum("run", used, "-o", tmp_path).stderr) == 6
    vasculum("run", used, "-o", tmp_path, settings={"input.files": scene / "channels.uff"})
    assert len(table(tmp_path / "result.h5", "frames")["time"]) == 96


@pytest.fixture
def small_disk(tmp_path):
    def mount(*options):
        return subprocess.run(["mount", *options, tmp_path], capture_output=True).returncode == 0

    if not mount("-t", "tmpfs", "none"):
        pytest.skip("mounting a small disk needs root")
    yield lambda size: mount("-o", f"remount,size={size}")
    subprocess.run(["umount", tmp_path], check=True)


def test_a_full_disk_is_an_error_that_leaves_the_earlier_result(long_study, small_disk, tmp_path):
    shutil.copytree(long_study / "work", tmp_path / "work")
    run(long_study, tmp_path)
    used, size = shutil.disk_usage(tmp_path).used, (tmp_path / "result.h5").stat().st_size
    for room, settings in [(0, {}), (0.2, {}), (0.7, {}), (0, {"clutter.rank": 4})]:
        assert small_disk(used + int(room * size))
        text = said(long_study, tmp_path, settings, status=1, ranks=2)
        assert len(re.findall("vasculum: .*No space left", text)) == 1
        assert same_result(tmp_path, long_study)
        assert not list(tmp_path.rglob("*.partial"))


def test_an_ensemble_too_large_for_memory_gives_the_same_result(scene, tmp_path):
    settings = {"grid": {"x_mm": [-5, 5], "y_mm": [-5, 5], "step_mm": 0.07}}
    run(scene, tmp_path / "memory", settings)
    text = said(scene, tmp_path / "disk", settings | {"parallel.memory_gb": 0.75})
    assert "scratch: " in text
    assert same_result(tmp_path / "disk", tmp_path / "memory")


@pytest.mark.parametrize(
    ("env", "limit"),
    [
        ({"SLURM_MEM_PER_CPU": "10", "SLURM_CPUS_PER_TASK": "3"}, "0.0283"),
        ({"SLURM_MEM_PER_NODE": "40"}, "0.0189"),
    ],
)
def test_slurms_memory_limits_count(env, limit, scene):
    assert f"limit of {limit}" in refusal(
        "run", scene / "config.yaml", "--dry-run", env=env, ranks=2
    )


@pytest.mark.sanitized
def test_a_dry_run_tells_the_plan_and_writes_nothing(long_study, tmp_path):
    text = vasculum("run", long_study / "config.yaml", "--dry-run", "-o", tmp_path / "out").stderr
    for line in ("input: .* 6 ensembles", "plan: .* GB a rank", "disk: ", "time: about \\d"):
        assert re.search(line, text)
    assert re.search(r"submit: sbatch --ntasks=1 --mem-per-cpu=\d+M --time=\d+ jobs/run", text)
    assert not list(tmp_path.iterdir())


def test_time_and_traffic_are_recorded_by_rank(long_study, tmp_path):
    with h5py.File(run(long_study, tmp_path, {"parallel.team_size": 2}, ranks=2)) as file:
        seconds = {stage: rows[:] for stage, rows in file["performance/seconds"].items()}
        sent = file["performance/bytes_sent"][:]
        volume_bytes = 8 * file["images/b_mode"].size * 384
    totals = sum(seconds.values()).sum(axis=1)
    assert totals[0] == pytest.approx(totals[1], rel=0.1)
    assert (seconds["exchange"][:, 1] > 0).all() and (seconds["read"][:, 3] > 0).all()
    assert sent.sum() > volume_bytes / 2


def test_a_scaling_study_gives_a_table_a_plot_and_a_projection(long_study, tmp_path):
    command = [sys.executable, ROOT / "tools/scaling", "weak"]
    command += [long_study / "config.yaml", "-o", tmp_path, "--ranks", "1", "2"]
    subprocess.run(command, check=True, env=os.environ | {"VASCULUM": str(PROGRAM)})
    page = (tmp_path / "scaling.md").read_text()
    assert re.search(r"\| 2 \| \d \| 2 \|.*Projection, not measured.*\| 1024 \|", page, re.S)
    assert (tmp_path / "scaling.png").stat().st_size > 10000
