//! Timed code inside the global allocator, what the recorder asks of that allocator, and counting.

#[allow(dead_code)]
#[path = "support/alone.rs"]
mod alone;
#[cfg(feature = "why")]
#[path = "allocator/counting.rs"]
mod counting;

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::hint::black_box;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use timertree::{Allocator, add_counter, capture, context, scope, snapshot, timed};

/// An allocator that is timed while it holds its own lock, so that any reentry would deadlock.
struct Locked(AtomicBool);

#[global_allocator]
static ALLOCATOR: Allocator<Locked> = Allocator::new(Locked(AtomicBool::new(false)));

thread_local! {
    static ALLOCATIONS: Cell<u64> = const { Cell::new(0) };
    static EXITS: Cell<bool> = const { Cell::new(false) };
    static AT_NEXT_ALLOCATION: Cell<Option<fn()>> = const { Cell::new(None) };
    static HOLDS_LOCK: Cell<bool> = const { Cell::new(false) };
}

impl Locked {
    fn with<T>(&self, name: &'static str, run: impl FnOnce() -> T) -> T {
        if HOLDS_LOCK.replace(true) {
            std::process::abort();
        }
        while self.0.swap(true, SeqCst) {
            std::thread::yield_now();
        }
        let result = {
            let _scope = scope(name);
            run()
        };
        self.0.store(false, SeqCst);
        HOLDS_LOCK.set(false);
        result
    }
}

// SAFETY: it passes every call on to `System`.
#[timed(name = "heap")]
unsafe impl GlobalAlloc for Locked {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        if EXITS.take() {
            std::process::exit(0);
        }
        if let Some(hook) = AT_NEXT_ALLOCATION.take() {
            hook();
        }
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        self.with("locked", || {
            add_counter("bytes", layout.size() as u64);
            // SAFETY: the caller's promise is the same.
            unsafe { System.alloc(layout) }
        })
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: the caller's promise is the same.
        self.with("locked", || unsafe { System.dealloc(block, layout) });
    }
}

#[test]
fn a_timed_allocator_is_counted_exactly() {
    let ((), profile) = capture(|| {
        let _fill = scope("fill");
        (0..100).for_each(|_| drop(black_box(Box::new([0u8; 24]))));
    });
    assert_eq!(profile.find(&["fill", "heap::alloc", "locked"]).unwrap().count(), 100);
    assert_eq!(profile.find(&["fill", "heap::dealloc"]).unwrap().count(), 100);
    assert_eq!(profile.counter("bytes"), Some(2400));
}

#[test]
fn threads_come_and_go_under_a_timed_allocator() {
    // A bad value is warned of from inside the very first allocation.
    alone::alone_with(&[("TIMERTREE", "maybe")], || {
        timertree::__private::claim_root();
        let context = context();
        for _ in 0..200 {
            let context = context.clone();
            let job = move || {
                let _group = context.enter("jobs");
                drop(scope(String::from("job")));
                drop(snapshot());
            };
            std::thread::spawn(job).join().unwrap();
        }
        assert_eq!(snapshot().find(&["jobs", "job"]).unwrap().count(), 200);
    });
}

#[test]
fn scopes_never_call_the_global_allocator() {
    let before = ALLOCATIONS.get();
    for _ in 0..10_000 {
        let _outer = scope("outer");
        let _inner = timertree::wait("inner");
        timertree::set_gauge("gauge", 1.0);
    }
    assert_eq!(ALLOCATIONS.get(), before);
}

#[test]
fn an_exit_in_the_middle_of_a_snapshot_does_not_hang() {
    let errors = alone::alone_with(&[], || {
        let _recording = timertree::start();
        std::thread::spawn(|| {
            std::thread::sleep(std::time::Duration::from_secs(30));
            std::process::abort();
        });
        // The harness will not get to say so.
        println!("1 passed");
        EXITS.set(true);
        drop(snapshot());
        unreachable!("a snapshot allocates");
    });
    assert!(errors.unwrap().contains("the last profile is not saved"));
}

/// Leaving a known span allocates only if it saves, so the hook runs in the middle of a save.
#[test]
#[cfg(feature = "tracing_0_1")]
fn other_threads_enter_a_span_while_its_exit_saves() {
    use std::time::{Duration, Instant};
    use tracing_subscriber::prelude::*;

    static IS_SAVING: AtomicBool = AtomicBool::new(false);
    static HAS_ENTERED: AtomicBool = AtomicBool::new(false);
    static WAS_IN_TIME: AtomicBool = AtomicBool::new(false);
    fn is_set_soon(flag: &AtomicBool) -> bool {
        let began = Instant::now();
        while !flag.load(SeqCst) && began.elapsed() < Duration::from_secs(30) {
            std::thread::sleep(Duration::from_millis(1));
        }
        flag.load(SeqCst)
    }
    fn hook() {
        IS_SAVING.store(true, SeqCst);
        WAS_IN_TIME.store(is_set_soon(&HAS_ENTERED), SeqCst);
    }

    alone::alone(|| {
        let folder = tempfile::tempdir().unwrap();
        let config = timertree::Config::new().output(folder.path().join("timers.json"));
        let _recording = config.without_threads().save_every(Duration::from_millis(1)).start();
        tracing_subscriber::registry().with(timertree::tracing_layer()).init();
        let span = tracing::info_span!("shared");
        span.in_scope(|| {});
        std::thread::scope(|threads| {
            threads.spawn(|| {
                assert!(is_set_soon(&IS_SAVING));
                span.in_scope(|| HAS_ENTERED.store(true, SeqCst));
            });
            let has_saved = (0..10_000).any(|_| {
                span.in_scope(|| {
                    std::thread::sleep(Duration::from_millis(2));
                    AT_NEXT_ALLOCATION.set(Some(hook));
                });
                AT_NEXT_ALLOCATION.take().is_none()
            });
            assert!(has_saved);
        });
        assert!(WAS_IN_TIME.load(SeqCst));
    });
}
