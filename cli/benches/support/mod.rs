//! What a benchmark's child process has used.

use std::time::{Duration, Instant};

/// Seconds and peak megabytes. The seconds are those since `start` where the system tells no better.
pub fn usage(start: Instant) -> (f64, f64) {
    // Linux tells the time on the processor, which other programs do not disturb, and the peak.
    let on_cpu = std::fs::read_to_string("/proc/self/schedstat").unwrap_or_default();
    let nanos =
        on_cpu.split(' ').next().and_then(|nanos| nanos.parse().ok()).filter(|&nanos| nanos > 0);
    let seconds = nanos.map_or(start.elapsed(), Duration::from_nanos).as_secs_f64();
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let peak =
        status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.trim().strip_suffix(" kB"));
    (seconds, peak.and_then(|kb| kb.parse().ok()).unwrap_or(0.0) / 1000.0)
}
