//! Controllers in shared libraries, as `include/simwatch.h` describes them.

mod io;
mod place;

use std::{
    ffi::{CStr, CString, c_char, c_void},
    fs,
    path::{Path, PathBuf},
    sync::{Arc, Mutex},
};

use libloading::Library;
use simwatch_diagnostics::Diagnostic;
use simwatch_kernel::{Controller, Io, Place, Port, Quantity, Settings, Swap};

use self::{io::Stepping, place::Creation};
use crate::{
    copies::{Copies, Lease, Opened, lock},
    scratch::Scratch,
};

/// The text of `simwatch.h`.
pub const C_HEADER: &str = include_str!("../../include/simwatch.h");
const ABI_VERSION: u32 = 1;

/// `sw_controller`.
#[repr(C)]
struct Entry {
    abi_version: u32,
    role: *const c_char,
    create: Option<unsafe extern "C" fn(*mut c_void) -> *mut c_void>,
    step: Option<unsafe extern "C" fn(*mut c_void, *mut c_void)>,
    destroy: Option<unsafe extern "C" fn(*mut c_void)>,
}

struct Functions {
    role: String,
    create: unsafe extern "C" fn(*mut c_void) -> *mut c_void,
    step: unsafe extern "C" fn(*mut c_void, *mut c_void),
    destroy: Option<unsafe extern "C" fn(*mut c_void)>,
    _library: Library,
}

impl Functions {
    fn load(library: Library) -> Result<Self, String> {
        type Describe = unsafe extern "C" fn() -> *const Entry;
        // SAFETY: every version of the header gives the function this type.
        let describe =
            unsafe { library.get::<Describe>(b"simwatch_controller\0") }.map_err(|_| {
                "it has no entry point `simwatch_controller`\n\
             end its source with SW_CONTROLLER(\"role\", create, step, destroy)"
            })?;
        // SAFETY: in every version, it points to a static whose first member is the version.
        let entry = unsafe { describe() };
        let version = unsafe { entry.cast::<u32>().as_ref() }.copied().unwrap_or(0);
        if version != ABI_VERSION {
            return Err(format!(
                "it has ABI version {version}, and this simwatch has {ABI_VERSION}\n\
                 build it again with the simwatch.h that `simwatch new --c` writes"
            ));
        }
        // SAFETY: the version says that this is its layout.
        let Entry { role, create: Some(create), step: Some(step), destroy, .. } =
            (unsafe { entry.read() })
        else {
            return Err("its `create` or `step` is NULL\nonly `destroy` may be".to_owned());
        };
        // SAFETY: the role is a string literal.
        Ok(Self { role: unsafe { text(role) }, create, step, destroy, _library: library })
    }
}

/// # Safety
/// `pointer` is null, or a C string.
pub(crate) unsafe fn text(pointer: *const c_char) -> String {
    match pointer.is_null() {
        true => String::new(),
        false => unsafe { CStr::from_ptr(pointer) }.to_string_lossy().into_owned(),
    }
}

struct Shared {
    path: PathBuf,
    role: String,
    copies: Arc<Copies<Functions>>,
}

/// A controller in a shared library that was built with `simwatch.h`. It is cheap to clone.
#[derive(Clone)]
pub struct CController {
    shared: Arc<Shared>,
    declared: Arc<Mutex<Vec<Quantity>>>,
}

impl CController {
    /// Whether a controller's name is that of a shared library.
    pub fn is_file_name(name: &str) -> bool {
        let extension = Path::new(name).extension().unwrap_or_default();
        ["so", "dylib", "dll"].iter().any(|known| extension.eq_ignore_ascii_case(known))
    }

    /// Loads a library, which runs its code.
    pub fn open(named: &Path) -> Result<Self, Diagnostic> {
        static OPENED: Opened<Shared> = Opened::new();
        if !simwatch_diagnostics::locate(named).exists() {
            return Err(Diagnostic::new(format!("there is no library `{}`", named.display()))
                .hint("build it first, as with `cc -shared -fPIC door.c -o door.so`"));
        }
        let unusable =
            |why| Diagnostic::with_hints(&format!("cannot load `{}`: {why}", named.display()));
        let shared = OPENED.get(named, |path| {
            let folder = Scratch::new()?;
            let template = folder.path().join(path.file_name().unwrap_or_default());
            fs::copy(path, &template).map_err(|error| Diagnostic::io("copy", named, &error))?;
            let copies =
                Copies::new(path, (folder, template), true, Functions::load).map_err(unusable)?;
            let role = copies.lease().map_err(unusable)?.loaded().role.clone();
            Ok(Shared { path: path.to_owned(), role, copies })
        })?;
        Ok(Self { shared, declared: Arc::default() })
    }

    /// The library's absolute path.
    pub fn path(&self) -> &Path {
        &self.shared.path
    }

    /// The parameters that its instances have asked for so far.
    pub fn parameters(&self) -> Vec<Quantity> {
        lock(&self.declared).clone()
    }

    /// Puts an instance in each place of the library's role.
    pub fn swap(&self, settings: &Settings) -> Swap {
        let (controller, settings) = (self.clone(), settings.clone());
        Swap::by_name(&self.shared.role, move |place| controller.create(place, &settings))
    }

    fn create(&self, place: &Place<'_>, settings: &Settings) -> Result<Instance, Diagnostic> {
        let library = self.shared.copies.lease().map_err(|why| Diagnostic::with_hints(&why))?;
        let mut creation = Creation::new(place, self, settings);
        // SAFETY: a `Creation` starts with an `sw_place`, and outlives the call.
        let state = unsafe { (library.loaded().create)((&raw mut creation).cast()) };
        let (signals, _texts, error) = creation.finish();
        let instance = Instance { library, state, signals, name: place.name().to_owned(), _texts };
        error.map_or(Ok(instance), Err)
    }
}

/// What an `sw_signal` stands for. Its id is its position, from 1.
struct Signal {
    name: String,
    port: Port,
}

fn signal(signals: &[Signal], id: u32) -> Option<&Signal> {
    signals.get((id as usize).wrapping_sub(1))
}

struct Instance {
    library: Lease<Functions>,
    state: *mut c_void,
    signals: Vec<Signal>,
    name: String,
    /// The library may keep the name and the key that it was told.
    _texts: Vec<CString>,
}

impl Controller for Instance {
    fn step(&mut self, io: &mut Io<'_>) {
        let mut stepping = Stepping::new(io, self);
        // SAFETY: a `Stepping` starts with an `sw_io`, and the state is from this copy's `create`.
        unsafe { (self.library.loaded().step)(self.state, (&raw mut stepping).cast()) }
    }
}

impl Drop for Instance {
    fn drop(&mut self) {
        if let Some(destroy) = self.library.loaded().destroy.filter(|_| !self.state.is_null()) {
            // SAFETY: the state is from this copy's `create`, and is not used again.
            unsafe { destroy(self.state) }
        }
    }
}
