//! Which rank of a job on many hosts this process is.

use crate::record;
use timertree_profile::data::metadata::key;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Rank {
    pub rank: u64,
    /// Some launchers do not say.
    pub size: Option<u64>,
}

impl Rank {
    pub fn from_environment() -> Option<Self> {
        Self::from_variables(|name| std::env::var(name).ok())
    }

    fn from_variables(variable: impl Fn(&str) -> Option<String>) -> Option<Self> {
        let number = |name| variable(name)?.trim().parse().ok();
        let sized = |rank, size| {
            let (rank, size) = (number(rank)?, number(size)?);
            (rank < size).then_some(Self { rank, size: Some(size) })
        };
        let alone = |rank| Some(Self { rank: number(rank)?, size: None });

        let open_mpi = sized("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE");
        let mpich = sized("PMI_RANK", "PMI_SIZE");
        let torchrun = sized("RANK", "WORLD_SIZE");
        // A batch script is one process with rank 0, however many tasks its job has room for.
        let slurm = sized("SLURM_PROCID", "SLURM_STEP_NUM_TASKS").or_else(|| {
            let is_in_step = number("SLURM_STEP_ID").is_some();
            sized("SLURM_PROCID", "SLURM_NTASKS").filter(|task| task.rank > 0 || is_in_step)
        });
        // Open MPI and `srun` set PMIx's variable too, and they know the size.
        let pmix = alone("PMIX_RANK").filter(|pmix| {
            ![open_mpi, mpich, slurm].into_iter().flatten().any(|other| other.rank == pmix.rank)
        });
        // Other tools set torchrun's two variables too. If it ran itself, it is the innermost.
        let first = torchrun.filter(|_| variable("TORCHELASTIC_RUN_ID").is_some());
        // The innermost launcher comes first: `mpirun` under Slurm leaves Slurm's rank as it was.
        let ranks = [first, open_mpi, mpich, torchrun, alone("PMI_ID"), pmix, slurm];
        // A launcher with a single rank cannot tell processes apart, but an outer launcher may.
        ranks.into_iter().flatten().min_by_key(|rank| rank.size == Some(1))
    }
}

/// The index of this job in a Slurm job array.
pub(super) fn array_task() -> Option<u64> {
    std::env::var("SLURM_ARRAY_TASK_ID").ok()?.trim().parse().ok()
}

/// Puts what the launcher says of this process in the metadata.
pub(super) fn set_metadata() {
    let rank = Rank::from_environment();
    let entries = [
        (key::RANK, rank.map(|rank| rank.rank)),
        (key::RANKS, rank.and_then(|rank| rank.size)),
        (key::ARRAY_TASK, array_task()),
    ];
    for (key, value) in entries {
        value.inspect(|value| record::metadata::set(key, &value.to_string()));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The rank, and the size or 0.
    fn rank(variables: &str) -> Option<(u64, u64)> {
        let variable = |name: &str| {
            let mut pairs = variables.split(' ').filter_map(|pair| pair.split_once('='));
            pairs.find(|pair| pair.0 == name).map(|pair| pair.1.to_owned())
        };
        Rank::from_variables(variable).map(|rank| (rank.rank, rank.size.unwrap_or(0)))
    }

    #[test]
    fn the_innermost_launcher_with_several_ranks_counts() {
        let (slurm, mpi) = ("SLURM_PROCID=0 SLURM_STEP_NUM_TASKS=16", "PMI_RANK=3 PMI_SIZE=4");
        assert_eq!(rank(slurm), Some((0, 16)));
        assert_eq!(rank(&format!("{slurm} {mpi}")), Some((3, 4)));
        assert_eq!(rank(&format!("{slurm} RANK=5 WORLD_SIZE=8")), Some((5, 8)));
        assert_eq!(rank(&format!("{mpi} RANK=0 WORLD_SIZE=2")), Some((3, 4)));
        assert_eq!(rank(&format!("{mpi} RANK=7 WORLD_SIZE=8 TORCHELASTIC_RUN_ID=a")), Some((7, 8)));
        assert_eq!(rank("PMI_RANK=0 PMI_SIZE=1 SLURM_PROCID=2 SLURM_NTASKS=3"), Some((2, 3)));
    }

    #[test]
    fn only_a_step_of_slurm_has_ranks() {
        let batch = "SLURM_PROCID=0 SLURM_NTASKS=4";
        assert_eq!(rank(batch), None);
        assert_eq!(rank(&format!("{batch} SLURM_STEP_ID=0 SLURM_STEP_NUM_TASKS=1")), Some((0, 1)));
        assert_eq!(rank(&format!("{batch} SLURM_STEP_ID=0")), Some((0, 4)));
    }

    #[test]
    fn a_rank_with_no_size_counts_unless_its_launcher_gives_the_size_elsewhere() {
        let step = "SLURM_PROCID=0 SLURM_STEP_NUM_TASKS=1";
        assert_eq!(rank(&format!("{step} PMI_ID=0")), Some((0, 0)));
        assert_eq!(rank(&format!("{step} PMIX_RANK=2")), Some((2, 0)));
        assert_eq!(rank(&format!("{step} PMIX_RANK=0")), Some((0, 1)));
        assert_eq!(rank("OMPI_COMM_WORLD_RANK=0 OMPI_COMM_WORLD_SIZE=1 PMIX_RANK=0"), Some((0, 1)));
    }

    #[test]
    fn a_rank_needs_a_size_above_it() {
        for variables in ["", "RANK=1", "RANK=captain WORLD_SIZE=4", "RANK=4 WORLD_SIZE=4"] {
            assert_eq!(rank(variables), None, "{variables}");
        }
    }
}
