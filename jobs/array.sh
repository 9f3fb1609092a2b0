#!/bin/bash
# Submits a study as many small jobs, which start sooner than one large one: a calibration, an array
# whose tasks share the ensembles, and a merge that tracks and writes the result.
# usage: jobs/array.sh TASKS [SBATCH_OPTION]... -- CONFIG -o DIR [--set KEY=VALUE]...
set -euo pipefail

jobs=$(dirname "$(realpath "$0")")
export VASCULUM_JOBS=$jobs
# shellcheck source=jobs/site.sh
. "$jobs/site.sh"

tasks=${1:-}
options=(--parsable --kill-on-invalid-dep=yes)
while shift && (($#)) && [[ $1 != -- ]]; do
    options+=("$1")
done
if [[ ! $tasks =~ ^[1-9][0-9]*$ ]] || (($# < 2)); then
    sed -n '4s/^# //p' "$0" >&2
    exit 2
fi
shift

first=$(sbatch "${options[@]}" "$jobs/run.slurm" "$@" \
    --set 'select.ensembles=[0, 0]' --set 'parallel.task=[0, 1]')
array=$(sbatch "${options[@]}" --dependency="afterok:${first%;*}" --array="0-$((tasks - 1))" \
    "$jobs/run.slurm" "$@")
# Whatever a failed task has left undone, the merge does.
merge=$(sbatch "${options[@]}" --dependency="afterok:${first%;*},afterany:${array%;*}" \
    "$jobs/run.slurm" "$@")
echo "calibration $first, array $array, merge $merge"
