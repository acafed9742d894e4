//! Takes out of a name what differs from call to call or from run to run, so that paths add up and
//! two runs compare.

use std::borrow::Cow;

pub fn without_ids(name: &str) -> Cow<'_, str> {
    // torch.profiler numbers its steps.
    if name.starts_with("ProfilerStep#") {
        return "ProfilerStep".into();
    }
    without_address(name).or_else(|| without_os_id(name)).map_or(name.into(), Cow::Owned)
}

/// Python's `<built-in method add of Tensor object at 0x7f3a>`. In torch's stacks a space is `_`.
fn without_address(name: &str) -> Option<String> {
    let (start, digits) = name.strip_suffix('>')?.rsplit_once("0x")?;
    let start = start.strip_suffix(" at ").or(start.strip_suffix("_at_"))?;
    digits.bytes().all(|byte| byte.is_ascii_hexdigit()).then(|| format!("{start}>"))
}

/// py-spy's `process 812:"python train.py"` and `thread (815): MainThread`.
fn without_os_id(name: &str) -> Option<String> {
    if let Some(rest) = name.strip_prefix("process ") {
        let (id, command) = rest.split_once(":\"")?;
        return id.parse::<u32>().is_ok().then(|| format!("process \"{command}"));
    }
    let (id, rest) = name.strip_prefix("thread (")?.split_once(')')?;
    let is_id = u64::from_str_radix(id.trim_start_matches("0x"), 16).is_ok();
    is_id.then(|| format!("thread{rest}"))
}
