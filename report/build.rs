//! Takes plotly.js out of the `plotly` crate, so that the library needs none of the crate's code.

use std::{env, fs, path::Path};

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    // The crate offers plotly.js only in a script element, beside one that holds MathJax.
    let elements = plotly::Plot::offline_js_sources();
    let (_, script) = elements
        .split("</script>")
        .filter_map(|element| element.split_once('>'))
        .find(|(_, script)| script.contains("* plotly.js v"))
        .expect("the plotly crate holds plotly.js");
    let folder = env::var_os("OUT_DIR").expect("cargo names a folder");
    fs::write(Path::new(&folder).join("plotly.js"), script).expect("cargo's folder is writable");
}
