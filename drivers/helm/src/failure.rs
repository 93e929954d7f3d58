//! Why a function or a template failed.

pub(crate) type Outcome<T> = Result<T, Failure>;

/// The evaluator adds the place, the function's name and the chain of includes.
///
/// A message may quote an argument: if any argument of the call holds a secret, the evaluator
/// replaces the whole message, unless it [is safe](Self::safe).
pub(crate) struct Failure(pub(crate) Box<Details>);

pub(crate) struct Details {
    pub(crate) message: String,
    pub(crate) help: Option<String>,
    pub(crate) cause: Cause,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Cause {
    /// The message may quote what the function was given.
    Mistake,
    /// The message quotes nothing, or only what is masked.
    SafeMistake,
    /// The chart called `fail` or `required`, and the message is its own, masked.
    Chart,
    /// A limit was reached.
    Limit,
}

impl Failure {
    pub(crate) fn new(message: impl Into<String>) -> Self {
        Self::with_cause(Cause::Mistake, message)
    }

    /// Makes a failure whose message cannot hold a secret.
    pub(crate) fn safe(message: impl Into<String>) -> Self {
        Self::with_cause(Cause::SafeMistake, message)
    }

    pub(crate) fn with_cause(cause: Cause, message: impl Into<String>) -> Self {
        Self(Box::new(Details {
            message: message.into(),
            help: None,
            cause,
        }))
    }

    /// Adds how to fix it. This is always shown, so it must quote nothing.
    pub(crate) fn help(mut self, help: impl Into<String>) -> Self {
        self.0.help = Some(help.into());
        self
    }

    /// A function that swallows errors, as `toJson` does, must still pass this kind on.
    pub(crate) fn is_limit(&self) -> bool {
        self.0.cause == Cause::Limit
    }
}
