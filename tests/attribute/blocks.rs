//! Whole modules and traits.

#![forbid(unsafe_code)]

use timertree::timed;

use crate::{block_on, recorded};

#[timed]
mod sim {
    //! Inner docs.
    #![allow(clippy::unused_self, clippy::items_after_statements)]

    use timertree::timed;

    pub struct Env<const N: usize = { 1 + 1 }>(pub fn(u8) -> u8);
    pub const LIMIT: usize = limit();

    const fn limit() -> usize {
        3
    }

    macro_rules! untouched {
        (fn $name:ident() {}) => {
            stringify!($name)
        };
    }

    pub fn run() -> &'static str {
        let step = |x| {
            fn in_closure(x: u8) -> u8 {
                x
            }
            in_closure(x)
        };
        Env::<2>(step).step();
        own();
        hidden();
        Hidden::call();
        inner::deeper::leaf();
        untouched! { fn name() {} }
    }

    impl<const N: usize> Env<N> {
        fn step(&self) {
            fn nested() {}
            nested();
            self.0(1);
        }
    }

    #[timed(name = "once", wait)]
    fn own() {}

    #[timed(skip)]
    fn hidden() {
        fn nested() {}
        nested();
    }

    struct Hidden;

    #[timed(skip)]
    impl Hidden {
        fn call() {}
    }

    mod inner {
        #[timertree::timed]
        pub mod deeper {
            pub fn leaf() {}
        }
    }

    pub async fn later((a, _): (u8, u8)) -> u8 {
        std::future::ready(a).await
    }
}

#[test]
fn a_module_times_each_function_in_it_once_but_for_const_and_skip() {
    let run = || assert_eq!((sim::run(), sim::LIMIT, block_on(sim::later((1, 2)))), ("name", 3, 1));
    // Older compilers leave out the name of a constant parameter.
    let plain = |path: &String| path.replace("blocks::sim::", "").replace("<N>", "<_>");
    let paths: Vec<_> = recorded(run).iter().map(plain).collect();
    let expected = [
        "later 1",
        "run 1",
        "run/Env<_>::step 1",
        "run/Env<_>::step/Env<_>::step::nested 1",
        "run/Env<_>::step/run::in_closure 1",
        "run/inner::deeper::leaf 1",
        "run/once 1",
    ];
    assert_eq!(paths, expected);
}

#[timed]
trait Gym<T>: Sized
where
    T: Fn() -> u8,
{
    const SIZE: usize = { 1 + 1 };

    fn required(&self);

    fn provided(&self, _: T) {
        self.required();
    }

    #[timed(skip)]
    fn hidden(&self) {}

    async fn later(&self) -> usize {
        std::future::ready(Self::SIZE).await
    }
}

impl Gym<fn() -> u8> for u8 {
    fn required(&self) {
        self.hidden();
    }
}

#[test]
fn a_trait_times_its_default_methods() {
    let run = || {
        0.provided(|| 1);
        assert_eq!(block_on(0.later()), 2);
    };
    assert_eq!(recorded(run), ["blocks::Gym::later 1", "blocks::Gym::provided 1"]);
}

macro_rules! named_module {
    ($(#[$attribute:meta] $item:item)*) => {
        #[timed(name = r#"a "b""#)]
        mod named {
            $(#[$attribute] $item)*
        }
    };
}

named_module! {
    #[doc = "Text."] pub fn r#free() {}
    #[derive(Clone)] pub struct Env<T>(pub T);
    #[doc = "Text."] impl<T> Default for Env<T> where T: Default {
        fn default() -> Self { Self(T::default()) }
    }
    #[timertree::timed(skip)] pub fn hidden() {}
}

#[test]
fn a_modules_name_stands_before_the_path_within_it() {
    let run = || {
        named::free();
        named::hidden();
        assert_eq!(named::Env::<u8>::default().0, 0);
    };
    assert_eq!(recorded(run), ["a \"b\"::Env::default 1", "a \"b\"::free 1"]);
}
