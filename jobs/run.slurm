#!/bin/bash
# The main job on a Slurm cluster. Submit it from the repository, or set VASCULUM to the program:
#
#     sbatch --ntasks=64 jobs/run.slurm CONFIG OUTPUT_FOLDER [--set KEY=VALUE]...
#
# If time runs out, submit it again: finished ensembles are not redone.
#SBATCH --job-name=vasculum
#SBATCH --ntasks=16
#SBATCH --cpus-per-task=1
#SBATCH --time=02:00:00
set -euo pipefail

if (($# < 2)); then
    echo "usage: sbatch jobs/run.slurm CONFIG OUTPUT_FOLDER [--set KEY=VALUE]..." >&2
    exit 2
fi

# $0 is Slurm's copy of this script, so it does not lead to the build.
vasculum=${VASCULUM:-$SLURM_SUBMIT_DIR/build/vasculum}

# Open MPI starts only through PMIx, and srun does not inherit --cpus-per-task.
exec srun --mpi="${SLURM_MPI_TYPE:-pmix}" --cpus-per-task="${SLURM_CPUS_PER_TASK:-1}" \
    "$vasculum" run "$1" -o "$2" "${@:3}"
