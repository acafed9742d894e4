//! What must hold for any profile that a reader lets through.

use timertree_profile::format::Format;
use timertree_profile::format::load::read_json;
use timertree_profile::format::options::ViewOptions;

use timertree::Profile;

/// Merges `profile`, and writes it in a format and view that `choice` picks.
pub fn exercise(profile: &Profile, choice: usize) {
    let flag = |bit: usize| (choice / Format::ALL.len()) >> bit & 1 == 1;
    let width = flag(0).then_some(choice % 100);
    let options = ViewOptions {
        width,
        flat: flag(1),
        nested: flag(1),
        per_worker: flag(2),
        unfold: flag(4),
        ..ViewOptions::default()
    };
    let merged = flag(3).then(|| Profile::parallel("ranks", [profile, profile]));
    let format = Format::ALL[choice % Format::ALL.len()].format;
    let profile = merged.as_ref().unwrap_or(profile);
    if format == Format::Perfetto && profile.timeline.is_none() {
        return;
    }
    let bytes = written(format, profile, &options);
    if !format.is_binary() {
        let text = String::from_utf8(bytes).unwrap();
        assert!(!text.contains(['\u{1b}', '\u{0}', '\u{1}']));
    }
}

/// JSON that is written, read and written again is the same.
pub fn assert_saves_whole(profile: &Profile) {
    let json = written(Format::Json, profile, &ViewOptions::default());
    let again = read_json(&json[..], "output").unwrap();
    assert!(written(Format::Json, &again, &ViewOptions::default()) == json);
}

pub fn written(format: Format, profile: &Profile, options: &ViewOptions) -> Vec<u8> {
    let mut bytes = Vec::new();
    format.write(profile, options, &mut bytes).unwrap();
    bytes
}
