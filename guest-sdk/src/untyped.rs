//! A resource type with its Rust types erased, so that one list can hold all of a driver's types.

use crate::bindings::batch::exports::caisson::driver::batch::Comparison;
use crate::bindings::lister::exports::caisson::driver::lister::ObjectPage;
use crate::bindings::types::{self, Document, Found};
use crate::description::TypeDescription;
use crate::diff::Diff;
use crate::error::Result;
use crate::schema::TypeSchemas;

/// An entry of [`Driver::types`](crate::Driver::types). Make it with [`Type::of`] or
/// [`Type::dynamic`].
// The constructors are in `instance`. They need the resource traits, which need `Driver`, which
// needs this struct.
pub struct Type<D>(pub(crate) Box<dyn Untyped<D>>);

pub(crate) type EncodedMutation<'a> = Mutation<'a, Document, types::Prior>;

/// One type of the driver `D`, as the contract sees it.
pub(crate) trait Untyped<D> {
    fn name(&self) -> &str;
    fn description(&self) -> &TypeDescription;
    fn schemas(&self) -> TypeSchemas<'_>;
    fn diff(&self, driver: &mut D, prior: Option<types::Prior>, config: Document) -> Result<Diff>;
    fn diff_many(&self, driver: &mut D, comparisons: Vec<Comparison>) -> Result<Vec<Result<Diff>>>;
    fn read(&self, driver: &mut D, selector: types::Selector) -> Result<Option<Found>>;
    fn read_many(
        &self,
        driver: &mut D,
        selectors: Vec<types::Selector>,
    ) -> Result<Vec<Result<Option<Found>>>>;
    fn mutate(&self, driver: &mut D, mutation: EncodedMutation) -> Result<types::Progress>;
    fn discard(&self, driver: &mut D, config: Document, token: &str) -> Result<()>;
    fn list(&self, driver: &mut D, filter: Document, page: Option<&str>) -> Result<ObjectPage>;
}

/// A mutating call, with its config `C`, its prior object `P` and its token or operation.
pub(crate) enum Mutation<'a, C, P> {
    Create(C, &'a str),
    Update(P, C, &'a str),
    Replace(P, C, &'a str),
    Delete(P, &'a str),
    Poll(&'a str),
}
