//! Runs the steps in the program's arguments. `a:leaf` loads `a.so` and has it take the step `leaf`,
//! and `host:leaf` has the program's own copy take it.

use std::ffi::{CString, c_char, c_int, c_void};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

pub type Step = unsafe extern "C" fn(*const c_char, extern "C" fn());

pub static HOST: OnceLock<Step> = OnceLock::new();

unsafe extern "C" {
    fn dlopen(path: *const c_char, flags: c_int) -> *mut c_void;
    fn dlsym(library: *mut c_void, name: *const c_char) -> Option<Step>;
    fn dlclose(library: *mut c_void) -> c_int;
}

pub extern "C" fn rest() {
    const RTLD_NOW: c_int = 2;
    static NEXT: AtomicUsize = AtomicUsize::new(1);
    let Some(argument) = std::env::args().nth(NEXT.fetch_add(1, SeqCst)) else { return };
    let (copy, name) = argument.split_once(':').unwrap();
    let [path, name] = [&format!("./{copy}.so"), name].map(|text| CString::new(text).unwrap());
    unsafe {
        if copy == "host" {
            return HOST.get().unwrap()(name.as_ptr(), rest);
        }
        extern "C" fn nothing() {}
        let library = dlopen(path.as_ptr(), RTLD_NOW);
        let step = dlsym(library, c"step".as_ptr()).unwrap();
        // A plugin is unloaded as soon as it holds nothing open.
        let holds = [c"outer", c"task"].contains(&&*name);
        step(name.as_ptr(), if holds { rest } else { nothing });
        dlclose(library);
        if !holds {
            rest();
        }
    }
}
