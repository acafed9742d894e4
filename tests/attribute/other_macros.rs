//! Other attributes see a function as it was written, in either order.

#![forbid(unsafe_code)]

use std::future::ready;

use timertree::timed;
use tracing::instrument;

use crate::{block_on, recorded};

struct Api;
struct Secret;
struct State(Secret);

#[timed(name = "api")]
#[allow(clippy::used_underscore_binding)]
impl Api {
    #[instrument(skip(self, _secret))]
    async fn ping(&self, _secret: Secret) {}

    /// Only the span uses `id`.
    #[instrument(skip(self))]
    async fn put(&self, id: u32) {}

    #[cfg_attr(test, instrument(skip(self, secret), fields(next = id + 1)))]
    async fn get(&self, State(secret): State, mut id: u8) -> (Secret, u8) {
        id += ready(1).await;
        (secret, id)
    }
}

#[timed(name = "above")]
#[instrument(skip(_secret, a))]
async fn above(_secret: Secret, (a, b): (u8, u8)) -> u8 {
    ready(a + b).await
}

#[instrument(skip(_secret, a))]
#[timed(name = "below")]
async fn below(_secret: Secret, (a, b): (u8, u8)) -> u8 {
    ready(a + b).await
}

#[test]
fn instrument_finds_the_parameters_by_their_names() {
    let run = async {
        Api.ping(Secret).await;
        Api.put(1).await;
        assert_eq!(Api.get(State(Secret), 1).await.1, 2);
        assert_eq!(above(Secret, (1, 2)).await + below(Secret, (1, 2)).await, 6);
    };
    assert_eq!(
        recorded(|| block_on(run)),
        ["above 1", "api::get 1", "api::ping 1", "api::put 1", "below 1"]
    );
}

#[timed(name = "service")]
#[async_trait::async_trait]
trait Service: Sized + Send {
    async fn consume(mut self, _: u8) -> Self {
        let keep: fn(&mut Self) = |_| {};
        keep(&mut self);
        self
    }

    async fn plain(self) -> Self {
        self
    }
}

impl Service for Api {}

#[test]
fn async_trait_may_rewrite_a_timed_trait() {
    let run = async { Api.consume(0).await.plain().await };
    assert_eq!(recorded(|| _ = block_on(run)), ["service::consume 1", "service::plain 1"]);
}
