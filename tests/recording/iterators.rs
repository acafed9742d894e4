//! Iterators and streams, whose count is of items.

use timertree::{TimedIterator, capture, scope, snapshot};

use crate::tree::counts;
use crate::{numbers, on_fake_clock, work};

#[test]
fn an_iterator_has_the_time_inside_next_and_counts_its_items() {
    on_fake_clock(|clock| {
        let is_even = |n: &u8| {
            work(clock, "test", 10);
            n.is_multiple_of(2)
        };
        for _ in (0..6).filter(is_even).timed("evens") {
            work(clock, "consume", 100);
        }
        let profile = snapshot();
        assert_eq!(counts(&profile), ["consume 3", "evens 3", "evens/test 6"]);
        // The search that finds no more items takes time too.
        assert_eq!(numbers(&profile, &["evens"]), (3, 60));
        let evens = profile.find(&["evens"]).unwrap();
        assert_eq!((evens.elapsed(), evens.quantile(1.0).unwrap().as_nanos()), (None, 20));
    });
}

#[test]
fn an_iterator_keeps_its_traits_and_its_size() {
    fn fused<I: std::iter::FusedIterator + Clone + Send + Sync>(iterator: I) -> I {
        iterator
    }
    let ((), profile) = capture(|| {
        let mut rows = fused((0..5).timed(String::from("rows")));
        assert_eq!((rows.len(), rows.size_hint()), (5, (5, Some(5))));
        assert_eq!((rows.next_back(), rows.nth(1)), (Some(4), Some(1)));
        assert_eq!(rows.clone().sum::<u8>(), 5);
        drop((0..5).timed("never asked"));
    });
    assert_eq!(counts(&profile), ["rows 5"]);
}

#[test]
fn an_item_that_panics_is_not_counted_and_leaves_the_path_correct() {
    let ((), profile) = capture(|| {
        let fail = |n| assert!(n < 2 || std::panic::resume_unwind(Box::new(())));
        assert!(std::panic::catch_unwind(|| (0..5).map(fail).timed("rows").count()).is_err());
        drop(scope("after"));
    });
    assert_eq!(counts(&profile), ["after 1", "rows 2"]);
}

#[test]
fn an_iterator_within_one_of_its_name_counts_only_items() {
    let (_, profile) = capture(|| (0..3).timed("rows").timed("rows").count());
    assert_eq!(counts(&profile), ["rows 6"]);
}

#[cfg(feature = "stream")]
#[test]
fn a_stream_counts_its_items_and_not_the_one_that_it_was_dropped_before() {
    use futures_util::{Stream, stream};
    use std::task::{Context, Poll, Waker};
    use timertree::TimedStream;

    on_fake_clock(|clock| {
        for last in [Poll::Pending, Poll::Ready(None)] {
            let item = Poll::Ready(Some(()));
            let mut polls = [Poll::Pending, item, item, Poll::Pending, last].into_iter();
            let source = stream::poll_fn(|_| {
                clock.advance(10);
                polls.next().unwrap()
            });
            let mut rows = Box::pin(source.timed("rows"));
            for _ in 0..5 {
                let poll = rows.as_mut().poll_next(&mut Context::from_waker(Waker::noop()));
                assert_eq!(snapshot().find(&["rows"]).unwrap().is_running(), poll.is_pending());
                clock.advance(100);
            }
        }
        let profile = snapshot();
        let rows = profile.find(&["rows"]).unwrap();
        assert_eq!(numbers(&profile, &["rows"]), (4, 100));
        assert_eq!(
            (rows.elapsed().unwrap().as_nanos(), rows.is_running()),
            (2 * (120 + 10), false)
        );
        assert_eq!(stream::iter(0..3).timed("sized").size_hint(), (3, Some(3)));
    });
}
