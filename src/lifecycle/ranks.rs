//! Which rank of a job on many hosts this process is.

/// The variables for rank and size, innermost launcher first: `mpirun` in a Slurm batch script
/// leaves Slurm's rank at 0 in every process.
const LAUNCHERS: [(&str, &str); 5] = [
    ("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"),
    ("PMI_RANK", "PMI_SIZE"),
    TORCHRUN,
    ("SLURM_PROCID", "SLURM_STEP_NUM_TASKS"),
    ("SLURM_PROCID", "SLURM_NTASKS"),
];

const TORCHRUN: (&str, &str) = ("RANK", "WORLD_SIZE");

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Rank {
    pub rank: u64,
    pub size: u64,
}

impl Rank {
    pub fn from_environment() -> Option<Self> {
        Self::from_variables(|name| std::env::var(name).ok())
    }

    fn from_variables(variable: impl Fn(&str) -> Option<String>) -> Option<Self> {
        let number = |name| variable(name)?.trim().parse().ok();
        // Other tools set torchrun's two variables too. If it ran itself, it is the innermost.
        let first = variable("TORCHELASTIC_RUN_ID").map(|_| TORCHRUN);
        let ranks = first.into_iter().chain(LAUNCHERS).filter_map(|(rank, size)| {
            let (rank, size) = (number(rank)?, number(size)?);
            (rank < size).then_some(Self { rank, size })
        });
        // A launcher with a single rank cannot tell processes apart, but an outer launcher may.
        ranks.min_by_key(|rank| rank.size == 1)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rank(variables: &str) -> Option<(u64, u64)> {
        let variable = |name: &str| {
            let mut pairs = variables.split(' ').filter_map(|pair| pair.split_once('='));
            pairs.find(|pair| pair.0 == name).map(|pair| pair.1.to_owned())
        };
        Rank::from_variables(variable).map(|rank| (rank.rank, rank.size))
    }

    #[test]
    fn the_innermost_launcher_with_several_ranks_counts() {
        let (slurm, mpi) = ("SLURM_PROCID=0 SLURM_NTASKS=16", "PMI_RANK=3 PMI_SIZE=4");
        assert_eq!(rank(slurm), Some((0, 16)));
        assert_eq!(rank(&format!("{slurm} {mpi}")), Some((3, 4)));
        assert_eq!(rank(&format!("{slurm} RANK=5 WORLD_SIZE=8")), Some((5, 8)));
        assert_eq!(rank(&format!("{mpi} RANK=0 WORLD_SIZE=2")), Some((3, 4)));
        assert_eq!(rank(&format!("{mpi} RANK=7 WORLD_SIZE=8 TORCHELASTIC_RUN_ID=a")), Some((7, 8)));
        assert_eq!(rank("PMI_RANK=0 PMI_SIZE=1 SLURM_PROCID=2 SLURM_NTASKS=3"), Some((2, 3)));
    }

    #[test]
    fn a_rank_needs_a_size_above_it() {
        for variables in ["", "RANK=1", "RANK=captain WORLD_SIZE=4", "RANK=4 WORLD_SIZE=4"] {
            assert_eq!(rank(variables), None, "{variables}");
        }
    }
}
