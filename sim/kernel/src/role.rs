use std::{any::Any, borrow::Cow, fmt, sync::Arc};

use simwatch_diagnostics::Diagnostic;

use crate::{Controller, Delivery, Ending, Io, Place, State};

/// A job in a model that users may give to a controller of their own.
///
/// A value of this type tells one instance of the controller where it is, and how it is set up.
pub trait Role: 'static {
    /// The job's name in snake case, such as `door_control`.
    const NAME: &'static str;
}

type Built = Result<Box<dyn Controller>, Diagnostic>;
type Rebuild = dyn Fn(&dyn Any, &Place<'_>, Box<dyn Controller>) -> Built + Send + Sync;

/// Replaces or tampers with every controller that has a certain [`Role`].
#[derive(Clone)]
pub struct Swap(pub(crate) Vec<Change>);

#[derive(Clone)]
pub(crate) struct Change {
    pub(crate) role: Cow<'static, str>,
    pub(crate) rebuild: Arc<Rebuild>,
    /// Whether the controller that was there is thrown away.
    replaces: bool,
}

impl Swap {
    /// Puts what `make` returns in place of each controller of role `R`.
    pub fn replace<R: Role, C: Controller>(make: impl Fn(&R) -> C + Send + Sync + 'static) -> Self {
        Self::rebuild(true, move |place, _| Box::new(make(place)))
    }

    /// Like [`replace`](Self::replace), for a role and signals that are known only by name.
    /// An error from `make` keeps the run from starting.
    pub fn by_name<C: Controller>(
        role: &str,
        make: impl Fn(&Place<'_>) -> Result<C, Diagnostic> + Send + Sync + 'static,
    ) -> Self {
        let rebuild = move |_: &dyn Any, place: &Place<'_>, _| Ok(Box::new(make(place)?) as _);
        Self(vec![Change {
            role: role.to_owned().into(),
            rebuild: Arc::new(rebuild),
            replaces: true,
        }])
    }

    /// Calls `step` in place of each step of the controllers of role `R`, to seed a defect.
    ///
    /// It gets the place and the sound controller, and typically calls [`Io::misread`], then that
    /// controller's `step`, then [`Io::rewrite_sent`]. If it depends on the time, it must end with
    /// [`Io::stay_awake`].
    pub fn tamper<R: Role + Clone>(
        step: impl Fn(&R, &mut dyn Controller, &mut Io<'_>) + Clone + Send + Sync + 'static,
    ) -> Self {
        Self::rebuild(false, move |place: &R, inner| {
            let (place, step) = (place.clone(), step.clone());
            around_step(inner, move |inner, io| step(&place, inner, io))
        })
    }

    /// Both swaps, for a change that spans two roles.
    #[must_use]
    pub fn and(mut self, other: Self) -> Self {
        self.0.extend(other.0);
        self
    }

    /// A role in which this swap would throw away what an earlier one has put there.
    pub fn undoes(&self, earlier: &Self) -> Option<&str> {
        let roles = self.0.iter().filter(|change| change.replaces).map(|change| &*change.role);
        roles.into_iter().find(|role| earlier.0.iter().any(|change| change.role == *role))
    }

    fn rebuild<R: Role>(
        replaces: bool,
        make: impl Fn(&R, Box<dyn Controller>) -> Box<dyn Controller> + Send + Sync + 'static,
    ) -> Self {
        let rebuild = move |place: &dyn Any, _: &Place<'_>, inner| match place.downcast_ref() {
            Some(place) => Ok(make(place, inner)),
            None => Ok(inner),
        };
        Self(vec![Change { role: R::NAME.into(), rebuild: Arc::new(rebuild), replaces }])
    }
}

impl fmt::Debug for Swap {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.0.iter().map(|change| &change.role)).finish()
    }
}

/// The same controller, but for its step.
fn around_step(
    inner: Box<dyn Controller>,
    step: impl Fn(&mut dyn Controller, &mut Io<'_>) + 'static,
) -> Box<dyn Controller> {
    struct Wrapped<F>(Box<dyn Controller>, F);

    impl<F: Fn(&mut dyn Controller, &mut Io<'_>) + 'static> Controller for Wrapped<F> {
        fn step(&mut self, io: &mut Io<'_>) {
            self.1(&mut *self.0, io);
        }
        fn start(&mut self, io: &mut Io<'_>) {
            self.0.start(io);
        }
        fn timer(&mut self, token: u64, io: &mut Io<'_>) {
            self.0.timer(token, io);
        }
        fn changed(&mut self, delivery: &Delivery<'_>, io: &mut Io<'_>) {
            self.0.changed(delivery, io);
        }
        fn state(&self) -> Option<State> {
            self.0.state()
        }
        fn finish(&mut self, ending: &mut Ending<'_>) {
            self.0.finish(ending);
        }
    }
    Box::new(Wrapped(inner, step))
}
