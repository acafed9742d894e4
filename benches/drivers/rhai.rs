//! Evaluates the recursive `fib(n)` in the interpreter.

pub fn run(_input: &[u8], n: u32) -> Vec<u8> {
    let script =
        format!("fn fib(n) {{ if n < 2 {{ n }} else {{ fib(n - 1) + fib(n - 2) }} }} fib({n})");
    let result: i64 = rhai::Engine::new().eval(&script).expect("the script is valid");
    result.to_string().into()
}
