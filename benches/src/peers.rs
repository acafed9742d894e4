//! Other profilers, each used as its docs advise, up to a tree or table of aggregated times.

use std::collections::HashMap;
use std::io::Write;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use crate::timers::{Finish, Timer};
use crate::{shapes, tracy};

/// Defines a macro for `shapes!` from the statement that opens a peer's scope.
macro_rules! timed_by {
    ($d:tt $function:ident, $name:ident, $($open:tt)*) => {
        macro_rules! $function {
            ($d $name:ident $d(($d parameter:ident: $d type:ty))? $d body:block) => {
                #[inline(never)]
                fn $d $name($d($d parameter: $d type)?) {
                    $($open)*;
                    $d body
                }
            };
        }
    };
}

timed_by!($ profi_fn, name, profi::prof!(stringify!($name)));
timed_by!($ coarse_prof_fn, name, coarse_prof::profile!(stringify!($name)));
timed_by!($ puffin_fn, name, puffin::profile_scope!(stringify!($name)));
timed_by!($ fastrace_fn, name, let _span = fastrace::local::LocalSpan::enter_with_local_parent(stringify!($name)));
timed_by!($ tracing_fn, name, let _span = tracing::info_span!(stringify!($name)).entered());
timed_by!($ tracy_fn, name, let _span = tracy_client::span!(stringify!($name)));

macro_rules! hotpath_fn {
    ($name:ident $(($parameter:ident: $type:ty))? $body:block) => {
        #[inline(never)]
        #[hotpath::measure]
        fn $name($($parameter: $type)?) $body
    };
}

/// For the peers that hand over single calls, whose cost does not fall as a run gets longer. Tracy
/// holds 64 bytes for each call until a viewer connects.
const MOST_SINGLE_CALLS: u64 = 1_500_000;

const fn of_single_calls(timer: Timer, frame: fn(&dyn Fn())) -> Timer {
    Timer { frame, most_calls: MOST_SINGLE_CALLS, ..timer }
}

const TRACY: Timer = of_single_calls(
    Timer::new("tracy-client, no viewer", shapes!(tracy_fn), tracy::alone),
    |work| work(),
);

/// The peers that run only in large trees, where adding up is much of the work.
pub const TREE_PEERS: [Timer; 1] =
    [Timer::new("tracy-client, summed by path", shapes!(tracy_fn), tracy::with_viewer)];

pub const PEERS: [Timer; 7] = [
    Timer::new("profi", shapes!(profi_fn), profi),
    Timer::new(ONE_THREAD, shapes!(coarse_prof_fn), coarse_prof),
    Timer::new("hotpath", shapes!(hotpath_fn), hotpath),
    TRACY,
    of_single_calls(Timer::new("puffin", shapes!(puffin_fn), puffin), puffin_frame),
    of_single_calls(Timer::new("fastrace", shapes!(fastrace_fn), fastrace), fastrace_trace),
    of_single_calls(Timer::new("tracing-flame", shapes!(tracing_fn), tracing_flame), |work| work()),
];

/// The peers whose product is a timeline.
pub const TIMELINE_PEERS: [Timer; 2] = [
    TRACY,
    Timer {
        most_calls: MOST_SINGLE_CALLS / 4,
        ..Timer::new("tracing-chrome", shapes!(tracing_fn), tracing_chrome)
    },
];

/// The peer that reports only the calling thread.
pub const ONE_THREAD: &str = "coarse-prof";

/// For peers that hand over their scopes piece by piece.
static REPORTED: AtomicU64 = AtomicU64::new(0);

fn is_shape(name: &str) -> bool {
    name == "leaf"
        || ["level_", "left_", "right_"].iter().any(|prefix| name.starts_with(prefix))
        || name.len() == 2 && name.ends_with(|c: char| c.is_ascii_digit())
}

/// Sums the cell that `count` picks in each row of a table that is about one of our functions.
fn sum_rows(table: &[u8], count: fn(&[&str]) -> Option<f64>) -> f64 {
    let row = |line: &str| {
        let cells: Vec<_> = line
            .split(|c: char| !c.is_ascii_graphic() || c == '|')
            .filter(|cell| !cell.is_empty())
            .collect();
        is_shape(cells.first()?.trim_end_matches(':').rsplit("::").next()?)
            .then(|| count(&cells))?
    };
    String::from_utf8_lossy(table).lines().filter_map(row).sum()
}

fn profi() -> Finish {
    Box::new(|| {
        let mut table = Vec::new();
        {
            profi::print_on_exit!(to = &mut table);
        }
        Some(sum_rows(&table, |cells| cells.last()?.parse().ok()) as u64)
    })
}

