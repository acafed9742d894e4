//! The calls that are open on one thread.
//!
//! The stack is kept apart from the tree because recursion can open one node several times.

use std::cell::Cell;
use std::marker::PhantomData;
use std::num::NonZeroU64;

use super::counters::Stopwatch;
use super::node::{ThreadNode, no_node};
use super::shared_frames::{FrameNode, FrameStart};
use super::tree::Tree;
use crate::record::{IS_BUILT_IN, MAX_OPEN_CALLS, link};
use crate::sys::hints::{cold_path, opaque};

const FIRST_SIZE: usize = 32;

/// What closing a frame records.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CallKind {
    Timed,
    /// A timed call of a sampled node, which stands for the untimed calls after it.
    Sample,
    /// A call of a sampled node that reads no clock.
    Untimed,
    /// One poll of a future. `FutureCall` counts the call when the future ends.
    Poll,
}

impl CallKind {
    /// The kind of every call of a node that is not sampled.
    #[inline(always)]
    pub const fn unsampled(is_future: bool) -> Self {
        if is_future { Self::Poll } else { Self::Timed }
    }
}

/// Whether a push may take the stack's last frame. That frame is kept for the slow path, which grows
/// the stack or opens an overflow node there.
#[derive(Clone, Copy)]
pub enum Room {
    UseLastFrame = 1,
    LeaveLastFrame = 2,
}

/// Tells a call from the other open calls of its thread, and from those that were closed early. It is
/// the number of this copy of the library, a serial number, three tags and the call's kind. Untimed
/// calls in a loop share one token.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(transparent)]
pub struct Token(NonZeroU64);

impl Token {
    /// In a frame: calls are nested in it. Its own guard then matches only on the slow path.
    const HAS_NESTED: u64 = 1 << 2;
    /// The same bit in a guard: a message ends the call. That guard too matches only on the slow path.
    const AWAITS_MESSAGE: u64 = Self::HAS_NESTED;
    /// In a guard: the call is nested in the frame, and has no frame of its own.
    const IS_NESTED: u64 = 1 << 3;
    /// Always set, which tells the compiler that a new token is not 0.
    const MARK: u64 = 1 << 4;
    const SERIAL_STEP: u64 = 1 << 5;

    #[inline(always)]
    pub fn kind(self) -> CallKind {
        match self.0.get() % 4 {
            0 => CallKind::Timed,
            1 => CallKind::Sample,
            2 => CallKind::Untimed,
            _ => CallKind::Poll,
        }
    }

    #[inline(always)]
    pub fn guard(self) -> Guard {
        Guard::from_bits(self.0.get())
    }

    pub fn awaiting_message(self) -> Guard {
        Guard::from_bits(self.0.get() | Self::AWAITS_MESSAGE)
    }

    /// Only for the token of a guard.
    pub fn awaits_message(self) -> bool {
        self.0.get() & (Self::AWAITS_MESSAGE | Self::IS_NESTED) == Self::AWAITS_MESSAGE
    }

    pub fn is_nested(self) -> bool {
        self.0.get() & Self::IS_NESTED != 0
    }
}

/// Names one open call. A guard that is stale, or outlives its tree, matches no frame.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Guard {
    token: Option<Token>,
    /// Keeps the guard on its thread.
    thread: PhantomData<*const ()>,
}

impl Guard {
    /// The guard of a call that is not recorded.
    pub const INERT: Self = Self::from_bits(0);

    /// The inverse of [`Self::to_bits`]. Other numbers are harmless: at worst they close a call early.
    #[inline(always)]
    pub const fn from_bits(bits: u64) -> Self {
        let token = if let Some(bits) = NonZeroU64::new(bits) { Some(Token(bits)) } else { None };
        Self { token, thread: PhantomData }
    }

    /// The guard as a number, which is 0 if it is inert. It means nothing on another thread.
    #[inline(always)]
    pub fn to_bits(self) -> u64 {
        self.token().map_or(0, |token| token.0.get())
    }

    #[inline(always)]
    pub(super) fn token(self) -> Option<Token> {
        self.token.filter(|_| IS_BUILT_IN)
    }
}

#[derive(Clone)]
pub struct Frame {
    pub node: FrameNode,
    /// What runs while this frame is on top: its node's self time, or for an untimed call its caller's.
    pub stopwatch: Cell<&'static Stopwatch>,
    /// When the call began, unless it is untimed. The root's frame lends this field to `pauses`.
    pub start: FrameStart,
    /// Only for a sampled node: its number of calls at which one is timed again, or 0 in a timed call.
    pub untimed_until: Cell<u64>,
    /// 0 for the root's frame, which no guard closes.
    token: Cell<u64>,
    /// The open calls that are nested in this one, if the token says that there are any.
    nested: Cell<u64>,
}

