//! A driver with a catalog, a lister and batches. Its config chooses one flaw, in those or in the
//! effect that an error declares, for the conformance suite to find.

mod memo;
mod note;
mod tag;

use caisson_sdk::{Catalog, CatalogEntry, Driver, Listing, Result, Type, TypeSummary};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::memo::Memo;
use crate::note::Note;
use crate::tag::TagType;

caisson_sdk::export_driver!(Flawed: catalog, lister, batch);

const CATALOG_TYPES: [&str; 2] = ["red_tag", "blue_tag"];

#[derive(Deserialize, JsonSchema)]
struct Flawed {
    flaw: Flaw,
}

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
enum Flaw {
    None,
    EndlessPages,
    RepeatedType,
    UndescribedType,
    DescribesAnything,
    UnlistedObject,
    WrongListedConfig,
    ListsDeleted,
    ReversedReads,
    BatchSkipsDiff,
    /// This is no flaw: a failed create leaves an object, and reports it.
    ReportsItsObject,
    DeniesItsObject,
    ReportsMissingObject,
    ReportsAnotherObject,
    ClaimsExistingObject,
    EmptiesExistingObject,
}

impl Driver for Flawed {
    type Config = Self;

    const NAME: &str = "flawed";
    const SUMMARY: &str = "Keeps notes in the folder `notes`, with a flaw of your choice.";

    fn types() -> Vec<Type<Self>> {
        vec![Type::of::<Note>(), Type::of::<Memo>()]
    }

    fn configure(config: Self) -> Result<Self> {
        Ok(config)
    }

    fn target(&mut self) -> Result<String> {
        Ok(note::FOLDER.to_owned())
    }
}

impl Catalog for Flawed {
    type Resource = TagType;

    /// Each page has one type.
    fn list_types(&mut self, page: Option<&str>) -> Result<Listing<TypeSummary>> {
        let [first, second] = CATALOG_TYPES;
        let (name, has_next) = match (page, self.flaw) {
            (None, _) => (first, true),
            (Some(_), Flaw::EndlessPages) => (second, true),
            (Some(_), Flaw::RepeatedType) => (first, false),
            (Some(_), Flaw::UndescribedType) => ("green_tag", false),
            (Some(_), _) => (second, false),
        };
        let next = has_next.then(|| "second".to_owned());
        Ok(Listing::new(vec![TypeSummary::new(name, "A tag.")], next))
    }

    fn find_type(&mut self, name: &str) -> Result<Option<CatalogEntry<TagType>>> {
        if CATALOG_TYPES.contains(&name) || self.flaw == Flaw::DescribesAnything {
            return Ok(Some(CatalogEntry::live(TagType(name.to_owned()))));
        }
        Ok(None)
    }
}
