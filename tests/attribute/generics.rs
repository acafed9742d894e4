//! A node for each instantiation.

#![forbid(unsafe_code)]

use std::future::ready;

use timertree::timed;

use crate::block_on;

fn recorded(run: impl FnOnce()) -> Vec<String> {
    crate::recorded(run).iter().map(|path| path.replace("generics::", "")).collect()
}

#[timed(generics)]
trait Layer {
    fn forward(&self) {}
}

struct Conv;
struct Pool<T>(T);

impl Layer for Conv {}
impl<T> Layer for Pool<T> {}

#[test]
fn each_type_that_uses_a_default_method_has_a_node() {
    let layers: [&dyn Layer; 4] = [&Conv, &Pool(0u8), &Conv, &Pool(0i8)];
    let paths = [
        "<Conv as Layer>::forward 2",
        "<Pool<i8> as Layer>::forward 1",
        "<Pool<u8> as Layer>::forward 1",
    ];
    assert_eq!(recorded(|| layers.iter().for_each(|layer| layer.forward())), paths);
}

#[timed(generics)]
fn sized<T, const N: usize>(depth: u8) {
    if depth > 0 {
        sized::<T, N>(depth - 1);
    }
}

#[timed(generics, sample = 8)]
fn sampled(_: impl Copy) {}

#[timed(generics, wait)]
async fn later<T>(value: T) -> T {
    ready(value).await
}

#[test]
fn functions_of_every_kind_have_a_node_for_each_instantiation() {
    let run = || {
        sized::<u8, 1>(2);
        sized::<u8, 2>(0);
        (0..500u16).for_each(sampled);
        sampled(true);
        block_on(later(1u8));
        block_on(later('c'));
    };
    let paths = [
        "later<char> 1",
        "later<u8> 1",
        "sampled<bool> 1",
        "sampled<u16> 500",
        "sized<u8, 1> 3",
        "sized<u8, 2> 1",
    ];
    assert_eq!(recorded(run), paths);
}

#[test]
fn a_closure_among_the_types_is_named_as_one() {
    fn caller() {
        sampled(|| {});
    }
    let paths = recorded(caller);
    assert!(paths[0].ends_with("::caller::{{closure}}> 1"), "{paths:?}");
}
