//! It passes every lint of clippy's, but for a few that contradict others, timed or not.

#![forbid(unsafe_code)]
#![deny(warnings, clippy::all, clippy::pedantic, clippy::nursery, clippy::restriction)]
#![deny(unused_qualifications, unused_results, unreachable_pub, let_underscore_drop)]
#![allow(
    clippy::blanket_clippy_restriction_lints,
    clippy::needless_return,
    clippy::missing_inline_in_public_items,
    clippy::missing_const_for_fn,
    clippy::single_call_fn,
    clippy::impl_trait_in_params,
    clippy::manual_async_fn,
    reason = "they contradict other lints, or the point of this file"
)]

/// A module.
#[timed(generics)]
pub mod generic {
    /// A function.
    #[must_use]
    pub fn same<T>(value: T) -> T {
        return value;
    }
}

use core::future::ready;
use core::pin::Pin;

use timertree::timed;

/// A boxed future.
#[timed]
#[must_use]
pub fn boxed(number: u8) -> Pin<Box<dyn Future<Output = u8>>> {
    return Box::pin(async move { return ready(number).await });
}

/// Every kind of parameter.
#[timed]
pub async fn parameters(plain: u8, mut changed: u8, _unused: u8, (left, _): (u8, u8)) -> u8 {
    changed ^= ready(plain).await;
    return changed ^ left;
}

/// A sampled function.
#[timed(sample = 8, name = "sampled", wait)]
#[must_use]
pub fn sampled(number: u8) -> u8 {
    return number;
}

/// No value.
#[timed]
pub async fn unit() {
    ready(()).await;
}
