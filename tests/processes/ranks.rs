//! Jobs under a launcher: one file for each rank, merged afterwards.

use timertree::Profile;

use crate::actor::{self, Action};
use crate::job::{Actor, Job, count, names, setup};

/// Each of four ranks does some shared work, and rank 0 some of its own and has a worker.
fn assert_ranks_merge(job: &Job, ranks: [Actor; 4]) {
    for mut actor in ranks.map(|actor| actor.started(setup())) {
        let rank: u64 = actor.snapshot().metadata("rank").unwrap().parse().unwrap();
        actor.calls("solve", 10 + rank);
        if rank == 0 {
            let mut worker = job.worker(&mut actor, "writers");
            actor.end_child(&mut worker, "write", 2);
        }
        actor.tell(Action::Return);
        actor.await_end();
    }

    let host = std::fs::read_to_string("/proc/sys/kernel/hostname").unwrap();
    let files = job.outputs();
    let profiles: Vec<Profile> = files.iter().map(|file| job.load(file)).collect();
    for (rank, (file, profile)) in files.iter().zip(&profiles).enumerate() {
        assert_eq!(*file, format!("timers.rank{rank}.{}.json", host.trim().replace('.', "-")));
        let metadata = ["rank", "ranks", "host"].map(|key| profile.metadata(key).unwrap());
        assert_eq!(metadata, [&rank.to_string(), "4", host.trim()]);
    }
    let merged = Profile::parallel("ranks", profiles.iter().rev());
    assert_eq!(names(&merged, "ranks/solve"), ["ranks#0", "ranks#1", "ranks#2", "ranks#3"]);
    assert_eq!(names(&merged, "ranks/writers/write"), ["ranks#0/writers#0"]);
    assert_eq!((count(&merged, "ranks/solve"), count(&merged, "ranks/writers/write")), (46, 2));
}

#[test]
fn each_launchers_variables_give_each_rank_its_own_file() {
    for (rank, size) in [
        ("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"),
        ("PMI_RANK", "PMI_SIZE"),
        ("SLURM_PROCID", "SLURM_STEP_NUM_TASKS"),
        ("RANK", "WORLD_SIZE"),
    ] {
        let job = Job::new();
        assert_ranks_merge(
            &job,
            ["0", "1", "2", "3"].map(|n| job.actor(&[(rank, n), (size, "4")])),
        );
    }
}

#[test]
fn the_only_rank_keeps_the_plain_name() {
    let job = Job::new();
    job.actor(&[("SLURM_PROCID", "0"), ("SLURM_STEP_NUM_TASKS", "1")]).started(setup()).finish();
    assert_eq!(job.load("timers.json").metadata("ranks"), Some("1"));
}

#[test]
fn each_launcher_and_placeholder_gives_its_name() {
    let host = std::fs::read_to_string("/proc/sys/kernel/hostname").unwrap();
    for (variables, name) in [
        ("SLURM_PROCID=0 SLURM_NTASKS=4", "timers.json"),
        ("SLURM_PROCID=0 SLURM_NTASKS=1 SLURM_ARRAY_TASK_ID=7", "timers.task7.json"),
        ("PMI_RANK=1 PMI_SIZE=2 SLURM_ARRAY_TASK_ID=7", "timers.task7.rank1.HOST.json"),
        ("PMI_ID=0", "timers.rank0.HOST.json"),
        ("PMIX_RANK=2", "timers.rank2.HOST.json"),
        ("PMIX_RANK=2 TIMERTREE_OUT=t.json+rank", "t.rank2.json"),
        ("TIMERTREE_OUT=t.json+host+rank", "t.HOST.rank0.json"),
        ("TIMERTREE_OUT=t.{pid}+pid.%p.json", "t.{pid}+pid.%p.json"),
    ] {
        let job = Job::new();
        let variables: Vec<_> = variables.split(' ').filter_map(|v| v.split_once('=')).collect();
        job.actor(&variables).started(setup()).finish();
        assert_eq!(job.outputs(), [name.replace("HOST", &host.trim().replace('.', "-"))]);
    }
}

#[test]
#[ignore = "needs Open MPI's mpirun"]
fn four_ranks_under_mpirun_write_four_files_that_merge() {
    let job = Job::new();
    let options = "mpirun --oversubscribe -n 4 --host localhost:4 --bind-to none \
        --mca plm isolated --mca oob_tcp_if_include lo --mca btl self";
    let words = options.split_whitespace().map(String::from).chain(actor::words());
    let mut mpirun = job.command(&words.collect::<Vec<_>>());
    // Open MPI reads these only when it runs as root.
    mpirun.env("OMPI_ALLOW_RUN_AS_ROOT", "1").env("OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1");
    let mut mpirun = mpirun.spawn().unwrap();
    assert_ranks_merge(&job, [(); 4].map(|()| job.accept()));
    assert!(mpirun.wait().unwrap().success());
}
