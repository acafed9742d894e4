//! Runs Tracy's client, alone or with a stand-in for its viewer.

mod viewer;

use std::net::{Ipv4Addr, TcpListener};
use std::time::Duration;

use crate::timers::Finish;
use crate::usage::cpu_seconds;

/// The calls stay in the client's queue, and nothing adds them up.
pub fn alone() -> Finish {
    start_client();
    Box::new(|| None)
}

/// Only one thread may make calls.
pub fn with_viewer() -> Finish {
    let viewer = viewer::Viewer::connect(start_client());
    wait_until_idle();
    Box::new(|| {
        wait_until_idle();
        Some(viewer.finish())
    })
}

/// Returns the port on which the client listens.
fn start_client() -> u16 {
    let free = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).and_then(|free| free.local_addr());
    let port = free.expect("a port is free").port();
    // SAFETY: a process that makes a measurement has no other thread yet.
    unsafe { std::env::set_var("TRACY_PORT", port.to_string()) };
    let _client = tracy_client::Client::start();
    // A thread of Tracy's first reads the symbol tables, which is no cost of a call.
    wait_until_idle();
    port
}

fn wait_until_idle() {
    let is_busy = || {
        let before = cpu_seconds();
        std::thread::sleep(Duration::from_millis(100));
        cpu_seconds() - before > 0.003
    };
    let _ = (0..50).find(|_| !is_busy());
}
