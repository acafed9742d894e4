//! The contexts and suspended calls that another copy holds for this one.

use std::sync::Arc;

use super::forward::{ADDRESS_MASK, owner_of, split_address};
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

    /// Takes a step with the guard of a forwarded poll, or with none in the copy that has the call.
    pub fn step(&mut self, flags: u8, step: CallStep, guard: Guard) {
        let Some(copy) = owner_of(guard) else {
            self.ask(flags, step);
            return;
        };
        if split_address(self.0).is_some_and(|(holder, _)| !std::ptr::eq(holder, copy)) {
            // The lead has moved, and the call will count in the new leader.
            self.ask(flags, CallStep::Abandon);
        }
        self.step_in(copy, flags, step, guard);
    }

    pub fn reopen(&mut self, flags: u8) -> Guard {
        self.ask(flags, CallStep::Reopen).map_or(Guard::INERT, |(_, bits)| Guard::from_bits(bits))
    }

    pub fn context(&mut self, flags: u8) -> Option<Arc<ForwardedContext>> {
        let (copy, context) = self.ask(flags, CallStep::Context)?;
        ForwardedContext::new(copy.marked(context as usize))
    }

    fn ask(&mut self, flags: u8, step: CallStep) -> Option<(&'static Interface, u64)> {
        let (copy, _) = split_address(self.0)?;
        Some((copy, self.step_in(copy, flags, step, Guard::INERT)))
    }

    /// The call must be in `copy`, or not be suspended.
    fn step_in(&mut self, copy: &Interface, flags: u8, step: CallStep, guard: Guard) -> u64 {
        let mut call = self.0 & !ADDRESS_MASK;
        // SAFETY: `call` is 0, or as this copy last left it.
        let result = unsafe { (copy.step_call)(&mut call, flags, step, guard) };
        self.0 = copy.marked(call);
        result
    }
}