impl Frame {
    const fn of_root(node: &'static ThreadNode) -> Self {
        Self {
            node: FrameNode::new(node),
            stopwatch: Cell::new(&node.shared.self_time),
            start: FrameStart::new(0),
            untimed_until: Cell::new(0),
            token: Cell::new(0),
            nested: Cell::new(0),
        }
    }

    /// A `wait_for` is never sampled, so its frame keeps the channel in the field that sampling uses.
    pub fn set_channel(&self, channel: u64) {
        self.untimed_until.set(channel);
    }

    #[cfg(feature = "why")]
    pub fn channel(&self) -> u64 {
        self.untimed_until.get()
    }

    /// The token that closes the frame as it is now; `None` for the root's frame.
    #[inline]
    pub fn token(&self) -> Option<Token> {
        NonZeroU64::new(self.token.get()).map(Token)
    }

    /// Whether `token` is that of this frame's call, or of a call that is nested in it.
    #[inline]
    pub fn holds(&self, token: Token) -> bool {
        (self.token.get() ^ token.0.get()) < Token::MARK
    }

    #[inline]
    pub fn nested(&self) -> u64 {
        if self.token.get() & Token::HAS_NESTED == 0 { 0 } else { self.nested.get() }
    }

    #[inline]
    pub fn set_nested(&self, calls: u64) {
        if self.token.get() != 0 {
            let tag = if calls > 0 { Token::HAS_NESTED } else { 0 };
            self.token.set(self.token.get() & !Token::HAS_NESTED | tag);
            self.nested.set(calls);
        }
    }
}

struct NoFrames([Frame; 2]);

// SAFETY: nothing writes to these frames. A stack on them has no room, their tokens are 0, and only a
// thread that has a tree changes its frames in other ways.
unsafe impl Sync for NoFrames {}

// In Rust 1.89 a constant, `const { … }` included, cannot hold a reference to a static with cells.
static NO_FRAMES: NoFrames = NoFrames([Frame::of_root(no_node()), Frame::of_root(no_node())]);

pub struct Stack {
    /// Points into `frames`, and never past `last`.
    top: Cell<*const Frame>,
    /// The last frame that may be pushed. One more follows it, whose token stays 0.
    last: Cell<*const Frame>,
    /// The token of the latest call, less its kind.
    serial: Cell<u64>,
    /// From this serial number on, the next call takes the slow path, which checks the budget.
    next_check: Cell<u64>,
    /// A pointer and not a reference, so that Rust 1.89 takes a `Stack` as a constant.
    frames: Cell<*const [Frame]>,
}

impl Stack {
    /// The stack of a thread that has no tree. It has no room.
    pub const fn new() -> Self {
        Self {
            top: Cell::new(NO_FRAMES.0.as_ptr()),
            last: Cell::new(NO_FRAMES.0.as_ptr()),
            serial: Cell::new(0),
            next_check: Cell::new(0),
            frames: Cell::new(&NO_FRAMES.0),
        }
    }

    /// Forgets all frames. The serial number goes on, so their guards stay stale.
    pub fn clear(&self) {
        self.set_frames(&NO_FRAMES.0, 1);
    }

    /// Starts afresh with a frame for `root`. Returns `None` if the system has no memory left.
    pub fn begin(&self, root: &'static ThreadNode, tree: &Tree) -> Option<()> {
        self.serial.set(self.serial.get() | link::token_mark());
        self.use_frames(tree, tree.arena.slice(FIRST_SIZE, |_| Frame::of_root(root))?, 1)
    }

    /// Goes on with a copy of the open frames that lies in `tree`, with room for as many again.
    pub fn move_to(&self, tree: &Tree) -> Option<()> {
        let open = self.open_frames();
        let size = (open.len() * 2).clamp(FIRST_SIZE, MAX_OPEN_CALLS) + 1;
        let copy = |index| open.get(index).cloned().unwrap_or(Frame::of_root(no_node()));
        self.use_frames(tree, tree.arena.slice(size, copy)?, open.len())
    }

    fn use_frames(&self, tree: &Tree, frames: &'static [Frame], open: usize) -> Option<()> {
        tree.shared.frames.set(frames, &tree.arena)?;
        self.set_frames(frames, open);
        Some(())
    }

    fn set_frames(&self, frames: &'static [Frame], open: usize) {
        self.frames.set(frames);
        self.top.set(frames.as_ptr().wrapping_add(open - 1));
        self.last.set(frames.as_ptr().wrapping_add(frames.len() - 2));
    }

