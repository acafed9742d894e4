//! Free functions of every shape.

#![forbid(unsafe_code)]

use std::fmt::Display;

use timertree::timed;

use crate::recorded;

mod a {
    #[timertree::timed]
    pub fn run() {}
}

mod b {
    #[timertree::timed]
    pub(crate) fn run() {
        super::a::run();
    }
}

#[test]
fn functions_of_one_name_in_two_modules_are_two_nodes() {
    let run = || {
        a::run();
        b::run();
    };
    let paths =
        ["functions::a::run 1", "functions::b::run 1", "functions::b::run/functions::a::run 1"];
    assert_eq!(recorded(run), paths);
}

#[timed]
fn generic<'a, T: Copy + 'a, const N: usize>(items: &'a [T; N]) -> impl Iterator<Item = T> + 'a
where
    [T; N]: Sized,
{
    items.iter().copied()
}

#[test]
fn all_instances_of_a_generic_function_are_one_node() {
    let run = || assert_eq!(generic(&[1u8, 2]).count() + generic(&["a"; 3]).count(), 5);
    assert_eq!(recorded(run), ["functions::generic 2"]);
}

struct Point {
    x: i32,
    y: i32,
}

#[timed]
fn patterns((a, mut b): (i32, i32), Point { x, y }: Point, [first, ..]: [i32; 2], _: u8) -> i32 {
    b += x;
    a + b + y + first
}

#[timed]
fn boxed(early: bool, text: impl Display + 'static) -> Box<dyn Display> {
    if early {
        return Box::new(1);
    }
    Box::new(text)
}

#[timed]
fn never() -> ! {
    std::panic::resume_unwind(Box::new(()))
}

#[timed]
fn r#match(r#in: u8) -> u8 {
    #![allow(unused_variables)]
    //! Inner docs.
    const STEP: u8 = 1;
    fn helper(x: u8) -> u8 {
        x + STEP
    }
    let unused = 0;
    helper(r#in)
}

#[rustfmt::skip]
#[timed]
fn one_line(x: u8) -> u8 { x + 1 }

#[test]
fn signatures_and_bodies_of_every_shape_work() {
    let run = || {
        assert_eq!(patterns((1, 2), Point { x: 3, y: 4 }, [5, 0], 0), 15);
        assert_eq!(format!("{}{}", boxed(true, 'a'), boxed(false, 'b')), "1b");
        assert!(std::panic::catch_unwind(|| never()).is_err());
        assert_eq!(r#match(1) + one_line(1), 4);
    };
    let names = ["boxed 2", "match 1", "never 1", "one_line 1", "patterns 1"];
    assert_eq!(recorded(run), names.map(|name| format!("functions::{name}")));
}

macro_rules! make {
    ($visibility:vis $name:ident($argument:ident: $kind:ty) -> $output:ty $body:block) => {
        #[timed]
        $visibility fn $name($argument: $kind) -> $output $body
    };
    ($name:literal, $sample:expr, $item:item) => {
        #[timed(name = $name, sample = $sample)]
        $item
    };
}

make!(pub doubled(x: u8) -> u8 { x * 2 });
make!("given", 8, fn whole() {});

#[test]
fn functions_made_by_macros_are_timed() {
    let run = || {
        assert_eq!(doubled(2), 4);
        whole();
    };
    assert_eq!(recorded(run), ["functions::doubled 1", "given 1"]);
}

#[test]
fn a_name_holds_no_closure() {
    let run = || {
        #[timed]
        fn inner() {}
        inner();
    };
    assert_eq!(recorded(run), ["functions::a_name_holds_no_closure::inner 1"]);
}

/// It expands where the prelude's names mean something else.
#[no_implicit_prelude]
mod bare {
    #[::timertree::timed]
    pub fn plain() {}

    #[::timertree::timed(wait)]
    pub async fn waiting() {}
}

#[test]
fn it_needs_no_prelude() {
    let run = || {
        bare::plain();
        crate::block_on(bare::waiting());
    };
    assert_eq!(recorded(run), ["functions::bare::plain 1", "functions::bare::waiting 1"]);
}
