//! The C interface between copies of the library, version 1.
//!
//! Copies may differ in compiler, release, features and allocator. So only C types cross here, each
//! side frees its own memory, nothing unwinds, and profiles travel in their binary form. A later release
//! may add functions at the end, and must check `size` before it calls them. Any other change needs a
//! new version in `sys/rendezvous.rs`. The bits of [`flags`](crate::record::flags) are part of this.

use std::ffi::c_void;
use std::marker::PhantomData;
use std::sync::atomic::{AtomicU32, AtomicUsize, Ordering::Relaxed};

use crate::record::thread::{AwaitedMessage, Guard};

/// What a copy does for the others.
///
/// A [`Guard`] is a `u64`, which is 0 if nothing was opened. A site, a call and a context are addresses,
/// and multiples of 8, that only the copy that made them may follow, but for [`is_muted`].
#[repr(C)]
pub struct Interface {
    pub(super) size: usize,
    /// The copy's number, once it has led.
    pub(super) number: AtomicUsize,
    /// The address of the copy that joined the list of all copies before this one, or 0.
    pub(super) older: AtomicUsize,

    pub(super) site: extern "C" fn(name: Bytes<'_>, flags: u8) -> usize,
    /// This and the next two must fit the site's flags.
    pub(super) enter_site: EnterSite,
    pub(super) enter_sampled: EnterSite,
    pub(super) enter_poll: EnterSite,
    pub(super) enter_literal: extern "C" fn(name: Bytes<'static>, flags: u8) -> Guard,
    pub(super) enter_text: extern "C" fn(name: Bytes<'_>, flags: u8) -> Guard,
    pub(super) exit: extern "C" fn(guard: Guard),
    /// The same, for a call that may be a sampled one.
    pub(super) exit_any: extern "C" fn(guard: Guard),
    pub(super) exit_uncounted: extern "C" fn(guard: Guard),
    /// Ends a future's call at its first poll.
    pub(super) exit_ready: extern "C" fn(guard: Guard, flags: u8),
    /// Returns the new value of `call`, which is 0 while the call is not suspended.
    pub(super) step_call:
        unsafe extern "C" fn(call: usize, flags: u8, step: CallStep, guard: Guard) -> usize,
    /// Opens a poll at the place of a suspended call.
    pub(super) reopen_call: unsafe extern "C" fn(call: usize) -> Guard,
    /// The context of a suspended call, or 0.
    pub(super) context_of_call: unsafe extern "C" fn(call: usize) -> usize,
    /// Must follow the step `Leave`. In a recording without threads it may take long.
    pub(super) after_poll: extern "C" fn(flags: u8),

    pub(super) context: extern "C" fn() -> usize,
    /// The context at the top of this one's path, or with `is_below`, that of a scope below it.
    pub(super) related_context:
        unsafe extern "C" fn(context: usize, is_below: bool, name: Bytes<'_>) -> usize,
    pub(super) enter_group:
        unsafe extern "C" fn(context: usize, group: Bytes<'_>, flags: u8) -> Guard,
    pub(super) drop_context: unsafe extern "C" fn(context: usize),

    pub(super) set_gauge: extern "C" fn(name: Bytes<'_>, value: f64),
    pub(super) add_counter: extern "C" fn(name: Bytes<'_>, amount: u64),
    pub(super) set_metadata: extern "C" fn(key: Bytes<'_>, value: Bytes<'_>),
    pub(super) mark: extern "C" fn(name: Bytes<'_>),
    pub(super) count_allocation: extern "C" fn(bytes: usize),
    /// A `channel` is the hash of a message's name and key, which the wire format fixes too.
    pub(super) sent: extern "C" fn(channel: u64),
    /// Says that a message ends the wait that has just been opened. Returns the wait's new guard.
    pub(super) await_message: extern "C" fn(guard: Guard, channel: u64) -> Guard,
    pub(super) poll_message: extern "C" fn(message: &mut AwaitedMessage, is_ready: bool),

    pub(super) is_enabled: extern "C" fn() -> bool,
    pub(super) set_enabled: extern "C" fn(is_enabled: bool),
    pub(super) reset: extern "C" fn(),
    pub(super) flush: extern "C" fn(),
    pub(super) snapshot: extern "C" fn(profile: Sink<'_>),
    pub(super) take: extern "C" fn(profile: Sink<'_>),
    /// Calls `run` once, with no bytes.
    pub(super) capture: extern "C" fn(run: Sink<'_>, profile: Sink<'_>),
    pub(super) merge: extern "C" fn(group: Bytes<'_>, profile: Bytes<'_>),
    /// Gives each variable's name, and then its value.
    pub(super) worker_env: extern "C" fn(group: Bytes<'_>, variables: Sink<'_>),

    /// Makes the copy take on the leader's switch.
    pub(super) follow_switch: extern "C" fn(),
    /// Gives the name of the calling thread, if this copy's `std` knows it.
    pub(super) thread_name: extern "C" fn(name: Sink<'_>),

    pub(super) has_recording: extern "C" fn() -> bool,
    /// Tells the copy that it leads no more. It passes on its metadata.
    pub(super) hand_over: extern "C" fn(leader: &'static Interface),
    /// Makes the calling thread forward its calls, though it has a tree in this copy.
    pub(super) leave_thread: extern "C" fn(),
    /// Gives all that the copy has recorded, and forgets it. It gives nothing if it would have to wait.
    pub(super) drain: extern "C" fn(profile: Sink<'_>),
}

/// `one_in` is the N of a sampled site.
pub(super) type EnterSite = unsafe extern "C" fn(site: usize, one_in: u32) -> Guard;

impl Interface {
    #[inline]
    pub(super) fn address(&'static self) -> usize {
        std::ptr::from_ref(self).expose_provenance()
    }
}

/// A site begins with a word whose lowest bit says that it will never record again.
///
/// # Safety
/// `site` must come from the `site` of some copy.
#[inline(always)]
pub(super) unsafe fn is_muted(site: usize) -> bool {
    // SAFETY: a site is never freed.
    unsafe { &*std::ptr::with_exposed_provenance::<AtomicU32>(site) }.load(Relaxed) & 1 != 0
}

/// What happens to a call that can be suspended. These are the methods of `FutureCall`.
#[derive(Clone, Copy, PartialEq)]
#[repr(u8)]
pub enum CallStep {
    Begin = 0,
    Suspend = 1,
    Finish = 2,
    Abandon = 3,
    /// Like `Suspend`, for a caller that holds a lock, and calls `after_poll` when it has let go.
    Leave = 4,
}

/// A borrowed slice.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Bytes<'a> {
    start: *const u8,
    len: usize,
    borrow: PhantomData<&'a [u8]>,
}

impl<'a> Bytes<'a> {
    #[inline]
    pub fn of(bytes: &'a (impl AsRef<[u8]> + ?Sized)) -> Self {
        let bytes = bytes.as_ref();
        Self { start: bytes.as_ptr(), len: bytes.len(), borrow: PhantomData }
    }

    #[inline]
    pub fn get(self) -> &'a [u8] {
        // SAFETY: the fields are those of a slice that is borrowed for `'a`.
        unsafe { std::slice::from_raw_parts(self.start, self.len) }
    }

    /// Only for what the interface calls a name, a key, a group or a value, which is UTF-8.
    #[inline]
    pub(super) fn text(self) -> &'a str {
        // SAFETY: every copy makes these from a `str`.
        unsafe { str::from_utf8_unchecked(self.get()) }
    }
}

/// A borrowed closure that takes bytes. It must not unwind.
#[repr(C)]
pub struct Sink<'a> {
    closure: *mut c_void,
    call: unsafe extern "C" fn(closure: *mut c_void, bytes: Bytes<'_>),
    borrow: PhantomData<&'a mut ()>,
}

impl<'a> Sink<'a> {
    pub fn new<F: FnMut(Bytes<'_>)>(closure: &'a mut F) -> Self {
        unsafe extern "C" fn call<F: FnMut(Bytes<'_>)>(closure: *mut c_void, bytes: Bytes<'_>) {
            // SAFETY: the pointer is the `&mut F` that the sink borrows.
            unsafe { (*closure.cast::<F>())(bytes) }
        }
        Self { closure: std::ptr::from_mut(closure).cast(), call: call::<F>, borrow: PhantomData }
    }

    pub fn give(&mut self, bytes: &(impl AsRef<[u8]> + ?Sized)) {
        // SAFETY: `new` made the two fields together, and the closure is still borrowed.
        unsafe { (self.call)(self.closure, Bytes::of(bytes)) }
    }
}
