//! Methods, trait defaults and whole `impl` blocks.

#![forbid(unsafe_code)]

use std::rc::Rc;

use timertree::timed;

use crate::{block_on, recorded};

pub struct Env<T, const N: usize>(T);

#[timed]
impl<T: Copy> Env<T, { 1 + 1 }> {
    #![allow(clippy::unused_self)]

    const LIMIT: u8 = 3;

    const fn new(state: T) -> Self {
        Self(state)
    }

    fn step(&mut self) -> T {
        self.observe();
        self.hidden();
        self.hidden_if();
        self.0
    }

    #[timed(name = "look", wait)]
    fn observe(&self) {}

    #[timed(skip)]
    fn hidden(&self) {}

    #[cfg_attr(test, timed(skip))]
    fn hidden_if(&self) {}

    #[cfg_attr(not(test), timed(skip))]
    fn shown_unless(&self) {}

    #[cfg(any())]
    fn absent(&self) {
        does_not_exist();
    }

    async fn shared(self: Rc<Self>) -> u8 {
        Self::LIMIT
    }
}

#[test]
fn an_impl_times_each_method_once_but_for_const_and_skip() {
    let run = || {
        let mut env = Env::new(5);
        assert_eq!(env.step(), 5);
        env.shown_unless();
        assert_eq!(block_on(Rc::new(env).shared()), 3);
    };
    let paths = ["shared 1", "shown_unless 1", "step 1", "step/look 1"];
    assert_eq!(recorded(run), paths.map(|path| format!("impls::Env<_, {{ 1 + 1 }}>::{path}")));
}

trait Gym {
    type Action;

    fn act(&self) -> Self::Action;

    #[timed]
    fn twice(&self) {
        self.act();
        self.act();
    }
}

struct Left;
struct Right;

#[timed]
impl Gym for Left {
    type Action = ();
    fn act(&self) {}
}

mod apart {
    use super::{Gym, Right, timed};

    impl Gym for Right {
        type Action = ();
        #[timed]
        fn act(&self) {}
    }

    #[timed(name = "right")]
    impl Right {
        pub fn r#type() {}
    }

    impl Right {
        #[timed]
        pub fn inherent() {}
    }
}

#[test]
fn methods_are_named_by_their_type_wherever_the_impl_stands() {
    let run = || {
        Left.twice();
        Right.twice();
        Right::r#type();
        Right::inherent();
    };
    let paths = [
        "impls::Gym::twice 2",
        "impls::Gym::twice/<impls::Left as impls::Gym>::act 2",
        "impls::Gym::twice/<impls::Right as impls::Gym>::act 2",
        "impls::Right::inherent 1",
        "right::type 1",
    ];
    assert_eq!(recorded(run), paths);
}

#[async_trait::async_trait]
trait Service {
    async fn call(&mut self, _: u8, job: (u8, u8)) -> u8;
}

#[timed(name = "before")]
#[async_trait::async_trait]
impl Service for Left {
    async fn call(&mut self, _: u8, (a, b): (u8, u8)) -> u8 {
        self.act();
        a + b
    }
}

#[async_trait::async_trait]
#[timed(name = "after")]
impl Service for Right {
    async fn call(&mut self, first: u8, job: (u8, u8)) -> u8 {
        Left.call(first, job).await
    }
}

#[test]
fn it_goes_before_or_after_async_trait() {
    let paths = recorded(|| assert_eq!(block_on(Right.call(0, (1, 2))), 3));
    let act = "after::call/before::call/<impls::Left as impls::Gym>::act 1";
    assert_eq!(paths, ["after::call 1", "after::call/before::call 1", act]);
}
