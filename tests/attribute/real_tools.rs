//! The attribute and the layer among real tools: clippy, and a web server.

use std::fs;

use timertree::Profile;

use crate::cargo::{cargo, succeed};
use crate::tree::counts;
use crate::user_crate::user_crate;

#[test]
#[ignore = "needs clippy"]
fn the_expansion_trips_no_lint_of_clippys() {
    let folder = user_crate("restricted", 2024, "timertree", "");
    fs::write(folder.join("src/lib.rs"), include_str!("programs/restricted.rs")).unwrap();
    succeed(&mut cargo(folder, "clippy --offline"));
}

#[test]
#[ignore = "needs the registry, and builds axum"]
fn an_axum_server_has_exact_counts_under_concurrent_requests() {
    let dependencies = "features = ['tracing_0_1']\n\
        [dependencies]\n\
        axum = { version = '0.8', default-features = false, features = ['http1', 'tokio'] }\n\
        tokio = { version = '1', features = ['macros', 'net', 'rt-multi-thread', 'time'] }\n\
        tower-http = { version = '0.6', features = ['trace'] }\n\
        tracing = '0.1'\n\
        tracing-subscriber = { version = '0.3', default-features = false, features = ['registry'] }";
    let folder = user_crate("axum_server", 2024, "timertree", dependencies);
    fs::write(folder.join("src/main.rs"), include_str!("programs/axum_server.rs")).unwrap();
    succeed(&mut cargo(&folder, "run"));

    let profile = Profile::load(folder.join("timers.json")).unwrap();
    let paths = [
        "server/request 1000",
        "server/request/item 1000",
        "server/request/item/audit 1000",
        "server/request/item/audit/query 1000",
        "server/request/item/query 2000",
        "server/request/item/render 1000",
    ];
    assert_eq!(counts(&profile)[1..], paths, "{profile}");
    assert!(profile.root().walk().skip(2).all(|(_, node)| !node.is_running()), "{profile}");
}
