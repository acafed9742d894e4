//! Chooses between the CPU's counter and the OS clock.
//!
//! The counter is safe if it ticks at one rate and agrees between cores. The OS is asked first,
//! because only the OS has compared the cores; a hypervisor's promises fill in the rest.
//!
//! [`use_counter`] does not allocate, because the first timed call may come from an allocator.

use std::io::Read;

use super::cpuid::{Cpu, Hypervisor};
use crate::worker_env;

/// Whether `clock::counter` reads a real counter on this target.
const HAS_COUNTER: bool = cfg!(all(
    not(miri),
    any(
        target_arch = "x86_64",
        all(target_arch = "aarch64", any(target_os = "linux", target_os = "macos"))
    )
));

/// Linux's name for the clocksource that reads the same counter.
const COUNTER_CLOCKSOURCE: &[u8] =
    if cfg!(target_arch = "aarch64") { b"arch_sys_counter" } else { b"tsc" };

/// Whether this process should take its ticks from the CPU's counter.
pub(crate) fn use_counter() -> bool {
    HAS_COUNTER
        && worker_env::with_inherited(worker_env::CLOCK, parse_override)
            .unwrap_or_else(|| is_counter_safe(OsVerdict::read(), Cpu::read))
}

/// Warns, once in a process, if `TIMERTREE_CLOCK` has a value that [`use_counter`] ignores.
pub(crate) fn warn_of_bad_override() {
    use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
    static HAS_WARNED: AtomicBool = AtomicBool::new(false);
    worker_env::with_own(worker_env::CLOCK, |value| {
        if !value.is_empty() && parse_override(value).is_none() && !HAS_WARNED.swap(true, Relaxed) {
            let value = value.escape_ascii();
            crate::warn(format_args!(
                "ignoring TIMERTREE_CLOCK=\"{value}\": expected \"counter\" or \"os\""
            ));
        }
    });
}

/// Whether the value asks for the counter; `None` if it names no clock.
fn parse_override(value: &[u8]) -> Option<bool> {
    let is_counter = value.eq_ignore_ascii_case(b"counter");
    (is_counter || value.eq_ignore_ascii_case(b"os")).then_some(is_counter)
}

/// What the OS shows of its own opinion of the counter.
#[derive(Clone, Copy, Debug, PartialEq)]
enum OsVerdict {
    /// The OS keeps time by the counter.
    InUse,
    /// Linux keeps time by a hypervisor's clock, and has found no fault in the counter.
    Spare,
    /// Windows shows no sign of having turned the counter down.
    NoObjection,
    /// The OS has found a fault in the counter, or was told to avoid it.
    Rejected,
    /// There is no way to ask, as in a container without `/sys`.
    Unknown,
}

/// The decision. `read_cpu` is called only if the verdict leaves a doubt, since CPUID is slow in a
/// virtual machine.
fn is_counter_safe(verdict: OsVerdict, read_cpu: impl FnOnce() -> Cpu) -> bool {
    match verdict {
        OsVerdict::InUse => true,
        OsVerdict::Rejected => false,
        // Linux has compared the cores, and watches the rate against the hypervisor's clock.
        OsVerdict::Spare => is_kept_steady_by_hypervisor(read_cpu()),
        // Microsoft's "Acquiring high-resolution time stamps" says that Windows synchronizes an
        // invariant TSC across the cores, and turns to a platform timer where it cannot.
        OsVerdict::NoObjection => {
            let cpu = read_cpu();
            cpu.has_invariant_tsc
                && (cpu.hypervisor == Hypervisor::None || is_kept_steady_by_hypervisor(cpu))
        }
        // An invariant TSC has a fixed rate, but may still differ between cores. With no verdict
        // from the OS, only a hypervisor can rule that out.
        OsVerdict::Unknown => {
            let cpu = read_cpu();
            cpu.has_invariant_tsc && is_kept_steady_by_hypervisor(cpu)
        }
    }
}