    /// From the root's frame to the top.
    #[inline]
    pub fn open_frames(&self) -> &'static [Frame] {
        // SAFETY: the pointer is only ever set from a `&'static [Frame]`.
        let frames = unsafe { &*self.frames.get() };
        &frames[..=(self.top.get().addr() - frames.as_ptr().addr()) / size_of::<Frame>()]
    }

    #[inline(always)]
    pub fn top(&self) -> &'static Frame {
        // SAFETY: `top` points into `frames`.
        unsafe { &*self.top.get() }
    }

    /// The frame that was popped last, until the next push.
    pub fn last_popped(&self) -> &'static Frame {
        // SAFETY: `top` is at most `last`, and `frames` has one more after that.
        unsafe { &*self.top.get().wrapping_add(1) }
    }

    /// Pushes the frame that was popped last once more, as it is, if the top frame's call opened it
    /// and `check` returns something.
    #[inline(always)]
    pub fn push_again<T>(&self, check: impl FnOnce(&Frame) -> Option<T>) -> Option<(T, Guard)> {
        let next = self.top.get().wrapping_add(1);
        // SAFETY: `top` is at most `last`, and `frames` has one more after that.
        let frame = unsafe { &*next };
        // Serial numbers rise, so a frame that is newer than the top one was pushed by its call.
        if frame.token.get() <= self.top().token.get() {
            cold_path();
            return None;
        }
        let token = frame.token()?;
        // The frame has a token, so it was pushed before, and is not past `last`.
        let checked = check(frame)?;
        self.top.set(next);
        Some((checked, Guard::from_bits(token.0.get())))
    }

    /// Whether the next frame would not be the last that the limit on open calls allows.
    #[inline]
    pub fn is_below_limit(&self) -> bool {
        self.open_frames().len() + 1 < MAX_OPEN_CALLS
    }

    /// Whether a frame can be pushed.
    #[inline(always)]
    pub fn has_room(&self, room: Room) -> bool {
        self.top.get().wrapping_add(room as usize) <= self.last.get()
    }

    #[inline(always)]
    pub fn is_check_due(&self) -> bool {
        self.serial.get() >= self.next_check.get()
    }

    pub fn check_again_after(&self, calls: u64) {
        self.next_check.set(self.serial.get() + calls * Token::SERIAL_STEP);
    }

    /// Opens a call within the top frame's call. It takes no frame and reads no clock.
    #[inline]
    pub fn open_nested(&self) -> Guard {
        let frame = self.top();
        self.serial.set(self.serial.get().wrapping_add(Token::SERIAL_STEP));
        frame.set_nested(frame.nested() + 1);
        Guard::from_bits(frame.token().map_or(0, |token| token.0.get() | Token::IS_NESTED))
    }

    /// Pushes a frame, if there is room. The caller fills it in.
    #[inline(always)]
    pub fn push(&self, kind: CallKind, room: Room) -> Option<(&'static Frame, Guard)> {
        if !self.has_room(room) {
            return None;
        }
        let serial = self.serial.get().wrapping_add(Token::SERIAL_STEP);
        // SAFETY: `has_room` found that the next frame is not past the last one.
        let (next, frame) = unsafe { (self.top.get().add(1), &*self.top.get().add(1)) };
        self.serial.set(serial);
        self.top.set(next);
        let token = serial | Token::MARK | kind as u64;
        frame.token.set(token);
        Some((frame, Guard::from_bits(token)))
    }

    /// Whether [`Self::pop`] would take this token.
    #[inline(always)]
    pub fn is_on_top(&self, token: Token) -> bool {
        self.top().token.get() == token.0.get()
    }

    /// The address of the top frame, for [`Self::pop`].
    #[inline(always)]
    pub fn top_address(&self) -> usize {
        self.top.get().expose_provenance()
    }

    /// Pops the top frame if it has exactly this token. Returns that frame and its caller's.
    ///
    /// The `caller`'s address must match too, if it is given. The next call then need not wait for
    /// this one's load of `top`, which is most of the cost of a call that reads no clock.
    #[inline(always)]
    pub fn pop(
        &self,
        token: Token,
        caller: Option<usize>,
    ) -> Option<(&'static Frame, &'static Frame)> {
        let (frame, below) = (self.top(), self.top.get().wrapping_sub(1));
        // Without the copy, the compiler would use the loaded address, since the two are equal.
        let copy = caller.map(opaque);
        if frame.token.get() != token.0.get() || caller.is_some_and(|caller| caller != below.addr())
        {
            cold_path();
            return None;
        }
        self.top.set(copy.map_or(below, std::ptr::with_exposed_provenance));
        // SAFETY: a token is never 0, which that of the first frame always is. So there is one below.
        Some((frame, unsafe { &*below }))
    }
}
