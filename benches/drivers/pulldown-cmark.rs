//! Renders Markdown as HTML, `repeats` times.

use pulldown_cmark::{Options, Parser, html};

pub fn run(input: &[u8], repeats: u32) -> Vec<u8> {
    let markdown = str::from_utf8(input).expect("the input is UTF-8");
    let options =
        Options::ENABLE_TABLES | Options::ENABLE_FOOTNOTES | Options::ENABLE_STRIKETHROUGH;
    let mut page = String::new();
    for _ in 0..repeats {
        page.clear();
        html::push_html(&mut page, Parser::new_ext(markdown, options));
    }
    page.into()
}
