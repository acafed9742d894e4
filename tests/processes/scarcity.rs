//! No usable `TMPDIR`, no descriptors, no room on the disk, no usable ipc-channel.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;

use crate::actor::{self, Action, Setup};
use crate::job::{Actor, DEADLINE, Job, count, list, setup, until};

/// Long enough for a worker to ask for its ipc-channel.
fn outlast_a_short_life() {
    std::thread::sleep(std::time::Duration::from_millis(50));
}

/// Two workers report, one of them more than a socket holds, and nobody warns.
fn assert_all_timers_arrive(job: &Job, parent: Actor) {
    let mut parent = parent.started(setup());
    let [mut small, mut large] = [(); 2].map(|()| job.worker(&mut parent, "env"));
    outlast_a_short_life();
    small.calls("step", 3);
    parent.await_calls("env/step", 3);
    large.run(Action::Distinct(15_000));
    parent.end_child(&mut small, "step", 4);
    parent.end_child(&mut large, "step", 50);
    let profile = parent.finish();
    assert_eq!(count(&profile, "env/step"), 57);
    assert_eq!(profile.find(&["env"]).unwrap().children().count(), 15_001);
    assert_eq!([parent.stderr(), small.stderr(), large.stderr()], [""; 3]);
}

#[test]
fn all_timers_arrive_with_a_long_tmpdir_and_it_stays_empty() {
    // Too long for our socket, then for ipc-channel's too, then for anything.
    for len in [75, 95, 200] {
        let job = Job::new();
        let name = "x".repeat(len - job.path("tmp/").as_os_str().len());
        let long = job.path("tmp").join(&name);
        fs::create_dir(&long).unwrap();
        assert_all_timers_arrive(&job, job.actor(&[("TMPDIR", long.to_str().unwrap())]));
        assert_eq!((job.temporary_files(), list(long)), (vec![name], vec![]));
    }
}

#[test]
fn all_timers_arrive_with_a_missing_relative_or_empty_tmpdir() {
    for tmpdir in ["missing", "../tmp", ""] {
        let job = Job::new();
        assert_all_timers_arrive(&job, job.actor(&[("TMPDIR", tmpdir)]));
        assert_eq!((job.outputs(), job.temporary_files()), (vec!["timers.json".into()], vec![]));
    }
}

