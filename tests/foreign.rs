//! FMUs, and controllers in C.