fn is_kept_steady_by_hypervisor(cpu: Cpu) -> bool {
    match cpu.hypervisor {
        // Linux's `kvmclock.c` prefers the TSC to kvm-clock when the TSC is invariant, and QEMU
        // migrates such a guest only at a fixed rate. The stable-clock bit is a weaker promise:
        // the host keeps the cores in step if its own TSC allows. QEMU carries the rate over a
        // migration unless the new host cannot scale the TSC.
        Hypervisor::Kvm { has_stable_clock } => cpu.has_invariant_tsc || has_stable_clock,
        // By Linux's `hyperv_timer.c`, this privilege means that rate and offset survive a
        // migration. Without it, `mshyperv.c` marks the TSC unstable, whatever else CPUID says.
        Hypervisor::HyperV { has_invariant_tsc_privilege } => has_invariant_tsc_privilege,
        // By xen-tscmode(7), Xen emulates the TSC whenever the real one would be wrong (mode 0),
        // or always (mode 1). Emulation slows Xen's own clock as much, since it reads the TSC too.
        Hypervisor::Xen { tsc_mode: 0 | 1 } => true,
        // Mode 2 never emulates. Linux's `xen/time.c` accepts it if the TSC is invariant.
        Hypervisor::Xen { tsc_mode: 2 } => cpu.has_invariant_tsc,
        Hypervisor::Xen { .. } | Hypervisor::None | Hypervisor::Other => false,
    }
}

impl OsVerdict {
    fn read() -> Self {
        if cfg!(target_os = "linux") {
            const CURRENT: &str =
                "/sys/devices/system/clocksource/clocksource0/current_clocksource";
            const AVAILABLE: &str =
                "/sys/devices/system/clocksource/clocksource0/available_clocksource";
            let (mut current, mut available) = ([0; 64], [0; 512]);
            let available = &mut available;
            Self::of_linux(read_file(CURRENT, &mut current), || read_file(AVAILABLE, available))
        } else if cfg!(all(target_os = "macos", target_arch = "aarch64")) {
            Self::InUse
        } else {
            performance_counter_hertz().map_or(Self::Unknown, Self::of_windows)
        }
    }

    /// From the names of the current clocksource and of the available ones.
    fn of_linux<'a>(current: &[u8], read_available: impl FnOnce() -> &'a [u8]) -> Self {
        match current {
            b"" => Self::Unknown,
            COUNTER_CLOCKSOURCE => Self::InUse,
            b"kvm-clock" | b"xen" | b"hyperv_clocksource_tsc_page" | b"hyperv_clocksource_msr" => {
                // Linux's `clocksource.c` drops an unstable clocksource from the list. A kernel
                // with a periodic tick lists them all, best first, so there it follows `jiffies`.
                let names = read_available().split(u8::is_ascii_whitespace);
                let mut usable = names.take_while(|&name| name != b"jiffies");
                if usable.any(|name| name == COUNTER_CLOCKSOURCE) {
                    Self::Spare
                } else {
                    Self::Rejected
                }
            }
            _ => Self::Rejected,
        }
    }

    /// From the rate of `QueryPerformanceCounter`, which gives away the two platform timers.
    fn of_windows(hertz: i64) -> Self {
        const ACPI_TIMER: i64 = 3_579_545;
        const HPET: i64 = 14_318_180;
        let is_near = |timer: i64| hertz.abs_diff(timer) < 100;
        if is_near(ACPI_TIMER) || is_near(HPET) { Self::Rejected } else { Self::NoObjection }
    }
}

/// The start of a small file, trimmed; empty if the file cannot be read.
fn read_file<'a>(path: &str, buffer: &'a mut [u8]) -> &'a [u8] {
    let length = std::fs::File::open(path).and_then(|mut file| file.read(buffer));
    buffer[..length.unwrap_or(0)].trim_ascii()
}

#[cfg(windows)]
fn performance_counter_hertz() -> Option<i64> {
    #[link(name = "kernel32")]
    unsafe extern "system" {
        fn QueryPerformanceFrequency(hertz: *mut i64) -> i32;
    }
    let mut hertz = 0;
    // SAFETY: `hertz` is valid to write.
    let succeeded = unsafe { QueryPerformanceFrequency(&mut hertz) } != 0;
    succeeded.then_some(hertz)
}

