//! The traits of every public type, and the signature of every function. To compile is to pass.

use std::borrow::Cow;
use std::fmt::{Debug, Display};
use std::future::{Future, Ready};
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{LockResult, Mutex, MutexGuard, RwLock, RwLockReadGuard, RwLockWriteGuard};
use std::time::Duration;

use timertree::{Config, Context, Error, Finding, Gauge, Node, Profile, Recording, Scope, Workers};
use timertree::{Timed, TimedCommand, TimedFuture, TimedLock};

trait AutoTraits: Send + Sync + Unpin + UnwindSafe + RefUnwindSafe {}
impl<T: Send + Sync + Unpin + UnwindSafe + RefUnwindSafe> AutoTraits for T {}

macro_rules! implements {
    ($type:ty: $($bounds:tt)+) => {{
        fn check<T: $($bounds)+>() {}
        check::<$type>();
    }};
}

fn traits() {
    implements!(Config: AutoTraits + Clone + Debug + Default + 'static);
    implements!(Context: AutoTraits + Clone + Debug + 'static);
    implements!(Error: AutoTraits + std::error::Error + 'static);
    implements!(Finding: AutoTraits + Clone + Debug + Display + 'static);
    implements!(Gauge: AutoTraits + Copy + Debug + PartialEq + 'static);
    implements!(Node<'_>: AutoTraits + Copy + Debug);
    implements!(Profile: AutoTraits + Clone + Debug + Default + Display + PartialEq + 'static);
    implements!(Profile: serde::Serialize + serde::de::DeserializeOwned);
    implements!(Recording: AutoTraits + Debug + 'static);
    implements!(Scope: Unpin + Debug + 'static);
    implements!(Timed<Ready<u8>>: AutoTraits + Debug + Future<Output = u8> + 'static);
    implements!(Timed<std::marker::PhantomPinned>: Debug + Send);
    implements!(Workers<'_>: AutoTraits + Copy + Debug);
    implements!(Command: TimedCommand);
    implements!(Mutex<[u8]>: TimedLock + ?Sized);
    implements!(RwLock<str>: TimedLock + ?Sized);
    #[cfg(feature = "diff")]
    implements!(timertree::Diff: AutoTraits + Clone + Debug + Display + 'static);
}

fn functions() {
    let _: fn() -> Recording = timertree::start;
    let _: [fn() -> Profile; 2] = [timertree::snapshot, timertree::take];
    let _: fn() = timertree::reset;
    let _: fn(bool) = timertree::set_enabled;
    let _: fn() -> Context = timertree::context;
    let _: fn(fn() -> u8) -> (u8, Profile) = timertree::capture::<u8>;

    let _: fn() -> Config = Config::new;
    let _: [fn(Config, Duration) -> Config; 2] = [Config::save_every, Config::flush_every];
    let _: fn(Config) -> Config = Config::finish_on_signal;
    let _: fn(Config) -> Recording = Config::start;
    let _: fn(Config) -> Result<Recording, Error> = Config::try_start;
    let _: fn(Recording) -> Result<Profile, Error> = Recording::finish;

    let _: fn(&Profile) -> Node<'_> = Profile::root;
    let _: for<'a> fn(&'a Profile, &[&str]) -> Option<Node<'a>> = Profile::find;
    let _: fn(&Profile, &str) -> Option<Gauge> = Profile::gauge;
    let _: fn(&Profile, &str) -> Option<u64> = Profile::counter;
    let _: for<'a> fn(&'a Profile, &str) -> Option<&'a str> = Profile::metadata;
    let _: fn(&Profile) -> Vec<Finding> = Profile::findings;
    let _: fn(&Finding) -> bool = Finding::is_warning;
    let _: [fn(&Gauge) -> f64; 3] = [Gauge::value, Gauge::min, Gauge::max];
    let _: fn(&Gauge) -> u64 = Gauge::count;

    #[cfg(feature = "diff")]
    {
        use timertree::Diff;
        let _: fn(&[Profile], &[Profile]) -> Result<Diff, Error> = Diff::new;
        let _: fn(Diff, &str) -> Result<Diff, Error> = Diff::per;
        let _: fn(&Diff, f64) -> Vec<Finding> = Diff::regressions;
    }
}

/// What a node returns borrows from the profile, and outlives the node.
fn borrowing_methods<'a>() {
    let _: fn(&Node<'a>) -> &'a str = Node::name;
    let _: [fn(&Node<'a>) -> Duration; 2] = [Node::total, Node::self_time];
    let _: fn(&Node<'a>) -> u64 = Node::count;
    let _: [fn(&Node<'a>) -> bool; 3] = [Node::is_parallel, Node::is_wait, Node::is_running];
    let _: fn(&Node<'a>) -> Option<Duration> = Node::elapsed;
    let _: fn(&Node<'a>, f64) -> Option<Duration> = Node::quantile;
    let _: fn(&Node<'a>) -> Option<Workers<'a>> = Node::workers;
    let _: [fn(&Workers<'a>) -> u64; 2] = [Workers::count, Workers::lost];
    let _: [fn(&Workers<'a>) -> Duration; 3] = [Workers::min, Workers::mean, Workers::max];
    let _: fn(&Workers<'a>) -> Option<&'a str> = Workers::slowest;

    fn _children(
        node: Node<'_>,
    ) -> impl DoubleEndedIterator<Item = Node<'_>> + ExactSizeIterator + AutoTraits {
        node.children()
    }
    fn _shares(workers: Workers<'_>) -> impl Iterator<Item = (&str, Duration)> + AutoTraits {
        workers.shares()
    }
    fn _covariant<'short>(
        pair: (Node<'static>, Workers<'static>),
    ) -> (Node<'short>, Workers<'short>) {
        pair
    }
}

/// Each generic argument takes any type within its bound.
fn _generic_arguments<'a, Text, Name, File, Job>(
    text: fn() -> Text,
    name: fn() -> Name,
    file: fn() -> File,
    job: fn() -> Job,
    (mutex, shared): &'a (Mutex<u8>, RwLock<u8>),
    command: &'a mut Command,
) where
    Text: AsRef<str>,
    Name: Into<Cow<'static, str>>,
    File: AsRef<Path>,
    Job: Future,
{
    let (profile, context) = (Profile::default(), timertree::context());
    let _: [Scope; 3] = [timertree::scope(name()), timertree::wait(name()), context.enter(text())];
    let () = timertree::set_gauge(text(), 1f64);
    let () = timertree::add_counter(text(), 1u64);
    let () = timertree::set_metadata(text(), text());
    let () = timertree::merge(text(), &profile);
    let _: [Timed<Job>; 2] = [job().timed(name()), job().in_context(&context, name())];
    let _guard: LockResult<MutexGuard<'a, u8>> = mutex.lock_timed(name());
    let _guard: LockResult<RwLockReadGuard<'a, u8>> = shared.read_timed(name());
    let _guard: [LockResult<RwLockWriteGuard<'a, u8>>; 2] =
        [shared.write_timed(name()), shared.lock_timed(name())];
    let _: &'a mut Command = command.timed_worker(text());
    let _: Config = Config::default().output(file()).output(PathBuf::new());
    let _: Result<Profile, Error> = Profile::load(file());
    let _: Result<(), Error> = profile.save(file());
    let _: [Profile; 2] =
        [Profile::parallel("a", [&profile]), Profile::parallel("a", Some(profile))];
}

#[cfg(feature = "parking_lot_0_12")]
fn _parking_lot<'a>(mutex: &'a parking_lot::Mutex<[u8]>, shared: &'a parking_lot::RwLock<str>) {
    let _guard: parking_lot::MutexGuard<'a, [u8]> = mutex.lock_timed("lock");
    let _guard: parking_lot::RwLockReadGuard<'a, str> = shared.read_timed("read");
    let _guard: parking_lot::RwLockWriteGuard<'a, str> = shared.write_timed("write");
}

pub fn check() {
    traits();
    functions();
    borrowing_methods();
}
