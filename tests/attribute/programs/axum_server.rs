//! A server with no timer in it but the layer, and clients that call it side by side.

use std::io::{Read, Write};
use std::net::TcpStream;

use axum::{Router, extract::Path, routing::get};
use tower_http::trace::TraceLayer;
use tracing::{Instrument, info_span, instrument};
use tracing_subscriber::prelude::*;

#[timertree::timed(name = "render")]
fn render(id: u32) -> String {
    format!("item {id}")
}

#[instrument]
async fn query() {
    tokio::time::sleep(std::time::Duration::from_millis(1)).await;
}

#[instrument]
async fn item(Path(id): Path<u32>) -> String {
    let audit = tokio::spawn(query().instrument(info_span!("audit")));
    tokio::join!(query(), query());
    audit.await.unwrap();
    render(id)
}

fn main() {
    let _recording = timertree::Config::new().output("timers.json").start();
    tracing_subscriber::registry().with(timertree::tracing_layer()).init();
    let mut runtime = tokio::runtime::Builder::new_multi_thread();
    let runtime = runtime.worker_threads(4).thread_name("server").enable_all().build().unwrap();
    let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
    let address = listener.local_addr().unwrap();
    let routes = Router::new().route("/{id}", get(item)).layer(TraceLayer::new_for_http());
    runtime.spawn(async { axum::serve(listener, routes).await });

    let request = |id| {
        let (mut stream, mut reply) = (TcpStream::connect(address).unwrap(), String::new());
        write!(stream, "GET /{id} HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\r\n").unwrap();
        stream.read_to_string(&mut reply).unwrap();
        assert!(reply.ends_with(&format!("item {id}")), "{reply}");
    };
    std::thread::scope(|threads| {
        for _ in 0..20 {
            threads.spawn(|| (0..50).for_each(request));
        }
    });
}
