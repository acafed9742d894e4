//! What a worker knows of its parent before it connects: the content of `TIMERTREE_PARENT`.

use std::ffi::CStr;

use super::WorkerConfig;
use super::wire::{self, FixedFields, Registration};
use crate::Error;
use crate::worker_env::{self, NamedSetting, ParentVariable};

/// The first field. Workers of wire version 1 accept no other value and no other fields, so whatever
/// is new goes into the named settings.
const LAYOUT: u8 = 1;

/// The named setting that holds the parent's wire version, in one byte. Version 1 does not send it.
const WIRE_VERSION: &str = "wire";

#[derive(Clone, Debug, PartialEq)]
pub(super) struct ParentInfo {
    /// The path of the socket. It is empty if the parent could not listen, and has warned of that.
    pub address: String,
    /// The newest wire version that the parent reads.
    pub wire_version: u8,
    pub registration: Registration,
    /// The config and the switch apply until the parent answers with the current ones.
    pub config: WorkerConfig,
    pub switch: Option<bool>,
}

impl ParentInfo {
    /// The value of the variable, with this process's values of the inherited variables in it.
    pub fn export(&self) -> String {
        let mut inherited = Vec::new();
        for name in worker_env::INHERITED {
            let value = worker_env::with_inherited(name, <[u8]>::to_vec);
            if (1..=worker_env::MAX_INHERITED).contains(&value.len()) {
                inherited.push((name.to_string_lossy().into_owned(), value));
            }
        }
        self.to_text(inherited)
    }

    /// Reads `variable`. Returns `None` if it is unset or empty.
    pub fn import(variable: &CStr) -> Result<Option<Self>, Error> {
        let variable = variable.to_string_lossy();
        let Some(text) = std::env::var_os(&*variable).filter(|text| !text.is_empty()) else {
            return Ok(None);
        };
        text.to_str().and_then(Self::from_text).map(Some).ok_or_else(|| {
            Error::new(format_args!(
                "cannot report to a parent: {variable} was not set by this version of timertree"
            ))
        })
    }

    fn to_text(&self, mut settings: Vec<NamedSetting>) -> String {
        let Registration { location, number, group } = &self.registration;
        let fields = (LAYOUT, location, number, group, self.config.fixed_fields(), self.switch);
        let fields = postcard::to_stdvec(&fields).unwrap_or_default();
        settings.push((WIRE_VERSION.into(), vec![self.wire_version]));
        settings.extend(self.config.named_settings());
        ParentVariable { fields, settings, address: self.address.clone() }.to_text()
    }

    fn from_text(text: &str) -> Option<Self> {
        let ParentVariable { fields, settings, address } = ParentVariable::from_text(text)?;
        let (layout, location, number, group, fixed, switch): (u8, _, _, _, FixedFields, _) =
            postcard::from_bytes(&fields).ok()?;
        (layout == LAYOUT).then(|| Self {
            address,
            wire_version: wire::named_value(&settings, WIRE_VERSION).unwrap_or(1),
            registration: Registration { location, number, group },
            config: WorkerConfig::from_wire(fixed, &settings),
            switch,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn example() -> ParentInfo {
        let parent_output = Some("/runs/a b.json".into());
        ParentInfo {
            address: "/tmp/a:b/socket".into(),
            wire_version: wire::VERSION,
            registration: Registration { location: 7, number: 300, group: "$(x)\0\n名前".into() },
            config: WorkerConfig { parent_output, max_overhead: Some(2.5), ..Default::default() },
            switch: Some(false),
        }
    }

    #[test]
    fn any_group_name_survives_and_other_text_is_refused() {
        let text = example().to_text(Vec::new());
        assert!(text.bytes().all(|byte| byte.is_ascii_graphic()));
        assert_eq!(ParentInfo::from_text(&text), Some(example()));
        for bad in ["", "yes", ":", "0:/a", "éé:/a", &text[2..], &format!("7f{}", &text[2..])] {
            assert_eq!(ParentInfo::from_text(bad), None, "{bad}");
        }
    }

    #[test]
    fn unknown_settings_are_skipped() {
        let text = example().to_text(vec![("from a later release".into(), vec![0xff, b'=', 0])]);
        assert_eq!(ParentInfo::from_text(&text), Some(example()));
    }

    #[test]
    fn a_parent_that_names_no_wire_version_has_version_1() {
        let text = example().to_text(Vec::new());
        let fields = text.split_once("FF").unwrap().0;
        let parent = ParentInfo::from_text(&format!("{fields}:/socket")).unwrap();
        assert_eq!((parent.wire_version, parent.config.max_overhead), (1, None));
        assert_eq!(parent.registration, example().registration);
    }
}
