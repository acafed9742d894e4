//! The memory and time of `timertree show` on a Chrome trace of 1 GB, which must stay under 1 GB.
//!
//! The events are far shorter than real tools write them, so there are more to keep. The trace goes
//! through a pipe, to a fresh process whose peak memory is its own.

mod support;

use std::io::{self, BufWriter, Write};
use std::process::{Command, ExitCode, Stdio};
use std::time::Instant;

const MEGABYTES: usize = 1000;

/// The events of the call with that number. Eight calls lie within each other, on one of four threads.
type Events = fn(u64) -> String;

const SHAPES: [(&str, Events); 3] = [
    ("complete events", |call| complete(call, call % 8)),
    ("begin and end events", |call| {
        let (level, [start, end]) = (call % 8, span(call));
        let rest = format!(r#""pid":1,"tid":{}"#, call / 8 % 4);
        format!(
            r#"{{"ph":"B","name":"f{level}","ts":{start},{rest}}},{{"ph":"E","ts":{end},{rest}}},"#
        )
    }),
    ("no name twice", |call| complete(call, call)),
];

fn span(call: u64) -> [u64; 2] {
    [call / 8 * 16 + call % 8, call / 8 * 16 + 15 - call % 8]
}

fn complete(call: u64, name: u64) -> String {
    let ([start, end], thread) = (span(call), call / 8 % 4);
    format!(
        r#"{{"ph":"X","name":"f{name}","ts":{start},"dur":{},"pid":1,"tid":{thread}}},"#,
        end - start
    )
}

fn main() -> io::Result<ExitCode> {
    if std::env::args().nth(1).is_some_and(|task| task == "show") {
        let start = Instant::now();
        let status = timertree_cli::main(std::env::args_os());
        let (seconds, peak) = support::usage(start);
        eprintln!("[{seconds}, {peak}]");
        return Ok(status);
    }
    let mut is_met = true;
    println!("trace                     calls  CPU s  peak MB");
    for (shape, events) in SHAPES {
        let mut show = Command::new(std::env::current_exe()?);
        show.args(["show", "-"]).stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::piped());
        let mut child = show.spawn()?;
        let calls = write_trace(child.stdin.take().expect("a pipe"), events)?;
        let (seconds, peak): (f64, f64) =
            serde_json::from_slice(&child.wait_with_output()?.stderr)?;
        println!("{shape:20} {calls:10} {seconds:6.1} {peak:8.0}");
        is_met &= peak < MEGABYTES as f64;
    }
    Ok(if is_met { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// Returns the number of calls.
fn write_trace(out: impl Write, events: Events) -> io::Result<u64> {
    let (mut out, mut calls, mut bytes) = (BufWriter::with_capacity(1 << 16, out), 0, 0);
    out.write_all(b"[")?;
    while bytes < MEGABYTES * 1_000_000 {
        let text = events(calls);
        out.write_all(text.as_bytes())?;
        (calls, bytes) = (calls + 1, bytes + text.len());
    }
    out.flush().map(|()| calls)
}
