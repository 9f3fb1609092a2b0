"""The job scripts under a real Slurm of one node, and a run across several hosts."""

import os
import shutil
import subprocess
import sys

import pytest
from program import PROGRAM, ROOT, same_result, slow

UNTIL_IDLE = 'while [ -n "$(squeue --noheader)" ]; do sleep 0.3; done'


@pytest.fixture
def shell(long_study, tmp_path):
    """Runs a script in a folder that has the study's configuration."""
    if not shutil.which("slurmd") or subprocess.run(["unshare", "--net", "true"]).returncode:
        pytest.skip("needs Slurm's packages, and root for a network namespace")
    env = {"VASCULUM": str(PROGRAM), "VASCULUM_JOBS": str(ROOT / "jobs"), "PYTHON": sys.executable}
    env["CONFIG"] = str(long_study / "config.yaml")

    def run(*command):
        options = {"cwd": tmp_path, "env": os.environ | env, "stdin": subprocess.DEVNULL}
        subprocess.run(["timeout", "400", *command], check=True, **options)
        return "".join(path.read_text() for path in sorted(tmp_path.glob("slurm-*.out")))

    return run


def under_slurm(shell, script):
    return shell(ROOT / "tools/local-slurm", "bash", "-ec", f"{script}\n{UNTIL_IDLE}")


def test_a_signalled_job_requeues_itself_and_finishes(shell, long_study, tmp_path):
    log = under_slurm(
        shell,
        """job=$(sbatch --parsable --ntasks=2 "$VASCULUM_JOBS/run.slurm" "$CONFIG" -o out)
        until [ -n "$(find out -name 'points-*.h5' 2>/dev/null)" ]; do
            [ -n "$(squeue --noheader)" ] || { cat slurm-*.out; exit 1; }
            sleep 0.02
        done
        scancel --signal=USR1 $job.0""",
    )
    assert "stopped by a signal" in log
    assert "reused the saved points" in log
    assert same_result(tmp_path / "out", long_study)


def test_an_array_and_its_merge(shell, long_study, tmp_path):
    log = under_slurm(shell, '"$VASCULUM_JOBS/array.sh" 3 --ntasks=1 -- "$CONFIG" -o out')
    assert "reused the saved points of 6 of 6" in log
    assert same_result(tmp_path / "out", long_study)


@slow
def test_a_job_outlasts_its_time_limit(shell, long_study, tmp_path):
    for number in range(60):
        (tmp_path / f"{number}.uff").symlink_to(long_study / "channels.uff")
    job = '"$VASCULUM_JOBS/run.slurm" "$CONFIG" -o out --set "input.files=\'*.uff\'"'
    log = under_slurm(shell, f"sbatch --ntasks=2 --time=2 --signal=USR1@90 {job}")
    assert "stopped by a signal" in log
    assert (tmp_path / "out/result.h5").exists()


@slow
@pytest.mark.parametrize("kind", ["strong", "weak"])
def test_a_scaling_study(kind, shell, tmp_path):
    under_slurm(shell, f'sbatch --ntasks=4 "$VASCULUM_JOBS/scaling.slurm" {kind} "$CONFIG" -o out')
    assert "\n| 4 | " in (tmp_path / "out/scaling.md").read_text().split("Projection")[0]


def test_the_pbs_script_in_the_environment_that_pbs_gives(shell, long_study, tmp_path):
    (tmp_path / "nodes").write_text("localhost\n" * 2)
    variables = ["PBS_O_WORKDIR=.", "PBS_NODEFILE=nodes", "OUT=out", "OMPI_MCA_plm=isolated"]
    variables += ["OMPI_ALLOW_RUN_AS_ROOT=1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1"]
    variables += ["OMPI_MCA_hwloc_base_binding_policy=none", "OMPI_MCA_mpi_yield_when_idle=1"]
    shell("env", *variables, f"TMPDIR={tmp_path}", ROOT / "jobs/run.pbs")
    assert same_result(tmp_path / "out", long_study)


def test_a_run_across_hosts_over_tcp(shell, long_study, tmp_path):
    job = [PROGRAM, "run", long_study / "config.yaml", "-o", "out", "--set", "parallel.team_size=2"]
    shell("env", f"TMPDIR={tmp_path}", ROOT / "tools/local-hosts", "4", *job)
    assert same_result(tmp_path / "out", long_study)