#[cfg(not(windows))]
fn performance_counter_hertz() -> Option<i64> {
    None
}

#[cfg(test)]
mod tests {
    use super::OsVerdict::{InUse, NoObjection, Rejected, Spare, Unknown};
    use super::*;

    #[test]
    fn the_counter_is_used_only_where_the_os_or_a_hypervisor_vouches_for_it() {
        let kvm = |has_stable_clock| Hypervisor::Kvm { has_stable_clock };
        let hyper_v = |has| Hypervisor::HyperV { has_invariant_tsc_privilege: has };
        let xen = |tsc_mode| Hypervisor::Xen { tsc_mode };
        // The hypervisor, whether the TSC is invariant, and the verdicts that give the counter.
        let table: [(Hypervisor, bool, &[OsVerdict]); 16] = [
            (Hypervisor::None, true, &[NoObjection]),
            (Hypervisor::None, false, &[]),
            (Hypervisor::Other, true, &[]),
            (kvm(true), true, &[Spare, NoObjection, Unknown]),
            (kvm(false), true, &[Spare, NoObjection, Unknown]),
            (kvm(true), false, &[Spare]),
            (kvm(false), false, &[]),
            (hyper_v(true), true, &[Spare, NoObjection, Unknown]),
            (hyper_v(true), false, &[Spare]),
            (hyper_v(false), true, &[]),
            (xen(0), true, &[Spare, NoObjection, Unknown]),
            (xen(0), false, &[Spare]),
            (xen(1), false, &[Spare]),
            (xen(2), true, &[Spare, NoObjection, Unknown]),
            (xen(2), false, &[]),
            (xen(3), true, &[]),
        ];
        for (hypervisor, has_invariant_tsc, expected) in table {
            let cpu = Cpu { has_invariant_tsc, hypervisor };
            let mut verdicts = vec![Spare, NoObjection, Unknown];
            verdicts.retain(|&verdict| is_counter_safe(verdict, || cpu));
            assert_eq!(verdicts, expected, "{cpu:?}");
        }
    }

    #[test]
    fn a_clear_verdict_needs_no_cpuid() {
        assert!(is_counter_safe(InUse, || unreachable!()));
        assert!(!is_counter_safe(Rejected, || unreachable!()));
    }

    #[test]
    #[cfg(target_arch = "x86_64")]
    fn linux_gives_its_verdict_in_its_clocksources() {
        for (current, available, expected) in [
            ("tsc", "tsc hpet acpi_pm", InUse),
            ("kvm-clock", "kvm-clock tsc acpi_pm", Spare),
            ("kvm-clock", "kvm-clock hpet acpi_pm", Rejected),
            ("kvm-clock", "kvm-clock tsc-early", Rejected),
            ("kvm-clock", "kvm-clock tsc refined-jiffies jiffies", Spare),
            ("kvm-clock", "kvm-clock refined-jiffies jiffies tsc", Rejected),
            ("kvm-clock", "", Rejected),
            ("xen", "xen tsc hpet acpi_pm", Spare),
            ("hyperv_clocksource_tsc_page", "hyperv_clocksource_tsc_page tsc", Spare),
            ("hyperv_clocksource_tsc_page", "hyperv_clocksource_tsc_page acpi_pm", Rejected),
            ("hpet", "tsc hpet acpi_pm", Rejected),
            ("", "", Unknown),
        ] {
            let verdict = OsVerdict::of_linux(current.as_bytes(), || available.as_bytes());
            assert_eq!(verdict, expected, "{current} of {available}");
        }
    }

    #[test]
    fn windows_on_a_platform_timer_has_rejected_the_counter() {
        let verdicts = [10_000_000, 2_929_687, 3_579_545, 14_318_179].map(OsVerdict::of_windows);
        assert_eq!(verdicts, [NoObjection, NoObjection, Rejected, Rejected]);
    }
}
