fn main() -> std::process::ExitCode {
    simwatch::main(starter_crate::registry())
}
