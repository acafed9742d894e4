//! The parts of an output's name that tell the processes of a job apart.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use super::ranks::{Rank, array_task};

/// An output's path with its placeholders filled in.
pub(super) struct Expanded {
    pub path: PathBuf,
    /// It had `+rank`, so it needs no other mark of the rank.
    pub has_rank: bool,
}

/// Turns `timers.json+host+pid` into `timers.<host>.<pid>.json`.
///
/// Placeholders follow the extension, because any text before it is a valid name already.
pub(super) fn expand(path: &Path) -> Expanded {
    let (mut tags, mut has_rank) = (Vec::new(), false);
    let mut extension = path.extension().and_then(|text| text.to_str()).unwrap_or_default();
    while let Some((rest, placeholder)) = extension.rsplit_once('+') {
        tags.push(match placeholder {
            "pid" => std::process::id().to_string(),
            "host" => host(),
            "rank" => {
                has_rank = true;
                format!("rank{}", Rank::from_environment().map_or(0, |rank| rank.rank))
            }
            _ => return Expanded { path: path.into(), has_rank: false },
        });
        extension = rest;
    }
    if tags.is_empty() {
        return Expanded { path: path.into(), has_rank };
    }
    tags.reverse();
    Expanded { path: renamed(&path.with_extension(extension), &tags.join("."), None), has_rank }
}

/// What the launcher adds to every output's name: the task of a job array, and the rank.
pub(super) fn launcher_tags() -> [Option<String>; 2] {
    let rank = Rank::from_environment().filter(|rank| rank.size != Some(1));
    [
        array_task().map(|task| format!("task{task}")),
        rank.map(|rank| format!("rank{}.{}", rank.rank, host())),
    ]
}

pub(super) fn host() -> String {
    file_safe(&crate::sys::host::name().unwrap_or_default())
}

/// `text` as a part of a file's name.
pub(super) fn file_safe(text: &str) -> String {
    let safe = |c: char| if c.is_ascii_alphanumeric() || c == '_' { c } else { '-' };
    text.chars().map(safe).collect()
}

/// `timers.json` becomes `timers.<tag>.json`, or gets another extension.
pub(super) fn renamed(path: &Path, tag: &str, new_extension: Option<&str>) -> PathBuf {
    let mut stem = PathBuf::from(path.file_name().unwrap_or_default());
    let mut extension = OsString::new();
    let is_double = stem.extension().is_some_and(|last| last.eq_ignore_ascii_case("gz"));
    for _ in 0..=usize::from(is_double) {
        let last = stem.extension().unwrap_or_default();
        extension = [".".as_ref(), last, &extension].into_iter().collect();
        stem.set_extension("");
    }
    let extension = new_extension.map_or(extension, OsString::from);
    let parts = [stem.as_os_str(), ".".as_ref(), tag.as_ref(), &extension];
    path.with_file_name(parts.into_iter().collect::<OsString>())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tag_goes_before_the_whole_extension() {
        let name = |path, extension| renamed(Path::new(path), "rank3", extension);
        assert_eq!(name("runs/v1.2.json", None), Path::new("runs/v1.2.rank3.json"));
        assert_eq!(name("runs/t.pb.gz", None), Path::new("runs/t.rank3.pb.gz"));
        assert_eq!(name("runs/t.svg", Some(".json")), Path::new("runs/t.rank3.json"));
        assert_eq!(file_safe("../a b#1"), "---a-b-1");
    }

    #[test]
    fn placeholders_count_only_after_the_extension() {
        let expanded = |path: &str| expand(path.as_ref()).path;
        let both = format!("a+pid/t.{}.{}.pb.gz", host(), std::process::id());
        assert_eq!(expanded("a+pid/t.pb.gz+host+pid"), Path::new(&both));
        for same in ["t+pid.json", "t.{pid}.json", "t.%p.json", "t.json+pid.json", "t.json+x+pid"] {
            assert_eq!(expanded(same), Path::new(same));
        }
    }
}
