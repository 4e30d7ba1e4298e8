//! What foreign code prints. OpenModelica's FMUs print the reason for a failure, and do not log it.

use std::cell::RefCell;

/// How much of the latest output is kept, in bytes.
const KEPT: usize = 1000;

thread_local! {
    static PRINTED: RefCell<Vec<u8>> = const { RefCell::new(Vec::new()) };
}

/// The end of what was printed on this thread since the last call, if output is diverted.
#[inline]
pub(crate) fn take_printed() -> Vec<u8> {
    PRINTED.take()
}

/// From now on, sends what C code prints to standard error, where it cannot spoil a result, and lets
/// an FMU's failure quote it. It is for a program, and not a library, to ask; only glibc allows it.
pub fn divert_c_output() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    glibc::divert();
}

#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod glibc {
    use std::{
        ffi::{c_char, c_void},
        io::Write,
        ptr, slice,
        sync::Once,
    };

    use super::{KEPT, PRINTED};

    /// `cookie_io_functions_t`, of which only `write` is needed.
    #[repr(C)]
    struct Functions {
        read: *const c_void,
        write: unsafe extern "C" fn(*mut c_void, *const u8, usize) -> isize,
        seek_and_close: [*const c_void; 2],
    }

    unsafe extern "C" {
        static mut stdout: *mut c_void;
        fn fopencookie(cookie: *mut c_void, mode: *const c_char, with: Functions) -> *mut c_void;
        fn setbuf(file: *mut c_void, buffer: *mut c_char);
    }

    unsafe extern "C" fn write(_: *mut c_void, bytes: *const u8, length: usize) -> isize {
        // SAFETY: glibc hands over that many bytes.
        let bytes = unsafe { slice::from_raw_parts(bytes, length) };
        _ = std::io::stderr().write_all(bytes);
        _ = PRINTED.try_with(|printed| {
            let mut printed = printed.borrow_mut();
            printed.extend(bytes);
            let excess = printed.len().saturating_sub(KEPT);
            printed.drain(..excess);
        });
        length.cast_signed()
    }

    pub(super) fn divert() {
        static DIVERTED: Once = Once::new();
        // SAFETY: glibc lets `stdout` be assigned, and Rust's own output does not go through it.
        DIVERTED.call_once(|| unsafe {
            let functions =
                Functions { read: ptr::null(), write, seek_and_close: [ptr::null(); 2] };
            let file = fopencookie(ptr::null_mut(), c"w".as_ptr(), functions);
            if !file.is_null() {
                // With no buffer, each thread's text reaches `write` on that thread.
                setbuf(file, ptr::null_mut());
                stdout = file;
            }
        });
    }
}
