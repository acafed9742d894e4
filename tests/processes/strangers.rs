//! Connections to the parent's socket that are no workers, or break off.

use std::fs::{self, Permissions};
use std::io::{ErrorKind, Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::UnixStream;
use std::path::Path;

use crate::job::{DEADLINE, Job, count, names, setup, until};

/// How a worker of wire version 1 opens, as process 9 that is worker 0 of an unknown group `x`.
const HELLO: &[u8] = b"timertree\x01\x06\0\0\0\0\x09\x7f\0\x01x\0";
const WANT_CHANNEL: &[u8] = b"\0\0\0\0\x05";

fn connect(job: &Job, bytes: &[u8]) -> UnixStream {
    let mut stream = UnixStream::connect(job.socket()).unwrap();
    stream.write_all(bytes).unwrap();
    stream
}

/// Waits until the parent has closed the connection.
fn await_drop(mut stream: UnixStream) {
    stream.set_read_timeout(Some(std::time::Duration::from_secs(60))).unwrap();
    let end = stream.read_to_end(&mut Vec::new()).map_err(|error| error.kind());
    assert!(matches!(end, Ok(_) | Err(ErrorKind::ConnectionReset)), "{end:?}");
}

#[test]
fn a_bad_connection_is_dropped_with_one_warning_and_nothing_else_is_harmed() {
    let after_hello = |bytes: &[u8]| [HELLO, bytes].concat();
    for (bytes, warning) in [
        (b"GET / HTTP/1.1\r\n\r\n".to_vec(), "no report"),
        (b"timertree\x7f".to_vec(), "wire version 127"),
        (b"timertree\0".to_vec(), "wire version 0"),
        (b"timertree\x01\xff\xff\xff\xff".to_vec(), "oversized"),
        (b"timertree\x01\x03\0\0\0\x04\0\0\0".to_vec(), "no report"),
        (after_hello(b"\x01\0\0\x01"), "oversized"),
        (after_hello(b"\x02\0\0\0\x02hi\x03\0\0\0\x04\0\0\0"), "no report"),
        (after_hello(b"\0\0\0\0\x03"), "no report"),
        (after_hello(&WANT_CHANNEL.repeat(2)), "no report"),
        (after_hello(&HELLO[10..]), "no report"),
    ] {
        let job = Job::new();
        let mut parent = job.parent(setup());
        let mut worker = job.worker(&mut parent, "env");
        await_drop(connect(&job, &bytes));
        parent.end_child(&mut worker, "step", 3);
        let profile = parent.finish();
        assert_eq!((count(&profile, "env/step"), names(&profile, "env").len()), (3, 1));
        parent.assert_one_warning(warning);
        assert_eq!(job.temporary_files(), [""; 0]);
    }
}

#[test]
fn a_message_of_an_unknown_kind_is_skipped_and_the_report_around_it_arrives() {
    let job = Job::new();
    let mut worker = job.actor(&[]).started(setup());
    worker.calls("step", 3);
    let report = worker.snapshot().to_bytes();
    let message = |kind: u8, body: &[u8]| {
        [&u32::try_from(body.len()).unwrap().to_le_bytes()[..], &[kind], body].concat()
    };
    let (unknown, chunk, last) =
        (message(99, b"later"), message(2, &report), message(4, &[0, 0, 1]));
    let mut parent = job.parent(setup());
    parent.prepare("env", &["true"]);
    await_drop(connect(&job, &[HELLO, &unknown, &chunk, &unknown, &last].concat()));
    assert_eq!((count(&parent.finish(), "x/step"), parent.stderr()), (3, String::new()));
}

#[test]
fn a_flood_of_bad_connections_gives_ten_warnings() {
    let job = Job::new();
    let mut parent = job.parent(setup());
    parent.prepare("env", &["true"]);
    (0..50).for_each(|_| await_drop(connect(&job, b"?")));
    parent.finish();
    assert_eq!(parent.stderr().lines().count(), 10);
}

#[test]
fn a_silent_connection_delays_nobody() {
    let job = Job::new();
    let mut parent = job.parent(setup());
    parent.prepare("other", &["true"]);
    let _silent = [connect(&job, b""), connect(&job, &HELLO[..14])];
    let mut worker = job.worker(&mut parent, "env");
    parent.end_child(&mut worker, "step", 3);
    assert_eq!(count(&parent.finish(), "env/step"), 3);
}

#[test]
fn a_silent_connection_is_dropped_in_the_end() {
    let job = Job::new();
    let mut parent = job.actor(&[(DEADLINE, "20")]).started(setup());
    parent.prepare("env", &["true"]);
    await_drop(connect(&job, b""));
    parent.assert_one_warning("never said who it is");
}

#[test]
fn a_worker_that_dies_in_the_handshake_is_lost_and_leaves_no_files() {
    let job = Job::new();
    let mut parent = job.parent(setup());
    parent.prepare("env", &["true"]);
    let half_way = connect(&job, &[HELLO, WANT_CHANNEL].concat());
    until(|| job.temporary_files().len() == 2);
    let mut worker = job.worker(&mut parent, "env");
    parent.end_child(&mut worker, "step", 3);
    drop(half_way);
    until(|| job.temporary_files().len() == 1);
    let profile = parent.finish();
    assert_eq!(profile.find(&["x"]).unwrap().workers().unwrap().lost(), 1);
    assert_eq!((count(&profile, "env/step"), parent.stderr()), (3, String::new()));
}

/// A parent under `umask 0` with both kinds of socket open, and the connection that keeps them so.
fn careless_parent(job: &Job) -> impl Sized {
    let mut parent = job.actor_after(&[], "umask 0").started(setup());
    parent.prepare("env", &["true"]);
    let half_way = connect(job, &[HELLO, WANT_CHANNEL].concat());
    parent.snapshot();
    assert_eq!(job.temporary_files().len(), 2);
    (parent, half_way)
}

#[test]
fn every_socket_lies_in_a_private_folder_whatever_the_umask() {
    let job = Job::new();
    let _parent = careless_parent(&job);
    for folder in job.temporary_files() {
        let mode = job.path("tmp").join(folder).metadata().unwrap().permissions().mode();
        assert_eq!(mode & 0o777, 0o700);
    }
}

#[test]
#[ignore = "needs root, to act as another user"]
fn another_user_cannot_connect() {
    let job = Job::new();
    let _parent = careless_parent(&job);
    for open_to_all in ["", "tmp", "control"] {
        fs::set_permissions(job.path(open_to_all), Permissions::from_mode(0o777)).unwrap();
    }
    let folders = job.temporary_files();
    let attempt = |path: &Path| UnixStream::connect(path).map(drop).map_err(|error| error.kind());
    std::thread::scope(|threads| {
        threads.spawn(|| {
            // SAFETY: it takes no pointers. Unlike libc's wrapper it changes only this thread.
            assert_eq!(unsafe { libc::syscall(libc::SYS_setresuid, 65534, 65534, 65534) }, 0);
            assert_eq!(attempt(&job.path("control")), Ok(()));
            for folder in &folders {
                let socket = job.path("tmp").join(folder).join("socket");
                assert_eq!(attempt(&socket), Err(ErrorKind::PermissionDenied));
            }
        });
    });
}

#[test]
#[ignore = "needs root, to give a folder to another user"]
fn a_worker_does_not_report_to_a_socket_of_another_user() {
    let job = Job::new();
    let mut parent = job.parent(setup());
    parent.prepare("env", &crate::actor::words());
    std::os::unix::fs::chown(job.socket().parent().unwrap(), Some(65534), None).unwrap();
    let mut worker = job.spawn(&mut parent).started(setup());
    parent.end_child(&mut worker, "step", 3);
    worker.assert_one_warning("another user");
    assert_eq!(count(&parent.finish(), "env/step"), 0);
}