#[test]
fn all_timers_arrive_with_a_tmpdir_that_is_not_utf8() {
    let job = Job::new();
    fs::create_dir(job.path("tmp").join(OsStr::from_bytes(b"\xff"))).unwrap();
    let parent = job.actor_after(&[], r#"TMPDIR="$TMPDIR/$(printf '\377')""#);
    assert_all_timers_arrive(&job, parent);
}

#[test]
fn a_parent_without_descriptors_warns_once_and_its_workers_save_their_own() {
    let job = Job::new();
    let mut parent = job.parent(Setup { outputs: vec!["timers.txt".into()], ..setup() });
    parent.run(Action::LeaveDescriptors(0));
    parent.prepare("env", &["true"]);
    parent.prepare("env", &actor::words());
    parent.run(Action::FreeDescriptors);
    let mut alone = job.spawn(&mut parent).started(Setup::default());
    parent.end_child(&mut alone, "step", 3);
    let mut later = job.worker(&mut parent, "env");
    parent.end_child(&mut later, "step", 40);

    assert_eq!(count(&parent.finish(), "env/step"), 40);
    assert_eq!(count(&job.load(&format!("timers.env-1.{}.json", alone.pid)), "step"), 3);
    parent.assert_one_warning("cannot listen for workers");
    assert_eq!((alone.stderr(), job.temporary_files()), (String::new(), vec![]));
}

#[test]
fn a_worker_that_cannot_be_accepted_yet_is_read_later() {
    let job = Job::new();
    let mut parent = job.actor(&[(DEADLINE, "2000")]).started(Setup::default());
    parent.prepare("env", &actor::words());
    let worker = job.spawn(&mut parent);
    parent.run(Action::LeaveDescriptors(0));
    parent.end_child(&mut worker.started(Setup::default()), "step", 3);
    until(|| !parent.stderr().is_empty());
    parent.run(Action::FreeDescriptors);
    assert_eq!(count(&parent.finish(), "env/step"), 3);
    parent.assert_one_warning("cannot accept a worker");
}

#[test]
fn however_few_descriptors_are_free_a_worker_reports_or_warns_once() {
    let job = Job::new();
    let mut parent = job.parent(setup());
    let mut reported = 0;
    for free in 0..16 {
        parent.prepare("env", &actor::words());
        let mut worker = job.spawn(&mut parent);
        worker.run(Action::LeaveDescriptors(free));
        let mut worker = worker.started(Setup::default());
        outlast_a_short_life();
        worker.calls("step", 1);
        if worker.stderr().is_empty() {
            reported += 1;
            parent.await_calls("env/step", reported);
        }
        worker.run(Action::FreeDescriptors);
        parent.end_child(&mut worker, "step", 0);
        if !worker.stderr().is_empty() {
            worker.assert_one_warning("cannot reach its parent");
        }
    }
    assert!((8..16).contains(&reported), "{reported}");
    assert_eq!(count(&parent.finish(), "env/step"), reported);
}

#[test]
fn however_few_descriptors_are_free_in_the_parent_all_timers_arrive() {
    let job = Job::new();
    let mut parent = job.parent(Setup::default());
    for free in 2..16 {
        parent.prepare("env", &actor::words());
        let worker = job.spawn(&mut parent);
        parent.run(Action::LeaveDescriptors(free));
        let mut worker = worker.started(Setup::default());
        outlast_a_short_life();
        parent.end_child(&mut worker, "step", 1);
        parent.snapshot();
        parent.run(Action::FreeDescriptors);
    }
    assert_eq!((count(&parent.finish(), "env/step"), parent.stderr()), (14, String::new()));
}

/// Periodic saves fail with one warning, `finish` with an error, and the old file stays whole.
fn assert_old_output_survives(mut parent: Actor, output: &str) {
    let path = parent.proc("cwd").join(output);
    let old = fs::read(&path).unwrap();
    parent.run(Action::Distinct(2000));
    let outputs = vec![output.into(), "small.txt".into()];
    let mut parent = parent.started(Setup { outputs, save_ms: Some(1), ..setup() });
    until(|| !parent.stderr().is_empty());
    assert!(parent.try_finish().unwrap_err().contains(output));
    assert_eq!(parent.stderr().matches(output).count(), 1, "{}", parent.stderr());
    assert_eq!(fs::read(&path).unwrap(), old);
    assert!(
        list(path.with_file_name("")).iter().all(|name| name == "old.json" || name == "small.txt")
    );
}

#[test]
fn a_write_that_fails_half_way_leaves_the_old_output_whole() {
    let job = Job::new();
    let mut parent = job.actor_after(&[], "echo old > old.json");
    parent.run(Action::Limit(libc::RLIMIT_FSIZE as _, 64 << 10));
    assert_old_output_survives(parent, "old.json");
}

#[test]
#[ignore = "needs root, to mount a small disk"]
fn a_full_disk_leaves_the_old_output_whole() {
    let job = Job::new();
    let script = "mkdir disk && mount -t tmpfs -o size=32k none disk && echo old > disk/old.json";
    assert_old_output_survives(job.actor_after(&["unshare", "-m"], script), "disk/old.json");
}

#[test]
#[ignore = "needs root, to mount a read-only and a full disk"]
fn all_timers_arrive_with_a_read_only_or_full_tmpdir() {
    for options in ["ro", "nr_inodes=1"] {
        let job = Job::new();
        let script = format!("mount -t tmpfs -o {options} none \"$TMPDIR\"");
        assert_all_timers_arrive(&job, job.actor_after(&["unshare", "-m"], &script));
    }
}

#[test]
#[ignore = "needs root, to make every temporary folder read-only in a mount namespace"]
fn with_nowhere_to_listen_the_parent_warns_once_and_runs_on() {
    let job = Job::new();
    let script = r#"mount --bind "$ACTOR_JOB" "$ACTOR_JOB" && cd "$PWD" &&
        for folder in "$TMPDIR" /tmp /var/tmp /dev/shm; do
            mount --rbind "$folder" "$folder" && mount -o remount,bind,ro "$folder" || exit
        done"#;
    let mut parent = job.actor_after(&["unshare", "-m"], script).started(setup());
    for number in 0..2 {
        let mut worker = job.worker(&mut parent, "env");
        parent.end_child(&mut worker, "step", 3);
        let own = job.load(&format!("timers.env-{number}.{}.json", worker.pid));
        assert_eq!((count(&own, "step"), worker.stderr()), (3, String::new()));
    }
    parent.finish();
    parent.assert_one_warning("no temporary folder");
}

/// Any crate of a program can choose that backend for all. A panic would abort these workers early.
#[test]
#[ignore = "needs the registry, and builds the library with another backend of ipc-channel"]
fn all_timers_arrive_with_the_in_process_backend_of_ipc_channel() {
    let (folder, checkout) = (tempfile::tempdir().unwrap(), crate::cargo::CHECKOUT);
    let dependencies = format!(
        "[dependencies]\ntimertree = {{ path = '{checkout}' }}\n\
         ipc-channel = {{ version = '0.23', features = ['force-inprocess'] }}\n"
    );
    crate::dependents::assert_dependent_works(folder.path(), "in_process", &dependencies);
}
