#!/bin/bash
# The main job. Just before its time is up it stops, and puts itself back in the queue.
#
#     sbatch --ntasks=64 --mem-per-cpu=4G jobs/run.slurm CONFIG -o DIR [--set KEY=VALUE]...
#
#SBATCH --job-name=vasculum
#SBATCH --ntasks=16
#SBATCH --cpus-per-task=1
#SBATCH --time=02:00:00
#SBATCH --signal=USR1@30
#SBATCH --requeue
#SBATCH --open-mode=append
set -euo pipefail

jobs=${VASCULUM_JOBS:-$SLURM_SUBMIT_DIR/jobs} # $0 is Slurm's copy of this script
# shellcheck source=jobs/site.sh
. "$jobs/site.sh"

job=$SLURM_JOB_ID
if [[ -v SLURM_ARRAY_TASK_ID ]]; then
    job=${SLURM_ARRAY_JOB_ID}_$SLURM_ARRAY_TASK_ID # the plain number may mean the whole array
    # shellcheck disable=SC2153  # Slurm sets these
    index=$(((SLURM_ARRAY_TASK_ID - SLURM_ARRAY_TASK_MIN) / SLURM_ARRAY_TASK_STEP))
    set -- "$@" --set "parallel.task=[$index, $SLURM_ARRAY_TASK_COUNT]"
fi

status=0
srun "${srun_options[@]}" "$VASCULUM" run "${site_settings[@]}" "$@" || status=$?
if ((status == 75 && ${SLURM_RESTART_COUNT:-0} < most_requeues)); then
    scontrol requeue "$job"
fi
exit $status
