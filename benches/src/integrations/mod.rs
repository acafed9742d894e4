//! The cost of the other ways into the tree: generics, iterators, plugins and `tracing`.
//!
//! A process alternates short batches, and keeps the quickest of each kind. So other work on the
//! machine hardly matters.

mod calls;

use std::ffi::CString;
use std::time::Instant;

use tracing::Dispatch;
use tracing::dispatcher::with_default;
use tracing_subscriber::prelude::*;

use self::calls::{CALLS, KINDS};
use crate::profiles::timed_calls;
use crate::rounds::{Spread, in_child};
use crate::settings;
use crate::shapes::SCOPES;
use crate::timers::CLOCK;
use crate::tools::{cargo, here};

const BATCHES: u64 = 1000;

const LAYERS: &[&str] = &[
    "tracing_layer()",
    #[cfg(feature = "tracing-flame")]
    "tracing-flame",
];

/// The nanoseconds of one call in the quickest batch of each kind, and last those of the bare clock.
fn quickest(kinds: &[&dyn Fn()]) -> Vec<f64> {
    let clock = || (0..CALLS / SCOPES).for_each(|_| (CLOCK.leaf)());
    let mut least = vec![f64::MAX; kinds.len() + 1];
    for _ in 0..BATCHES {
        for (least, batch) in least.iter_mut().zip(kinds.iter().chain([&(&clock as _)])) {
            let start = Instant::now();
            batch();
            *least = least.min(start.elapsed().as_secs_f64() * 1e9 / CALLS as f64);
        }
    }
    least
}

fn load_plugin() -> extern "C" fn(usize) {
    let program = std::env::current_exe().expect("this program's path");
    let path = program.with_file_name("examples/libplugin.so").into_os_string();
    let path = CString::new(path.into_encoded_bytes()).expect("a path has no NUL");
    // SAFETY: both strings end with a NUL, and the plugin's `batch` has this type.
    let batch: Option<extern "C" fn(usize)> = unsafe {
        let plugin = libc::dlopen(path.as_ptr(), libc::RTLD_NOW);
        assert!(!plugin.is_null(), "cannot load {path:?}");
        std::mem::transmute(libc::dlsym(plugin, c"batch".as_ptr()))
    };
    batch.expect("the plugin exports it")
}

fn measure_calls(kind: usize) -> Vec<f64> {
    let (plugin, _recording) = (load_plugin(), timertree::start());
    let nanos = quickest(&[&|| calls::batch(kind), &|| plugin(kind)]);
    assert_eq!(timed_calls(&timertree::snapshot()), 2 * BATCHES * CALLS);
    nanos
}

/// The costs of a span and of a later entry, first with an empty layer and then with this one.
fn measure_layer(layer: &str) -> Vec<f64> {
    struct Empty;
    impl<S: tracing::Subscriber> tracing_subscriber::Layer<S> for Empty {}

    let registry = tracing_subscriber::registry;
    let empty = Dispatch::new(registry().with(Empty));
    let measured = match layer {
        #[cfg(feature = "tracing-flame")]
        "tracing-flame" => {
            Dispatch::new(registry().with(tracing_flame::FlameLayer::new(std::io::sink())))
        }
        _ => Dispatch::new(registry().with(timertree::tracing_layer())),
    };
    let made = || (0..CALLS).for_each(|_| tracing::info_span!("leaf").in_scope(|| {}));
    let entered = || {
        let task = tracing::info_span!("task");
        (0..CALLS).for_each(|_| task.in_scope(|| {}));
    };
    let in_request = |dispatch, batch: &dyn Fn()| {
        with_default(dispatch, || tracing::info_span!("request").in_scope(batch));
    };
    let nanos = quickest(&[
        &|| in_request(&empty, &made),
        &|| in_request(&empty, &entered),
        &|| in_request(&measured, &made),
        &|| in_request(&measured, &entered),
    ]);
    let calls = if layer == "tracing_layer()" { BATCHES * (CALLS + 3) } else { 0 };
    assert_eq!(timed_calls(&timertree::snapshot()), calls);
    nanos
}

pub fn measure(arguments: &[&str]) -> Vec<f64> {
    let [name] = arguments else { panic!("expected a kind of call or a layer") };
    match KINDS.iter().position(|(kind, _)| kind == name) {
        Some(kind) => measure_calls(kind),
        None => measure_layer(name),
    }
}

fn rounds_of(name: &str) -> Vec<Vec<f64>> {
    (0..settings::rounds()).map(|_| in_child(&["integrations", name])).collect()
}

pub fn report() {
    let features = if cfg!(feature = "peers") {
        "peers"
    } else if cfg!(feature = "tracing-flame") {
        "tracing-flame"
    } else {
        ""
    };
    // With the same features, the plugin reuses this program's build of timertree.
    let build = ["build", "--release", "--example=plugin", "--no-default-features", "--features"];
    cargo(here(), &[&build[..], &[features]].concat());

    println!(
        "The quickest of {BATCHES} batches; median (lowest–highest) of {} processes.\n",
        settings::rounds()
    );
    println!("{:26}{:26}from a plugin, over that", "", "over two clock reads");
    for (name, _) in KINDS {
        let rounds = rounds_of(name);
        let ratio = |a: usize, b: usize| rounds.iter().map(|n| n[a] / n[b]).collect::<Spread>();
        println!("{name:26}{:26}{}", ratio(0, 2), ratio(1, 0));
    }

    println!(
        "\n{:26}{:44}each later entry",
        "over two clock reads", "a span, from its making to its close"
    );
    for layer in LAYERS {
        let rounds = rounds_of(layer);
        let cell = |kind: usize| {
            let empty: Spread = rounds.iter().map(|n| n[kind] / n[4]).collect();
            let added: Spread = rounds.iter().map(|n| (n[kind + 2] - n[kind]) / n[4]).collect();
            format!("adds {added} to {:.2}", empty.median)
        };
        println!("{layer:26}{:44}{}", cell(0), cell(1));
    }
    println!();
}
