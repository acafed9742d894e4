//! Memory for one tree, straight from the system and freed all at once.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::ptr::{self, NonNull};

const FIRST_CHUNK: usize = 4 << 10;
const LARGEST_CHUNK: usize = 256 << 10;
const ALIGN: usize = 16;

/// The start of each block of memory.
#[repr(align(16))]
struct Chunk {
    previous: *mut Chunk,
    layout: Layout,
}

/// It runs no destructors.
pub struct Arena {
    chunk: Cell<*mut Chunk>,
    used: Cell<usize>,
    size: Cell<usize>,
    /// In all chunks.
    bytes: Cell<usize>,
}

impl Arena {
    pub fn new() -> Self {
        Self {
            chunk: Cell::new(ptr::null_mut()),
            used: Cell::new(0),
            size: Cell::new(0),
            bytes: Cell::new(0),
        }
    }

    pub fn bytes(&self) -> usize {
        self.bytes.get()
    }

    /// `None` if the system has no memory left.
    fn allocate(&self, bytes: usize) -> Option<NonNull<u8>> {
        let bytes = bytes.max(1).checked_next_multiple_of(8)?;
        if bytes > self.size.get() - self.used.get() {
            let size = self.size.get().saturating_mul(2).clamp(FIRST_CHUNK, LARGEST_CHUNK);
            let size = size.max(bytes.checked_add(size_of::<Chunk>())?);
            let layout = Layout::from_size_align(size, ALIGN).ok()?;
            // SAFETY: the size is not zero.
            let chunk = NonNull::new(unsafe { System.alloc(layout) })?.cast::<Chunk>();
            // SAFETY: the block is new, and large and aligned enough for a `Chunk`.
            unsafe { chunk.write(Chunk { previous: self.chunk.get(), layout }) };
            self.chunk.set(chunk.as_ptr());
            self.used.set(size_of::<Chunk>());
            self.size.set(size);
            self.bytes.update(|bytes| bytes + size);
        }
        let at = self.used.replace(self.used.get() + bytes);
        NonNull::new(self.chunk.get().cast::<u8>().wrapping_add(at))
    }

    /// Moves `len` values in. They stay where they are until the arena is dropped.
    pub fn slice<T>(&self, len: usize, mut value: impl FnMut(usize) -> T) -> Option<&'static [T]> {
        const { assert!(align_of::<T>() <= 8) };
        let first = self.allocate(size_of::<T>().checked_mul(len)?)?.cast::<T>();
        // SAFETY: the memory is aligned, has room for `len` values, and is given out only once. All
        // of them are written before the slice is made. For its lifetime, see the module above.
        unsafe {
            (0..len).for_each(|i| first.add(i).write(value(i)));
            Some(std::slice::from_raw_parts(first.as_ptr(), len))
        }
    }

    pub fn place<T>(&self, value: T) -> Option<&'static T> {
        let mut value = Some(value);
        self.slice(1, |_| value.take().expect("it is called once"))?.first()
    }

    pub fn text(&self, text: &str) -> Option<&'static str> {
        std::str::from_utf8(self.slice(text.len(), |i| text.as_bytes()[i])?).ok()
    }
}

impl Drop for Arena {
    fn drop(&mut self) {
        let mut next = self.chunk.get();
        while !next.is_null() {
            // SAFETY: `allocate` wrote this header and got the block from `System` with its layout.
            unsafe {
                let Chunk { previous, layout } = next.read();
                System.dealloc(next.cast(), layout);
                next = previous;
            }
        }
    }
}
