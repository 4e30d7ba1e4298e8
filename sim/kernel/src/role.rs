use std::{any::Any, fmt, sync::Arc};

use crate::Controller;

/// A job in a model that users may give to a controller of their own.
///
/// A value of this type tells one instance of the controller where it is, and how it is set up.
pub trait Role: 'static {
    /// The job's name in snake case, such as `door_control`.
    const NAME: &'static str;
}

type Rebuild = dyn Fn(&dyn Any, Box<dyn Controller>) -> Box<dyn Controller> + Send + Sync;

/// Replaces or wraps every controller that has a certain [`Role`].
#[derive(Clone)]
pub struct Swap {
    role: &'static str,
    rebuild: Arc<Rebuild>,
}

impl Swap {
    /// Puts what `make` returns in place of each controller of role `R`.
    pub fn replace<R: Role, C: Controller>(make: impl Fn(&R) -> C + Send + Sync + 'static) -> Self {
        Self::wrap(move |place, _| make(place))
    }

    /// Hands each controller of role `R` to `make`, and runs the result in its place.
    pub fn wrap<R: Role, C: Controller>(
        make: impl Fn(&R, Box<dyn Controller>) -> C + Send + Sync + 'static,
    ) -> Self {
        let rebuild = move |place: &dyn Any, inner| match place.downcast_ref() {
            Some(place) => Box::new(make(place, inner)),
            None => inner,
        };
        Self { role: R::NAME, rebuild: Arc::new(rebuild) }
    }

    /// The name of the role.
    pub fn role(&self) -> &'static str {
        self.role
    }

    pub(crate) fn apply(&self, place: &dyn Any, inner: Box<dyn Controller>) -> Box<dyn Controller> {
        (self.rebuild)(place, inner)
    }
}

impl fmt::Debug for Swap {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Swap({})", self.role)
    }
}
