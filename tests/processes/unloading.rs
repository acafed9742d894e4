//! A plugin that is timed, and then unloaded by a host that knows nothing of timertree.

use std::fs;
use std::os::unix::process::ExitStatusExt;
use std::process::Command;

use timertree::Profile;

use crate::cargo::{CHECKOUT, cargo, succeed, target};

const PLUGIN: &str = r#"
#[timertree::timed]
#[unsafe(no_mangle)]
pub extern "C" fn work() {}

#[unsafe(no_mangle)]
pub extern "C" fn record() {
    std::mem::forget(timertree::Config::new().output("timers.json").finish_on_signal().start());
    work();
}
"#;

/// A thread calls the function that the first argument names, unloads the plugin and ends. Then the
/// host forks, and ends by `exit` or by the signal that the second argument gives.
const HOST: &str = r#"
#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static void *call(void *name) {
    void *plugin = dlopen("./plugin.so", RTLD_NOW);
    ((void (*)(void))dlsym(plugin, name))();
    dlclose(plugin);
    return 0;
}

int main(int count, char **arguments) {
    pthread_t thread;
    int status = 1;
    pthread_create(&thread, 0, call, arguments[1]);
    pthread_join(thread, 0);
    if (fork() == 0) exit(0);
    wait(&status);
    if (count > 2) {
        raise(atoi(arguments[2]));
        sleep(60);
    }
    return status != 0;
}
"#;

#[test]
#[ignore = "needs a C compiler and the registry, and builds a plugin"]
fn the_host_outlives_the_plugins_threads_and_hooks() {
    let folder = tempfile::tempdir().unwrap();
    let path = |name| folder.path().join(name);
    let manifest = format!(
        "[package]\nname = 'unloaded'\nedition = '2024'\n[workspace]\n\
         [lib]\npath = 'plugin.rs'\ncrate-type = ['cdylib']\n\
         [dependencies]\ntimertree = {{ path = '{CHECKOUT}', default-features = false }}\n"
    );
    for (name, text) in [("Cargo.toml", &*manifest), ("plugin.rs", PLUGIN), ("host.c", HOST)] {
        fs::write(path(name), text).unwrap();
    }
    succeed(&mut cargo(&folder, "build"));
    fs::copy(target().join("debug/libunloaded.so"), path("plugin.so")).unwrap();
    let compile = ["host.c", "-o", "host", "-pthread", "-ldl"];
    succeed(Command::new("cc").args(compile).current_dir(&folder));

    let host = |arguments: &[&str], switch| {
        let mut host = Command::new(path("host"));
        host.args(arguments).env("TIMERTREE", switch).current_dir(&folder).status().unwrap()
    };
    let saved = || {
        let profile = Profile::load(path("timers.json")).unwrap();
        (
            profile.find(&["work"]).unwrap().count(),
            profile.metadata("recording_state").map(String::from),
        )
    };
    assert!(host(&["work"], "on").success() && host(&["work"], "off").success());
    assert!(host(&["record"], "on").success());
    assert_eq!(saved(), (1, Some("finished".into())));
    assert_eq!(host(&["record", "15"], "on").signal(), Some(libc::SIGTERM));
    assert_eq!(saved(), (1, Some("interrupted".into())));
}
