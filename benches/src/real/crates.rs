//! The crates that are timed. To add one, add an entry here and `drivers/NAME.rs`.

/// A crate's name and exact version on crates.io.
#[derive(Clone, Copy)]
pub struct Package(pub &'static str, pub &'static str);

pub struct RealCrate {
    pub package: Package,
    /// The crate is built with these features and no default ones.
    pub features: &'static [&'static str],
    /// Files inside packages, which are joined to make the input.
    pub input: &'static [(Package, &'static str)],
    /// The driver's second argument in a full run, and in a quick run.
    pub sizes: [u32; 2],
}

impl RealCrate {
    pub fn name(&self) -> &'static str {
        self.package.0
    }
}

const PULLDOWN_CMARK: Package = Package("pulldown-cmark", "0.13.6");
const OXIPNG: Package = Package("oxipng", "10.2.1");
const RHAI: Package = Package("rhai", "1.27.0");

const MARKDOWN: &[(Package, &str)] = &[
    (PULLDOWN_CMARK, "README.md"),
    (OXIPNG, "README.md"),
    (RHAI, "README.md"),
    (Package("tokio", "1.55.0"), "CHANGELOG.md"),
];

pub const CRATES: &[RealCrate] = &[
    RealCrate { package: PULLDOWN_CMARK, features: &["html"], input: MARKDOWN, sizes: [60, 1] },
    RealCrate {
        package: OXIPNG,
        features: &["parallel"],
        input: &[(Package("eframe", "0.38.1"), "data/icon.png")],
        sizes: [3, 1],
    },
    RealCrate { package: RHAI, features: &["std"], input: &[], sizes: [25, 12] },
    RealCrate {
        package: Package("ruzstd", "0.9.1"),
        features: &["std", "hash"],
        input: MARKDOWN,
        sizes: [30, 1],
    },
    RealCrate {
        package: Package("regex-lite", "0.1.9"),
        features: &["std", "string"],
        input: MARKDOWN,
        sizes: [10, 1],
    },
];
