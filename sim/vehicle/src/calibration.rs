/// Declares a struct of numbers, each of which is a parameter with a default and limits.
macro_rules! calibration {
    ($(#[$about:meta])* $visibility:vis struct $type:ident {
        $($(#[$field_about:meta])* $field:ident: $default:literal in $limits:expr,)+
    }) => {
        $(#[$about])*
        #[derive(Clone, Copy, Debug, PartialEq)]
        $visibility struct $type {
            $($(#[$field_about])* $visibility $field: f64,)+
        }

        impl Default for $type {
            fn default() -> Self {
                Self { $($field: $default,)+ }
            }
        }

        impl $type {
            pub(crate) fn quantities() -> Vec<simwatch_kernel::Quantity> {
                vec![$(simwatch_kernel::Quantity::new(stringify!($field), $default, $limits),)+]
            }

            pub(crate) fn from_settings(settings: &simwatch_kernel::Settings) -> Self {
                Self { $($field: settings.parameter(stringify!($field)),)+ }
            }
        }
    };
}

pub(crate) use calibration;
