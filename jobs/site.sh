# shellcheck shell=bash
# shellcheck disable=SC2034,SC2154  # the job scripts use these, and set jobs
# What differs from one cluster to another. Every job script reads this file, and needs no edit.
# They look for it in jobs/ below the folder of submission, or else in $VASCULUM_JOBS.

# module load openmpi hdf5 fftw

# The program, and a Python with h5py and matplotlib for scaling studies.
VASCULUM=${VASCULUM:-$jobs/../build/vasculum}
PYTHON=${PYTHON:-python3}

# sbatch takes these from the environment: jobs/array.sh sets them, or put them in your profile.
# export SBATCH_ACCOUNT=my-project SBATCH_PARTITION=compute

# Keys for every run, such as a scratch folder on each node's own disk.
site_settings=()
# site_settings=(--set "parallel.scratch=$TMPDIR")

# How often a job may put itself back in the queue.
most_requeues=20

# Open MPI starts only through PMIx, and srun does not inherit --cpus-per-task.
srun_options=(--mpi="${SLURM_MPI_TYPE:-pmix}" --cpus-per-task="${SLURM_CPUS_PER_TASK:-1}")
