//! Compares the records with the live objects and with the files, and changes nothing.
//!
//! Whatever could not be looked at makes its stack incomplete, so "clean" is said only with proof.

mod change_sets;
mod definition;
mod expected;
mod live;
pub(crate) mod report;
#[cfg(test)]
mod tests;

use std::rc::Rc;

pub(crate) use live::reach;
use report::DriftReport;

use crate::resolve::Resolver;
use crate::session::Session;
use crate::{Context, Error, Machine, ShownChange, compare};

/// Mistakes in the files do not fail the check, unless the root stack cannot be read at all.
pub fn drift(context: Context) -> Machine<Result<DriftReport, Error>> {
    Machine::new(|io| async move {
        let session = Session::new(io, context);
        check(&session).await.map(|(_, report)| report)
    })
}

/// Also gives the resolver, for its drivers.
pub(crate) async fn check(session: &Rc<Session>) -> Result<(Resolver<'_>, DriftReport), Error> {
    let (resolver, mut findings) = definition::check(session).await?;
    findings.absorb(live::check(&resolver).await);
    if session.io.is_interrupted() {
        return Err(Error::Interrupted);
    }
    for field in findings
        .changes
        .iter_mut()
        .flat_map(|change| &mut change.fields)
    {
        mask_known_secrets(field, session);
    }
    Ok((resolver, findings.into_report()))
}

/// The resolver that a check would give, with its lookups read, and no object checked.
pub(crate) async fn resolve(session: &Rc<Session>) -> Result<Resolver<'_>, Error> {
    Ok(definition::check(session).await?.0)
}

/// A hand edit can put any secret of the tree in a field that has no mark.
fn mask_known_secrets(field: &mut ShownChange, session: &Session) {
    field
        .old
        .iter_mut()
        .chain(&mut field.new)
        .for_each(|side| session.secrets.mark_in(side));
    *field = compare::change(field.path.clone(), field.old.take(), field.new.take());
}
