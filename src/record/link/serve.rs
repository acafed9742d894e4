//! What this copy does when another forwards a call to it.

use std::cell::Cell;
use std::mem::ManuallyDrop;
use std::sync::atomic::AtomicUsize;

use super::interface::{Bytes, CallStep, Interface, Sink};
use crate::record::thread::{self, AwaitedMessage, FutureCall, Guard, InLibrary, flags};
use crate::record::{self, Context, metadata, named_site, store};
use crate::{Profile, lifecycle};

pub static OWN: Interface = Interface {
    size: size_of::<Interface>(),
    number: AtomicUsize::new(0),
    older: AtomicUsize::new(0),
    site,
    enter_site,
    enter_sampled,
    enter_poll,
    enter_literal,
    enter_text,
    exit,
    exit_any,
    exit_ready,
    exit_uncounted,
    step_call,
    reopen_call,
    context_of_call,
    after_poll,
    context,
    related_context,
    enter_group,
    drop_context,
    set_gauge,
    add_counter,
    set_metadata,
    mark,
    count_allocation,
    sent,
    await_message,
    poll_message,
    is_enabled,
    set_enabled,
    reset,
    flush,
    snapshot,
    take,
    capture,
    merge,
    worker_env,
    follow_switch,
    thread_name,
    has_recording,
    hand_over,
    leave_thread,
    drain,
};

fn into_address<T>(value: T) -> usize {
    let _in_library = InLibrary::enter();
    Box::into_raw(Box::new(value)).expose_provenance()
}

fn pointer<T>(address: usize) -> *mut T {
    std::ptr::with_exposed_provenance_mut(address)
}

extern "C" fn site(name: Bytes<'_>, flags: u8) -> usize {
    std::ptr::from_ref(named_site(name.text(), flags)).expose_provenance()
}

/// `site` must come from [`site`]. The same holds for the next two.
unsafe extern "C" fn enter_site(site: usize, _: u32) -> Guard {
    // SAFETY: the caller's promise is that this is a `&'static CallSite`.
    thread::enter_site_as::<true, false>(unsafe { &*pointer(site) })
}

unsafe extern "C" fn enter_sampled(site: usize, one_in: u32) -> Guard {
    // SAFETY: the caller's promise is that this is a `&'static CallSite`.
    thread::enter_sampled_as::<true>(unsafe { &*pointer(site) }, one_in).0
}

unsafe extern "C" fn enter_poll(site: usize, _: u32) -> Guard {
    // SAFETY: the caller's promise is that this is a `&'static CallSite`.
    thread::enter_site_as::<true, true>(unsafe { &*pointer(site) })
}

extern "C" fn enter_literal(name: Bytes<'static>, flags: u8) -> Guard {
    #[inline(never)]
    extern "C" fn with_any_flags(name: Bytes<'static>, flags: u8) -> Guard {
        thread::enter_literal_as::<true>(name.text(), flags)
    }
    match flags & (flags::WAIT | flags::FUTURE) {
        0 => thread::enter_literal_as::<true>(name.text(), flags & !(flags::WAIT | flags::FUTURE)),
        _ => with_any_flags(name, flags),
    }
}

extern "C" fn enter_text(name: Bytes<'_>, flags: u8) -> Guard {
    thread::enter_text(name.text(), flags)
}

extern "C" fn exit(guard: Guard) {
    thread::exit_as::<true>(guard);
}

extern "C" fn exit_any(guard: Guard) {
    thread::exit_any(guard);
}

extern "C" fn exit_uncounted(guard: Guard) {
    thread::exit_uncounted(guard);
}

extern "C" fn exit_ready(guard: Guard, flags: u8) {
    // A call that has ended has nothing to drop.
    ManuallyDrop::new(FutureCall::new(flags)).end_served_poll(guard, true);
}

thread_local! {
    /// The memory of the latest call that ended on this thread, which the next one takes.
    static SPARE_CALL: Cell<Option<Box<FutureCall>>> = const { Cell::new(None) };
}

/// `call` must be 0, or as this function last returned it. The next two take only the latter.
unsafe extern "C" fn step_call(call: usize, flags: u8, step: CallStep, guard: Guard) -> usize {
    let mut call = match call {
        0 => new_call(flags),
        // SAFETY: the address is that of a box, and only its holder uses it.
        _ => unsafe { Box::from_raw(pointer::<FutureCall>(call)) },
    };
    match step {
        CallStep::Suspend | CallStep::Finish => {
            call.end_served_poll(guard, step == CallStep::Finish)
        }
        CallStep::Begin => call.begin(guard),
        CallStep::Leave => leave_poll(&mut call, guard),
        CallStep::Abandon => call.end_uncounted(guard),
    }
    if call.is_suspended() {
        return Box::into_raw(call).expose_provenance();
    }
    let _in_library = InLibrary::enter();
    _ = SPARE_CALL.try_with(|spare| spare.set(Some(call)));
    0
}

