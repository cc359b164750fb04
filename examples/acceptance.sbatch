#!/bin/bash
# An acceptance run under Slurm. The job's exit status is the verdict. Options go after the script:
#   sbatch --nodes=64 acceptance.sbatch --topology /etc/slurm/topology.conf --expect gpus=8
#SBATCH --job-name=shakedown
#SBATCH --output=shakedown-%j.log
#SBATCH --time=30
#SBATCH --exclusive
#SBATCH --mem=0
# A node that dies is a finding, and no reason to end the job or to run it again.
#SBATCH --no-kill
#SBATCH --no-requeue

# No srun here: shakedown runs it, and goes on without a dead node. The budget is under the job's
# time limit, so that there is always a report.
exec shakedown check --level standard --budget 25min --out "shakedown-$SLURM_JOB_ID" "$@"
