//! Calls that can be suspended: those of timed generators, and `with` blocks in any generator.
//!
//! Coroutines and async generators count as generators here. A thread's scopes are a true stack, so
//! spans are suspended innermost first, and resumed outermost first. Nothing here runs Python code.

use std::cell::RefCell;
use std::sync::{Arc, Mutex, Weak};

use rustc_hash::{FxBuildHasher, FxHashMap};
use timertree::__binding::AwaitedMessage;
use timertree::__private::{CallSite, Resumable};

use crate::ffi::profile_hook::Claim;
use crate::lock;

/// The address of a Python frame.
pub type FrameId = usize;

pub struct Span(Mutex<State>);

struct State {
    /// `None` once the call has ended.
    call: Option<Resumable>,
    message: Option<AwaitedMessage>,
    /// Whether its caller is suspended whenever it is, as the caller of a coroutine is.
    is_awaited: bool,
    /// The span that was around it when it was last suspended, if it is awaited.
    outer: Weak<Span>,
}

struct Running {
    span: Arc<Span>,
    /// It runs only for the sake of a span inside it; see [`Span::resume`].
    is_carried: bool,
}

thread_local!(static RUNNING: RefCell<Vec<Running>> = const { RefCell::new(Vec::new()) });

/// Does nothing on a thread that is ending.
fn with_running<T: Default>(work: impl FnOnce(&mut Vec<Running>) -> T) -> T {
    RUNNING.try_with(|running| work(&mut running.borrow_mut())).unwrap_or_default()
}

impl Span {
    pub fn new(
        site: &'static CallSite,
        is_awaited: bool,
        message: Option<AwaitedMessage>,
    ) -> Arc<Self> {
        let call = Some(Resumable::new(site));
        Arc::new(Self(Mutex::new(State { call, message, is_awaited, outer: Weak::new() })))
    }

    fn is_suspended(&self) -> bool {
        lock(&self.0).call.as_ref().is_some_and(|call| !call.is_running())
    }

    /// Begins or resumes the call. Returns false if it is running already, or has ended.
    ///
    /// Python throws an exception straight into the innermost of the coroutines that await each other,
    /// and resumes the outer ones only later. So after a throw, the spans around this one are resumed
    /// with it, and suspended again when it stops.
    pub fn resume(self: &Arc<Self>, may_be_throw: bool) -> bool {
        if may_be_throw && self.is_suspended() {
            let mut around: Vec<Arc<Self>> = Vec::new();
            while let Some(outer) = { lock(&around.last().unwrap_or(self).0).outer.upgrade() } {
                let is_repeat = around.iter().chain([self]).any(|it| Arc::ptr_eq(it, &outer));
                if is_repeat || !outer.is_suspended() {
                    break;
                }
                around.push(outer);
            }
            around.iter().rev().for_each(|outer| _ = outer.push(true));
        }
        self.push(false)
    }

    fn push(self: &Arc<Self>, is_carried: bool) -> bool {
        let mut state = lock(&self.0);
        let Some(call) = state.call.as_mut().filter(|call| !call.is_running()) else {
            return false;
        };
        call.resume();
        with_running(|running| running.push(Running { span: Arc::clone(self), is_carried }));
        true
    }

    pub fn suspend(self: &Arc<Self>) {
        self.stop(false);
    }

    /// Ends and counts the call, whether it runs or is suspended.
    pub fn finish(self: &Arc<Self>) {
        self.stop(true);
        drop(lock(&self.0).call.take());
    }

    fn stop(self: &Arc<Self>, is_over: bool) {
        with_running(|running| {
            let Some(at) = running.iter().rposition(|it| Arc::ptr_eq(&it.span, self)) else {
                return;
            };
            while running.len() > at || running.last().is_some_and(|it| it.is_carried) {
                let Some(Running { span, .. }) = running.pop() else { break };
                lock(&span.0).stop(is_over && running.len() == at, running.last());
            }
        });
    }
}

impl State {
    fn stop(&mut self, is_over: bool, outer: Option<&Running>) {
        let Some(call) = &mut self.call else { return };
        if let Some(message) = &mut self.message {
            message.after_poll(is_over);
        }
        if is_over {
            return call.finish();
        }
        call.suspend();
        let outer = outer.filter(|_| self.is_awaited);
        self.outer = outer.map(|outer| Arc::downgrade(&outer.span)).unwrap_or_default();
    }
}

/// A `with` block that is open in a generator's frame.
pub struct Block {
    pub span: Arc<Span>,
    /// The address of its `Scope`.
    pub scope: usize,
    pub hook: Option<Arc<Claim>>,
}

/// The open blocks of each frame, outermost first. A generator may go on in another thread.
static BLOCKS: Mutex<FxHashMap<FrameId, Vec<Block>>> =
    Mutex::new(FxHashMap::with_hasher(FxBuildHasher));

pub fn open_block(frame: FrameId, block: Block) {
    block.span.resume(false);
    lock(&BLOCKS).entry(frame).or_default().push(block);
}

/// Ends the frame's innermost block of that scope, if it has one.
pub fn close_block(frame: FrameId, scope: usize) -> Option<Block> {
    let mut frames = lock(&BLOCKS);
    let blocks = frames.get_mut(&frame)?;
    let block = blocks.remove(blocks.iter().rposition(|block| block.scope == scope)?);
    if blocks.is_empty() {
        frames.remove(&frame);
    }
    drop(frames);
    block.span.finish();
    Some(block)
}

/// The frame of the innermost block of that scope that is running on this thread.
pub fn frame_of_running(scope: usize) -> Option<FrameId> {
    let frames = lock(&BLOCKS);
    let frame_of = |running: &Running| {
        let is_it = |block: &Block| block.scope == scope && Arc::ptr_eq(&block.span, &running.span);
        frames.iter().find(|(_, blocks)| blocks.iter().any(is_it)).map(|(&frame, _)| frame)
    };
    with_running(|running| running.iter().rev().find_map(frame_of))
}

pub fn resume_blocks(frame: FrameId, may_be_throw: bool) {
    if let Some(blocks) = lock(&BLOCKS).get(&frame) {
        blocks.iter().for_each(|block| _ = block.span.resume(may_be_throw));
    }
}

pub fn suspend_blocks(frame: FrameId) {
    if let Some(blocks) = lock(&BLOCKS).get(&frame) {
        blocks.iter().rev().for_each(|block| block.span.suspend());
    }
}
