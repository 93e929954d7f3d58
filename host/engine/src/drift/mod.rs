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
use crate::{Context, Error, Machine};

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
    Ok((resolver, findings.into_report()))
}
