#!/bin/bash
# A strong or weak scaling study, on 1, 2, 4... of the job's ranks. The arguments are tools/scaling's.
#
#     sbatch --ntasks=64 jobs/scaling.slurm strong CONFIG -o DIR
#     sbatch --ntasks=64 jobs/scaling.slurm weak CONFIG -o DIR --per-rank 2
#
#SBATCH --job-name=vasculum-scaling
#SBATCH --ntasks=16
#SBATCH --cpus-per-task=1
#SBATCH --time=08:00:00
set -euo pipefail

jobs=${VASCULUM_JOBS:-$SLURM_SUBMIT_DIR/jobs}
# shellcheck source=jobs/site.sh
. "$jobs/site.sh"

export VASCULUM
exec "$PYTHON" "$jobs/../tools/scaling" --launcher "srun ${srun_options[*]} --ntasks" \
    --most-ranks "$SLURM_NTASKS" "${site_settings[@]}" "$@"
