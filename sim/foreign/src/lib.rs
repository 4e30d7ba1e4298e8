//! Models and controllers from other tools and languages.
