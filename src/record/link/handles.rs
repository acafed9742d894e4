//! The contexts and suspended calls that another copy holds for this one.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use super::forward::{ADDRESS_MASK, split_address};
use super::interface::{Bytes, CallStep, Interface};
use crate::record::thread::{Guard, InLibrary};
use crate::sys::rendezvous::IS_POSSIBLE;

/// A context that another copy holds for this one.
pub struct ForwardedContext(usize);

impl ForwardedContext {
    pub(super) fn new(marked: usize) -> Option<Arc<Self>> {
        let _in_library = InLibrary::enter();
        (marked != 0).then(|| Arc::new(Self(marked)))
    }

    pub fn enter_group(&self, group: &str, flags: u8) -> Guard {
        split_address(self.0).map_or(Guard::INERT, |(copy, context)| {
            // SAFETY: the context came from this copy, and lives until `self` is dropped.
            unsafe { (copy.enter_group)(context, Bytes::of(group), flags) }
        })
    }

    /// The context of the scope `name` below this one, or with no name, that at the top of its path.
    pub fn related(&self, name: Option<&str>) -> Option<Arc<Self>> {
        let ((copy, context), text) = (split_address(self.0)?, Bytes::of(name.unwrap_or_default()));
        // SAFETY: the context came from this copy, and lives until `self` is dropped.
        Self::new(copy.marked(unsafe { (copy.related_context)(context, name.is_some(), text) }))
    }
}

impl Drop for ForwardedContext {
    fn drop(&mut self) {
        if let Some((copy, context)) = split_address(self.0) {
            // SAFETY: the context came from this copy, and is not used again.
            unsafe { (copy.drop_context)(context) }
        }
    }
}

/// The state of a call that is suspended in another copy, if it is. Its owner must end it.
#[derive(Default)]
pub struct ForwardedCall(usize);

impl ForwardedCall {
    #[inline(always)]
    pub fn is_suspended(&self) -> bool {
        IS_POSSIBLE && self.0 != 0
    }

    /// Takes a step with the guard of a poll that `copy` has opened.
    #[inline(always)]
    pub fn step_in(&mut self, copy: &Interface, flags: u8, step: CallStep, guard: Guard) {
        let mut call = self.0 ^ copy.number.load(Relaxed);
        if call & ADDRESS_MASK != 0 {
            if self.is_suspended() {
                // The lead has moved, and the call will count in the new leader.
                self.end(flags, CallStep::Abandon);
            }
            call = 0;
        }
        // SAFETY: `call` is 0, or its number says that it is as this copy last left it.
        self.0 = copy.marked(unsafe { (copy.step_call)(call, flags, step, guard) });
    }

    /// Finishes or abandons the call, if it is suspended.
    #[inline(never)]
    pub fn end(&mut self, flags: u8, step: CallStep) {
        if let Some((copy, call)) = split_address(self.0) {
            // SAFETY: the call is as this copy last left it.
            self.0 = copy.marked(unsafe { (copy.step_call)(call, flags, step, Guard::INERT) });
        }
    }

    pub fn reopen(&mut self) -> Guard {
        // SAFETY: the call is as this copy last left it.
        split_address(self.0)
            .map_or(Guard::INERT, |(copy, call)| unsafe { (copy.reopen_call)(call) })
    }

    pub fn context(&mut self) -> Option<Arc<ForwardedContext>> {
        let (copy, call) = split_address(self.0)?;
        // SAFETY: the call is as this copy last left it.
        ForwardedContext::new(copy.marked(unsafe { (copy.context_of_call)(call) }))
    }
}
