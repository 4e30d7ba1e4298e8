use std::{
    ffi::{CStr, CString, c_char},
    path::Path,
    ptr,
};

use fmi_sys::fmi3::*;
use libloading::Library;

use super::{
    api::{Answer, Api, DISCARD, Handle, call, simwatch_fmu_log},
    transfer::Group,
    variable::Native,
};

pub(super) fn load(library: Library) -> Result<Box<dyn Api>, String> {
    // SAFETY: this only looks up names, which the standard gives these types.
    match unsafe { Fmi3Binding::from_library(library) } {
        Ok(it) if it.fmi3InstantiateCoSimulation.is_ok() && it.fmi3FreeInstance.is_ok() => {
            Ok(Box::new(it))
        }
        _ => Err("it lacks fmi3InstantiateCoSimulation or fmi3FreeInstance".to_owned()),
    }
}

unsafe extern "C" fn log(_: Handle, status: fmi3Status, _: fmi3String, message: fmi3String) {
    // SAFETY: the standard makes the message a C string.
    unsafe { simwatch_fmu_log(status as _, message) }
}

/// Calls the one of these functions that is for a group's type.
macro_rules! by_type {
    ($binding:ident, $handle:ident, $group:ident, $($native:ident $function:ident)+) => {{
        let (references, count, values, length) = $group.arguments();
        match $group.native {
            $(Native::$native => {
                call!($binding.$function($handle, references, count, values.cast(), length))
            })+
            Native::WideBoolean => unreachable!("that is FMI 2's"),
        }
    }};
}

impl Api for Fmi3Binding {
    fn instantiate(&self, name: &CStr, token: &CStr, resources: &Path) -> Handle {
        // Joining nothing adds the separator at the end, which the standard asks for.
        let resources = resources.join("").into_os_string().into_encoded_bytes();
        let resources = CString::new(resources).unwrap_or_default();
        let (is_visible, logs, uses_events, may_return_early) = (false, true, false, false);
        // SAFETY: `load` saw the function, which has to copy the texts that it keeps.
        unsafe {
            self.fmi3InstantiateCoSimulation(
                name.as_ptr(),
                token.as_ptr(),
                resources.as_ptr(),
                is_visible,
                logs,
                uses_events,
                may_return_early,
                ptr::null(),
                0,
                ptr::null_mut(),
                Some(log),
                None,
            )
        }
    }

    unsafe fn log_only(&self, handle: Handle, categories: &[*const c_char]) -> Answer {
        call!(self.fmi3SetDebugLogging(handle, true, categories.len(), categories.as_ptr()))
    }

    unsafe fn begin_initializing(
        &self,
        handle: Handle,
        start: f64,
        tolerance: Option<f64>,
    ) -> Answer {
        let (has_tolerance, tolerance) = (tolerance.is_some(), tolerance.unwrap_or(0.0));
        call!(self.fmi3EnterInitializationMode(handle, has_tolerance, tolerance, start, false, 0.0))
    }

    unsafe fn end_initializing(&self, handle: Handle) -> Answer {
        call!(self.fmi3ExitInitializationMode(handle))
    }

    unsafe fn get(&self, handle: Handle, group: &mut Group) -> Answer {
        by_type!(self, handle, group,
            Float32 fmi3GetFloat32 Float64 fmi3GetFloat64 Boolean fmi3GetBoolean
            Int8 fmi3GetInt8 Int16 fmi3GetInt16 Int32 fmi3GetInt32 Int64 fmi3GetInt64
            UInt8 fmi3GetUInt8 UInt16 fmi3GetUInt16 UInt32 fmi3GetUInt32 UInt64 fmi3GetUInt64
        )
    }

    unsafe fn set(&self, handle: Handle, group: &mut Group) -> Answer {
        by_type!(self, handle, group,
            Float32 fmi3SetFloat32 Float64 fmi3SetFloat64 Boolean fmi3SetBoolean
            Int8 fmi3SetInt8 Int16 fmi3SetInt16 Int32 fmi3SetInt32 Int64 fmi3SetInt64
            UInt8 fmi3SetUInt8 UInt16 fmi3SetUInt16 UInt32 fmi3SetUInt32 UInt64 fmi3SetUInt64
        )
    }

    unsafe fn step(&self, handle: Handle, from: f64, length: f64) -> Answer<bool> {
        let (mut has_event, mut has_ended, mut is_early, mut reached) = (false, false, false, from);
        let (event, ended, early) = (&raw mut has_event, &raw mut has_ended, &raw mut is_early);
        match call!(self.fmi3DoStep(handle, from, length, true, event, ended, early, &mut reached))
        {
            Err(refusal) if refusal.status != Some(DISCARD) || !has_ended => Err(refusal),
            _ => Ok(has_ended),
        }
    }

    unsafe fn terminate(&self, handle: Handle) -> Answer {
        call!(self.fmi3Terminate(handle))
    }

    unsafe fn free(&self, handle: Handle) {
        unsafe { self.fmi3FreeInstance(handle) }
    }
}
