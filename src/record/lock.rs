//! Timing the wait for a lock.

use std::borrow::Cow;
use std::sync::{LockResult, Mutex, MutexGuard, RwLock, RwLockReadGuard, RwLockWriteGuard};

use super::wait;

mod sealed {
    /// A lock that one thread can have to itself.
    pub trait Lock {
        type Exclusive<'a>
        where
            Self: 'a;
        fn exclusive(&self) -> Self::Exclusive<'_>;
    }

    /// A lock that readers can also share.
    pub trait ReadLock {
        type Shared<'a>
        where
            Self: 'a;
        fn shared(&self) -> Self::Shared<'_>;
    }
}

use sealed::{Lock, ReadLock};

/// Takes a lock, and records the time until it is free as a [`wait`].
///
/// Each method returns what the lock's own `lock`, `read` or `write` does. It is implemented for
/// `Mutex` and `RwLock` of `std`, and with the feature `parking_lot_0_12` for those of parking_lot.
///
/// ```
/// use std::sync::{Mutex, RwLock};
/// use timertree::TimedLock;
///
/// let (queue, model) = (Mutex::new(vec![1]), RwLock::new(0.5));
/// let ((), profile) = timertree::capture(|| {
///     queue.lock_timed("queue").unwrap().push(2);
///     *model.write_timed("update").unwrap() += 0.25;
///     assert_eq!(*model.read_timed("predict").unwrap(), 0.75);
/// });
/// assert!(profile.root().children().all(|node| node.is_wait() && node.count() == 1));
/// ```
pub trait TimedLock: Lock {
    /// Locks a `Mutex`.
    #[inline]
    fn lock_timed(&self, name: impl Into<Cow<'static, str>>) -> Self::Exclusive<'_> {
        let _wait = wait(name);
        self.exclusive()
    }

    /// Locks an `RwLock` for reading.
    #[inline]
    fn read_timed(&self, name: impl Into<Cow<'static, str>>) -> Self::Shared<'_>
    where
        Self: ReadLock,
    {
        let _wait = wait(name);
        self.shared()
    }

    /// Locks an `RwLock` for writing.
    #[inline]
    fn write_timed(&self, name: impl Into<Cow<'static, str>>) -> Self::Exclusive<'_>
    where
        Self: ReadLock,
    {
        self.lock_timed(name)
    }
}

macro_rules! timed_lock {
    ($lock:ty, $take:ident -> $guard:ty $(, $read:ident -> $shared:ty)?) => {
        impl<T: ?Sized> TimedLock for $lock {}

        impl<T: ?Sized> Lock for $lock {
            type Exclusive<'a> = $guard where T: 'a;
            fn exclusive(&self) -> Self::Exclusive<'_> {
                self.$take()
            }
        }

        $(impl<T: ?Sized> ReadLock for $lock {
            type Shared<'a> = $shared where T: 'a;
            fn shared(&self) -> Self::Shared<'_> {
                self.$read()
            }
        })?
    };
}

timed_lock!(Mutex<T>, lock -> LockResult<MutexGuard<'a, T>>);
timed_lock!(
    RwLock<T>,
    write -> LockResult<RwLockWriteGuard<'a, T>>,
    read -> LockResult<RwLockReadGuard<'a, T>>
);
#[cfg(feature = "parking_lot_0_12")]
timed_lock!(parking_lot::Mutex<T>, lock -> parking_lot::MutexGuard<'a, T>);
#[cfg(feature = "parking_lot_0_12")]
timed_lock!(
    parking_lot::RwLock<T>,
    write -> parking_lot::RwLockWriteGuard<'a, T>,
    read -> parking_lot::RwLockReadGuard<'a, T>
);
