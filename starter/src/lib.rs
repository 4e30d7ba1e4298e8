pub mod controller;
pub mod monitor;

use simwatch::prelude::*;

/// All that simwatch ships, and this crate's own monitors and controllers.
pub fn registry() -> Registry {
    let lantern = Swap::replace(controller::MyLantern::new);
    Registry::default()
        .program("cargo run --quiet --")
        .monitor::<monitor::DoorsCloseInTime>("elevator")
        .controller("elevator", "my-lantern", "Shows the onward direction", lantern)
}
