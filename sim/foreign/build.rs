//! Compiles the one function that stable Rust cannot define.

fn main() {
    println!("cargo::rerun-if-changed=src/fmu/logger.c");
    #[cfg(feature = "fmu")]
    cc::Build::new().file("src/fmu/logger.c").compile("simwatch_fmi2_logger");
}
