# The Slurm tests start their own two-node cluster on loopback from these.
apt_install slurmctld slurmd slurm-client munge
