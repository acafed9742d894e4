//! How much of the machine the process may use: its cores, and the quota of its cgroup.

use std::fs::read_to_string;
use std::path::{Path, PathBuf};

use super::once::Once;

/// How many cores the main thread may run on.
pub(crate) fn allowed() -> Option<u32> {
    #[cfg(all(target_os = "linux", not(miri)))]
    // SAFETY: a `cpu_set_t` is made of integers, and the call writes at most its size.
    return unsafe {
        let (mut set, process) = (std::mem::zeroed::<libc::cpu_set_t>(), libc::getpid());
        (libc::sched_getaffinity(process, size_of_val(&set), &mut set) == 0)
            .then(|| libc::CPU_COUNT(&set) as u32)
    };

    #[allow(unreachable_code)]
    None
}

#[derive(Debug, PartialEq)]
pub(crate) struct Quota {
    /// The CPU time that the cgroup may use, in hundredths of a core.
    pub hundredths: u64,
    /// The share of the periods in which the cgroup ran and used its quota up, since it was made.
    pub throttled_percent: u64,
}

/// The tightest quota of the process's cgroup and of those above it, if there is any.
pub(crate) fn quota() -> Option<Quota> {
    static FOLDER: Once<Option<PathBuf>> = Once::new();
    let find = || {
        let cgroups = cfg!(target_os = "linux").then(|| read_to_string("/proc/self/cgroup"))?;
        tightest_folder(Path::new("/sys/fs/cgroup"), &cgroups.ok()?)
    };
    read_quota(FOLDER.get_or_init(find).as_deref()?)
}

/// `cgroups` has a line `id:controllers:path` for each hierarchy. In a container the path may be the
/// host's, with only its last part mounted, so the folders above it are tried up to the mount itself.
fn tightest_folder(mounts: &Path, cgroups: &str) -> Option<PathBuf> {
    let mut tightest: Option<(u64, PathBuf)> = None;
    for line in cgroups.lines() {
        let (controllers, path) = line.split_once(':')?.1.split_once(':')?;
        let mount = match controllers {
            "" => mounts.to_owned(),
            _ if controllers.split(',').any(|name| name == "cpu") => mounts.join("cpu"),
            _ => continue,
        };
        for above in Path::new(path.trim_start_matches('/')).ancestors() {
            let folder = mount.join(above);
            if let Some(limit) = read_limit(&folder)
                && tightest.as_ref().is_none_or(|(least, _)| limit < *least)
            {
                tightest = Some((limit, folder));
            }
        }
    }
    tightest.map(|(_, folder)| folder)
}

/// In hundredths of a core. No limit is `max` in version 2 and `-1` in version 1, and neither parses.
fn read_limit(folder: &Path) -> Option<u64> {
    let read = |name| read_to_string(folder.join(name)).ok();
    let text = read("cpu.max")
        .or_else(|| Some(read("cpu.cfs_quota_us")? + &read("cpu.cfs_period_us")?))?;
    let mut numbers = text.split_ascii_whitespace().map(str::parse::<u64>);
    numbers.next()?.ok()?.saturating_mul(100).checked_div(numbers.next()?.ok()?)
}

fn read_quota(folder: &Path) -> Option<Quota> {
    let text = read_to_string(folder.join("cpu.stat")).unwrap_or_default();
    let number = |key| text.lines().find_map(|line| line.strip_prefix(key)?.parse::<u64>().ok());
    let throttled = number("nr_throttled ").unwrap_or(0).saturating_mul(100);
    let throttled_percent = throttled.checked_div(number("nr_periods ").unwrap_or(0)).unwrap_or(0);
    Some(Quota { hundredths: read_limit(folder)?, throttled_percent })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn quota_among(files: &[(&str, &str)], cgroups: &str) -> Option<(u64, u64)> {
        let mounts = tempfile::tempdir().unwrap();
        for (name, text) in files {
            let path = mounts.path().join(name);
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            std::fs::write(path, text).unwrap();
        }
        let quota = read_quota(&tightest_folder(mounts.path(), cgroups)?)?;
        Some((quota.hundredths, quota.throttled_percent))
    }

    const STAT: &str = "usage_usec 9\nnr_periods 200\nnr_throttled 50\nthrottled_usec 7\n";

    #[test]
    fn the_tightest_quota_above_the_process_counts() {
        let files = [
            ("pod/cpu.max", "150000 100000\n"),
            ("pod/cpu.stat", STAT),
            ("pod/app/cpu.max", "400000 100000\n"),
            ("pod/app/job/cpu.max", "max 100000\n"),
            ("other/cpu.max", "1000 100000\n"),
        ];
        assert_eq!(quota_among(&files, "0::/pod/app/job\n"), Some((150, 25)));
        assert_eq!(quota_among(&files, "0::/\n"), None);
    }

    #[test]
    fn a_container_of_version_1_sees_its_own_cgroup_at_the_mount() {
        let cgroups = "4:cpuset:/docker/ab\n3:cpu,cpuacct:/docker/ab\n0::/\n";
        let (period, stat) = (("cpu/cpu.cfs_period_us", "100000\n"), ("cpu/cpu.stat", STAT));
        let with = |quota| quota_among(&[("cpu/cpu.cfs_quota_us", quota), period, stat], cgroups);
        assert_eq!((with("50000\n"), with("-1\n")), (Some((50, 25)), None));
    }

    #[test]
    fn files_that_make_no_sense_give_no_quota() {
        for text in ["", "5", "5 0", "x y"] {
            assert_eq!(quota_among(&[("cpu.max", text)], "0::/\n"), None, "{text}");
        }
        assert_eq!(quota_among(&[("cpu.max", "5 5")], "nonsense"), None);
    }
}
