//! Memory for one tree, straight from the system and freed all at once.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::ptr::{self, NonNull};

use crate::sys::memory::{huge_page_alignment, prefer_huge_pages};

const FIRST_CHUNK: usize = 4 << 10;
const LARGEST_CHUNK: usize = 256 << 10;

/// The start of each block of memory.
struct Chunk {
    previous: *mut Chunk,
    layout: Layout,
}

/// Hands out memory that stays in place until the arena is dropped. It runs no destructors.
///
/// Every method returns `None` if the system has no memory left.
pub struct Arena {
    chunk: Cell<*mut Chunk>,
    used: Cell<usize>,
    size: Cell<usize>,
}

impl Arena {
    pub fn new() -> Self {
        Self { chunk: Cell::new(ptr::null_mut()), used: Cell::new(0), size: Cell::new(0) }
    }

    /// Room for `len` values, which the system backs with memory only once they are written.
    pub fn reserve<T>(&self, len: usize) -> Option<NonNull<T>> {
        self.reserve_bytes(size_of::<T>().checked_mul(len)?.max(1), align_of::<T>())
            .map(NonNull::cast)
    }

    fn reserve_bytes(&self, bytes: usize, align: usize) -> Option<NonNull<u8>> {
        let with_padding = bytes.checked_add(align - 1)?;
        if with_padding > self.size.get() - self.used.get() {
            self.add_chunk(with_padding)?;
        }
        let free = self.chunk.get().cast::<u8>().wrapping_add(self.used.get());
        let padding = free.addr().wrapping_neg() & (align - 1);
        self.used.set(self.used.get() + padding + bytes);
        NonNull::new(free.wrapping_add(padding))
    }

    fn add_chunk(&self, bytes: usize) -> Option<()> {
        let size = self.size.get().saturating_mul(2).clamp(FIRST_CHUNK, LARGEST_CHUNK);
        let size = size.max(bytes.checked_add(size_of::<Chunk>())?);
        let alignment = align_of::<Chunk>().max(huge_page_alignment(size));
        let layout = Layout::from_size_align(size, alignment).ok()?;
        // SAFETY: the size is not zero.
        let chunk = NonNull::new(unsafe { System.alloc(layout) })?.cast::<Chunk>();
        prefer_huge_pages(chunk.as_ptr().cast(), size);
        // SAFETY: the block is new, and large and aligned enough for a `Chunk`.
        unsafe { chunk.write(Chunk { previous: self.chunk.get(), layout }) };
        self.chunk.set(chunk.as_ptr());
        self.used.set(size_of::<Chunk>());
        self.size.set(size);
        Some(())
    }

    /// A slice of `len` values, each made from its index.
    pub fn slice<T>(
        &self,
        len: usize,
        mut value: impl FnMut(usize) -> T,
    ) -> Option<&'static mut [T]> {
        let first = self.reserve::<T>(len)?;
        // SAFETY: the memory is aligned, has room for `len` values, and is given out only once. All
        // of them are written before the slice is made. For its lifetime, see the parent module.
        unsafe {
            for index in 0..len {
                first.add(index).write(value(index));
            }
            Some(std::slice::from_raw_parts_mut(first.as_ptr(), len))
        }
    }

    pub fn store<T>(&self, value: T) -> Option<&'static T> {
        let address = self.reserve::<T>(1)?;
        // SAFETY: as in `slice`, for one value.
        unsafe {
            address.write(value);
            Some(address.as_ref())
        }
    }

    pub fn text(&self, text: &str) -> Option<&'static str> {
        std::str::from_utf8(self.slice(text.len(), |index| text.as_bytes()[index])?).ok()
    }
}

impl Drop for Arena {
    fn drop(&mut self) {
        let mut next = self.chunk.get();
        while !next.is_null() {
            // SAFETY: `add_chunk` wrote this header and got the block from `System` with its layout.
            unsafe {
                let Chunk { previous, layout } = next.read();
                System.dealloc(next.cast(), layout);
                next = previous;
            }
        }
    }
}
