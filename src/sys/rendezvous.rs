//! Memory that all copies of this library in one process share.
//!
//! Each copy brings a zeroed block, and an ELF note that points at it. A note is found in a program
//! as well as in a shared library, with no exported symbol. All copies use the block that was loaded
//! first, which is never unloaded.

use std::sync::atomic::AtomicUsize;

pub(crate) type Block = [AtomicUsize; 16];

#[derive(Default)]
pub(crate) struct Found {
    /// `None` where copies cannot find each other.
    pub block: Option<&'static Block>,
    /// The version of a copy that cannot share the block.
    pub other_version: Option<u32>,
}

pub(crate) use platform::{IS_POSSIBLE, find};

#[cfg(all(
    target_os = "linux",
    target_pointer_width = "64",
    any(target_arch = "x86_64", target_arch = "aarch64"),
    not(any(miri, feature = "off"))
))]
mod platform {
    use std::ffi::{c_int, c_void};

    use super::{Block, Found};

    /// The version of the block's meaning and of the interface behind it. It is the note's type.
    const VERSION: u32 = 1;

    pub(crate) const IS_POSSIBLE: bool = true;

    /// It takes a lock of the loader's.
    #[inline(never)]
    pub(crate) fn find() -> Found {
        // The note stands in this function so that it is linked whenever the function is. It holds the
        // distance to the block, which needs no relocation.
        // SAFETY: no instruction is emitted, and the sections are restored.
        unsafe {
            std::arch::asm!(
                ".pushsection .bss.timertree,\"aw\",%nobits",
                ".balign 64",
                "2: .zero {bytes}",
                ".popsection",
                ".pushsection .note.timertree,\"a\",%note",
                ".balign 4",
                ".long 10, 4, {version}",
                ".asciz \"timertree\"",
                ".balign 4",
                ".long 2b - .",
                ".popsection",
                bytes = const size_of::<Block>(),
                version = const VERSION,
                options(nomem, nostack, preserves_flags),
            );
        }
        let mut found = Found::default();
        // SAFETY: the callback takes the pointer for what it is, and only during this call.
        unsafe { libc::dl_iterate_phdr(Some(search_object), (&raw mut found).cast()) };
        found
    }

    unsafe extern "C" fn search_object(
        object: *mut libc::dl_phdr_info,
        _: usize,
        found: *mut c_void,
    ) -> c_int {
        // SAFETY: the loader describes an object that stays loaded meanwhile, and `find` gave `found`.
        let (object, found) = unsafe { (&*object, &mut *found.cast::<Found>()) };
        if object.dlpi_phdr.is_null() {
            return 0;
        }
        // SAFETY: the loader gives that many headers.
        let headers =
            unsafe { std::slice::from_raw_parts(object.dlpi_phdr, object.dlpi_phnum.into()) };
        let is_loaded = |notes: &libc::Elf64_Phdr| {
            headers.iter().filter(|h| h.p_type == libc::PT_LOAD && h.p_flags & libc::PF_R != 0).any(
                |h| {
                    let start = notes.p_vaddr.checked_sub(h.p_vaddr);
                    start.is_some_and(|start| start.saturating_add(notes.p_memsz) <= h.p_memsz)
                },
            )
        };
        for header in headers.iter().filter(|h| h.p_type == libc::PT_NOTE && is_loaded(h)) {
            let start = object.dlpi_addr.wrapping_add(header.p_vaddr) as usize;
            let start = std::ptr::with_exposed_provenance(start);
            // SAFETY: the notes lie in a readable segment, as was checked, and nothing writes to them.
            let notes = unsafe { std::slice::from_raw_parts(start, header.p_memsz as usize) };
            search_notes(notes, if header.p_align == 8 { 8 } else { 4 }, found);
        }
        0
    }

    /// A note is the sizes of its name and its contents, its type, and then those two, each padded.
    fn search_notes(mut notes: &[u8], alignment: usize, found: &mut Found) -> Option<()> {
        let word =
            |bytes: &[u8], at: usize| Some(u32::from_ne_bytes(*bytes.get(at..)?.first_chunk()?));
        loop {
            let (name_end, kind) = (12 + word(notes, 0)? as usize, word(notes, 8)?);
            let contents = name_end.next_multiple_of(alignment);
            let end = contents + word(notes, 4)? as usize;
            if notes.get(12..name_end)? == b"timertree\0" {
                let distance = word(notes, contents)? as i32 as isize;
                let address = (notes.as_ptr().addr() + contents).wrapping_add_signed(distance);
                if kind != VERSION {
                    found.other_version = Some(kind);
                } else if found.block.is_none() {
                    // SAFETY: such a note points at a `Block`, whose library is kept loaded for good.
                    found.block = Some(unsafe { &*std::ptr::with_exposed_provenance(address) });
                }
            }
            notes = notes.get(end.next_multiple_of(alignment)..)?;
        }
    }
}

#[cfg(not(all(
    target_os = "linux",
    target_pointer_width = "64",
    any(target_arch = "x86_64", target_arch = "aarch64"),
    not(any(miri, feature = "off"))
)))]
mod platform {
    pub(crate) const IS_POSSIBLE: bool = false;

    pub(crate) fn find() -> super::Found {
        super::Found::default()
    }
}