/// It reports a rate, not a count, so this is only close.
fn coarse_prof() -> Finish {
    coarse_prof::reset();
    let start = std::time::Instant::now();
    Box::new(move || {
        let (mut table, seconds) = (Vec::new(), start.elapsed().as_secs_f64());
        coarse_prof::write(&mut table).expect("a vector takes any bytes");
        let rate = |cells: &[&str]| cells.last()?.strip_suffix("Hz")?.parse().ok();
        Some((sum_rows(&table, rate) * seconds) as u64)
    })
}

fn puffin() -> Finish {
    fn pieces(scope: &puffin::MergeScope<'_>) -> u64 {
        scope.num_pieces as u64 + scope.children.iter().map(pieces).sum::<u64>()
    }
    let names = Mutex::new(puffin::ScopeCollection::default());
    puffin::set_scopes_on(true);
    puffin::GlobalProfiler::lock().add_sink(Box::new(move |frame| {
        let mut names = names.lock().expect("no panic");
        frame.scope_delta.iter().for_each(|scope| drop(names.insert(scope.clone())));
        let frames = [frame.unpacked().ok().expect("it was never packed")];
        for thread in frames[0].thread_streams.keys() {
            let merged =
                puffin::merge_scopes_for_thread(&names, &frames, thread).expect("a valid stream");
            // Less the frame's own scope.
            REPORTED.fetch_add(
                merged.iter().flat_map(|frame| &frame.children).map(pieces).sum(),
                Relaxed,
            );
        }
    }));
    Box::new(|| Some(REPORTED.load(Relaxed)))
}

fn puffin_frame(work: &dyn Fn()) {
    {
        puffin::profile_scope!("frame");
        work();
    }
    puffin::GlobalProfiler::lock().new_frame();
}

fn hotpath() -> Finish {
    let path = std::env::temp_dir().join(format!("hotpath-{}.txt", std::process::id()));
    let guard = hotpath::HotpathGuardBuilder::new("main").limit(100).output_path(&path);
    let guard = guard.sections(vec![hotpath::Section::FunctionsTiming]).build();
    Box::new(move || {
        drop(guard);
        let table = std::fs::read(&path).expect("hotpath's report");
        std::fs::remove_file(path).expect("it was just read");
        Some(sum_rows(&table, |cells| cells.get(1)?.replace(',', "").parse().ok()) as u64)
    })
}

fn fastrace() -> Finish {
    /// Sums by name, which is less work than a tree.
    #[derive(Default)]
    struct Totals(HashMap<std::borrow::Cow<'static, str>, u64>);
    impl fastrace::collector::Reporter for Totals {
        fn report(&mut self, spans: Vec<fastrace::collector::SpanRecord>) {
            let spans = spans.into_iter().filter(|span| span.name != "trace");
            let count =
                spans.map(|span| *self.0.entry(span.name).or_default() += span.duration_ns).count();
            REPORTED.fetch_add(count as u64, Relaxed);
        }
    }
    fastrace::set_reporter(Totals::default(), fastrace::collector::Config::default());
    Box::new(|| {
        fastrace::flush();
        Some(REPORTED.load(Relaxed))
    })
}

fn fastrace_trace(work: &dyn Fn()) {
    let root = fastrace::Span::root("trace", fastrace::collector::SpanContext::random());
    let _parent = root.set_local_parent();
    work();
}

/// Its JSON goes nowhere, which only favours the peer.
fn tracing_chrome() -> Finish {
    use tracing_subscriber::prelude::*;
    let (layer, guard) = tracing_chrome::ChromeLayerBuilder::new().writer(std::io::sink()).build();
    tracing_subscriber::registry().with(layer).init();
    Box::new(move || {
        drop(guard);
        None
    })
}

fn tracing_flame() -> Finish {
    use tracing_subscriber::prelude::*;
    /// Counts the folded lines in place of a file, which only favours the peer.
    struct Lines(Arc<AtomicU64>);
    impl Write for Lines {
        fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
            self.0.fetch_add(bytes.iter().filter(|&&byte| byte == b'\n').count() as u64, Relaxed);
            Ok(bytes.len())
        }
        fn flush(&mut self) -> std::io::Result<()> {
            Ok(())
        }
    }
    let lines = Arc::new(AtomicU64::new(0));
    let layer = tracing_flame::FlameLayer::new(std::io::BufWriter::new(Lines(lines.clone())));
    let guard = layer.flush_on_drop();
    tracing_subscriber::registry().with(layer).init();
    Box::new(move || {
        drop(guard);
        // It writes a line as a span is entered, and one as it is left.
        Some(lines.load(Relaxed) / 2)
    })
}
