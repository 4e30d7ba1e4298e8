//! The `simwatch` command.

fn main() -> std::process::ExitCode {
    simwatch::main(simwatch::Registry::default())
}
