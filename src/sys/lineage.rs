//! A static that starts afresh in the child of a `fork`, and remembers the ancestors.

use once_cell::race::OnceBox;

/// One value for each process in a line of forks. Reaching it takes no lock, and an ancestor's
/// value is never dropped, so a child neither waits for its parent's threads nor cleans up for them.
pub(crate) struct Lineage<T>(OnceBox<Generation<T>>);

struct Generation<T> {
    pid: u32,
    value: T,
    next: OnceBox<Self>,
}

impl<T: Default> Lineage<T> {
    pub const fn new() -> Self {
        Self(OnceBox::new())
    }

    fn generations(&self) -> impl Iterator<Item = &Generation<T>> {
        std::iter::successors(self.0.get(), |generation| generation.next.get())
    }

    pub fn get(&self) -> &T {
        let pid = std::process::id();
        let vacant = match self.generations().last() {
            Some(last) if last.pid == pid => return &last.value,
            Some(last) => &last.next,
            None => &self.0,
        };
        let fresh = || Box::new(Generation { pid, value: T::default(), next: OnceBox::new() });
        &vacant.get_or_init(fresh).value
    }

    /// The values of the processes that this one was forked from. Their locks may never open.
    pub fn inherited(&self) -> impl Iterator<Item = &T> {
        self.get();
        self.generations().filter(|generation| generation.next.get().is_some()).map(|g| &g.value)
    }
}
