#!/bin/bash
# The main job on GPU nodes, with a build made with -DVASCULUM_CUDA=ON.
#
#     sbatch --nodes=2 --gpus-per-node=4 jobs/gpu.slurm CONFIG -o DIR [--set KEY=VALUE]...
#
# Bubbles are fitted on the CPU, so several ranks share each GPU.
#SBATCH --job-name=vasculum
#SBATCH --nodes=1
#SBATCH --gpus-per-node=1
#SBATCH --ntasks-per-gpu=4
#SBATCH --cpus-per-task=1
#SBATCH --time=01:00:00
#SBATCH --signal=USR1@30
#SBATCH --requeue
#SBATCH --open-mode=append
exec "${VASCULUM_JOBS:-$SLURM_SUBMIT_DIR/jobs}/run.slurm" "$@" --set device=cuda
