//! Why a node of the graph could not be given a value.

use std::rc::Rc;

use caisson_model::Address;

pub(crate) type ResolveResult<T> = Result<T, Rc<Unresolved>>;

/// References to an unresolved node are unknown, and whatever depends on it is unresolved too.
/// Nothing that is recorded under it counts as removed, since it may well still be declared.
#[derive(Debug)]
pub(crate) struct Unresolved {
    pub cause: UnresolvedCause,
    pub reason: String,
    /// The node where the trouble began, which may be one that this node depends on.
    pub origin: Address,
}

/// Later variants are more serious.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum UnresolvedCause {
    /// It needs something that an apply will bring, so a later round can plan it.
    Deferred,
    /// A lookup failed, or an object is in doubt. The rest can be applied, but the command fails.
    Failed,
    /// There is a mistake, which a diagnostic reports.
    Mistake,
}

impl Unresolved {
    pub(crate) fn new(
        cause: UnresolvedCause,
        origin: &Address,
        reason: impl Into<String>,
    ) -> Rc<Self> {
        Rc::new(Self {
            cause,
            reason: reason.into(),
            origin: origin.clone(),
        })
    }

    pub(crate) fn is_deferred(&self) -> bool {
        self.cause == UnresolvedCause::Deferred
    }

    /// Makes `kept` the more serious of the two. Ties go by address, so that the result does not
    /// depend on which task happened to finish first.
    pub(super) fn keep_more_serious(kept: &mut Option<Rc<Self>>, other: &Rc<Self>) {
        let replaces = match kept {
            None => true,
            Some(kept) if other.cause == kept.cause => other.origin <= kept.origin,
            Some(kept) => other.cause > kept.cause,
        };
        if replaces {
            *kept = Some(other.clone());
        }
    }
}