#[inline(never)]
fn leave_poll(call: &mut FutureCall, guard: Guard) {
    call.leave_poll(guard);
}

#[inline(always)]
fn new_call(flags: u8) -> Box<FutureCall> {
    let _in_library = InLibrary::enter();
    match SPARE_CALL.try_with(Cell::take) {
        Ok(Some(mut spare)) => {
            spare.renew(flags);
            spare
        }
        _ => Box::new(FutureCall::new(flags)),
    }
}

unsafe extern "C" fn reopen_call(call: usize) -> Guard {
    // SAFETY: the caller's promise is that this is a live `FutureCall`, which only it uses.
    unsafe { &mut *pointer::<FutureCall>(call) }.reopen()
}

unsafe extern "C" fn context_of_call(call: usize) -> usize {
    // SAFETY: the caller's promise is that this is a live `FutureCall`, which only it uses.
    unsafe { &mut *pointer::<FutureCall>(call) }.context().map_or(0, into_address)
}

extern "C" fn after_poll(flags: u8) {
    thread::after_poll(flags);
}

extern "C" fn context() -> usize {
    into_address(record::context())
}

/// `context` must come from this copy, and not have been dropped. The same holds for the next two.
unsafe extern "C" fn related_context(context: usize, is_below: bool, name: Bytes<'_>) -> usize {
    // SAFETY: the caller's promise is that this is a live `Context`.
    let context = unsafe { &*pointer::<Context>(context) };
    into_address(if is_below { context.below(name.text()) } else { context.top() })
}

unsafe extern "C" fn enter_group(context: usize, group: Bytes<'_>, flags: u8) -> Guard {
    // SAFETY: the caller's promise is that this is a live `Context`.
    unsafe { &*pointer::<Context>(context) }.enter_group(group.text(), flags)
}

unsafe extern "C" fn drop_context(context: usize) {
    // SAFETY: the caller's promise is that this is a live `Context`, from `into_address`.
    drop(unsafe { Box::from_raw(pointer::<Context>(context)) });
}

extern "C" fn set_gauge(name: Bytes<'_>, value: f64) {
    crate::set_gauge(name.text(), value);
}

extern "C" fn add_counter(name: Bytes<'_>, amount: u64) {
    crate::add_counter(name.text(), amount);
}

extern "C" fn set_metadata(key: Bytes<'_>, value: Bytes<'_>) {
    crate::set_metadata(key.text(), value.text());
}

extern "C" fn mark(name: Bytes<'_>) {
    crate::mark(name.text());
}

extern "C" fn count_allocation(bytes: usize) {
    thread::count_forwarded_allocation(bytes);
}

extern "C" fn sent(channel: u64) {
    thread::sent(channel);
}

extern "C" fn await_message(guard: Guard, channel: u64) -> Guard {
    thread::await_message(guard, channel)
}

extern "C" fn poll_message(message: &mut AwaitedMessage, is_ready: bool) {
    message.after_poll(is_ready);
}

extern "C" fn is_enabled() -> bool {
    record::is_enabled()
}

extern "C" fn set_enabled(is_enabled: bool) {
    crate::set_enabled(is_enabled);
}

extern "C" fn reset() {
    crate::reset();
}

extern "C" fn flush() {
    crate::flush();
}

fn give_profile(profile: &Profile, mut sink: Sink<'_>) {
    let _in_library = InLibrary::enter();
    sink.give(&profile.to_bytes());
}

extern "C" fn snapshot(sink: Sink<'_>) {
    give_profile(&crate::snapshot(), sink);
}

extern "C" fn take(sink: Sink<'_>) {
    give_profile(&crate::take(), sink);
}

extern "C" fn capture(mut run: Sink<'_>, sink: Sink<'_>) {
    give_profile(&crate::capture(|| run.give("")).1, sink);
}

extern "C" fn merge(group: Bytes<'_>, profile: Bytes<'_>) {
    if let Some(profile) = super::forward::decode(profile) {
        crate::merge(group.text(), &profile);
    }
}

extern "C" fn worker_env(group: Bytes<'_>, mut variables: Sink<'_>) {
    for (name, value) in crate::worker_env(group.text()) {
        variables.give(&name);
        variables.give(&value);
    }
}

extern "C" fn follow_switch() {
    super::follow_switch();
}

extern "C" fn thread_name(mut sink: Sink<'_>) {
    _ = thread::with_std_name(|name| sink.give(name));
}

extern "C" fn has_recording() -> bool {
    lifecycle::has_recording()
}

extern "C" fn hand_over(leader: &'static Interface) {
    store::begin_handing_over();
    metadata::user_entries().iter().for_each(|(key, value)| leader.set_metadata(key, value));
    leave_thread();
}

extern "C" fn leave_thread() {
    thread::stop_recording_here();
}

extern "C" fn drain(sink: Sink<'_>) {
    if let Some(profile) = store::drain() {
        give_profile(&profile, sink);
    }
}
