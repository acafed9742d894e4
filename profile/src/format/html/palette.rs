//! The colours of the page and of both flamegraphs. Each meaning has one colour, and it is set here.

/// One meaning, as `0xRRGGBB` on a light and on a dark screen.
#[derive(Clone, Copy)]
pub(crate) struct Color {
    /// Style sheets say `var(--name)`.
    pub name: &'static str,
    light: u32,
    dark: u32,
}

const fn color(name: &'static str, light: u32, dark: u32) -> Color {
    Color { name, light, dark }
}

/// The ground on which frames and text are drawn.
pub(crate) const CARD: Color = color("card", 0xffffff, 0x181c22);
pub(crate) const INK: Color = color("ink", 0x1c2128, 0xe8ecf1);
/// Text that matters less.
pub(crate) const SOFT: Color = color("soft", 0x57606a, 0x9aa4b2);
/// What can be clicked, or has the focus.
pub(crate) const ACCENT: Color = color("accent", 0x0b62d6, 0x6cb0ff);
/// The ground of code, and of a frame that only holds others.
pub(crate) const CODE: Color = color("code", 0xeef0f3, 0x262c35);
pub(crate) const WARNING: Color = color("warning", 0xc2570c, 0xf5a25d);

/// Work on the main thread, work in a group, and a wait anywhere.
pub(crate) const MAIN: Color = color("main", 0xf7b36b, 0x9c5716);
pub(crate) const PARALLEL: Color = color("parallel", 0x86cdb4, 0x1c6f58);
pub(crate) const WAIT: Color = color("wait", 0xbcc5e0, 0x4a5478);
/// What a search found.
pub(crate) const MATCH: Color = color("match", 0xffe066, 0x7d6500);

/// The paths of a comparison.
pub(crate) const SAME: Color = color("same", 0xdfe2e6, 0x363c46);
pub(crate) const SLOWER: Color = color("slower", 0xf0614f, 0xc4382b);
pub(crate) const FASTER: Color = color("faster", 0x4d9bf0, 0x1f6bc9);

const ALL: [Color; 16] = [
    color("page", 0xf5f6f8, 0x0f1216),
    color("line", 0xdde1e6, 0x2e343d),
    color("selected", 0xe2edfc, 0x1f3350),
    CARD,
    INK,
    SOFT,
    ACCENT,
    CODE,
    WARNING,
    MAIN,
    PARALLEL,
    WAIT,
    MATCH,
    SAME,
    SLOWER,
    FASTER,
];

impl Color {
    /// Such as `#f7b36b`, on a light screen.
    pub fn hex(self) -> String {
        format!("#{:06x}", self.light)
    }

    /// Red, green and blue on a light screen.
    #[cfg(all(feature = "flamegraph", not(target_os = "unknown")))]
    pub fn rgb(self) -> [u8; 3] {
        let [_, red, green, blue] = self.light.to_be_bytes();
        [red, green, blue]
    }
}

/// A style sheet with a variable for each colour, which follows the system's light or dark.
pub(crate) fn css_variables() -> String {
    let (mut light, mut dark) = (String::new(), String::new());
    for color in ALL {
        light += &format!("--{}:{};", color.name, color.hex());
        dark += &format!("--{}:#{:06x};", color.name, color.dark);
    }
    format!(":root{{{light}}}\n@media(prefers-color-scheme:dark){{:root{{{dark}}}}}\n")
}
