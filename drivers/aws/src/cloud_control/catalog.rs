//! Finds the Cloud Control type for a name: in the driver's table, or else in AWS's registry.

use caisson_sdk::{Catalog, CatalogEntry, Error, Listing, Result, TypeSummary};

use super::resource::CloudControlType;
use super::schema::{self, Lookup, TypeSchema};
use crate::account::{Account, Form};

impl Catalog for Account {
    type Resource = CloudControlType;

    fn list_types(&mut self, _: Option<&str>) -> Result<Listing<TypeSummary>> {
        Ok(Listing::new(schema::summaries(), None))
    }

    fn find_type(&mut self, name: &str) -> Result<Option<CatalogEntry<CloudControlType>>> {
        if self.settings.asks_aws_to_describe(name)
            && let Some(type_name) = schema::aws_name(name)
        {
            return describe(self, &type_name);
        }
        match schema::look_up(name) {
            Lookup::Found(schema) => {
                let resource = CloudControlType { schema: *schema };
                Ok(Some(CatalogEntry::fixed(resource)))
            }
            Lookup::Refused(error) => Err(error),
            Lookup::Malformed => Ok(None),
            Lookup::Unknown { .. } if is_one_slip_from_a_known_type(name) => Ok(None),
            Lookup::Unknown { type_name } => describe(self, &type_name),
        }
    }
}

/// Such a name is taken for a typo without asking AWS, so that `validate` refuses it too.
fn is_one_slip_from_a_known_type(name: &str) -> bool {
    schema::nearest_name(name).is_some_and(|known| strsim::osa_distance(known, name) == 1)
}

/// Any failure is passed on. Without its schema, an update would drop the type's write-only values.
fn describe(account: &Account, type_name: &str) -> Result<Option<CatalogEntry<CloudControlType>>> {
    let form = Form::new("DescribeType")
        .with("Type", "RESOURCE")
        .with("TypeName", type_name);
    let reply = match account.query("cloudformation", "2010-05-15", form) {
        Ok(reply) => reply,
        Err(failure) if failure.has_code("TypeNotFoundException") => return Ok(None),
        Err(failure) => return Err(failure.into()),
    };
    let schema = TypeSchema::parse(reply.text("Schema"))?;
    if schema.type_name != type_name {
        let other = schema.name();
        return Err(Error::other(format!("AWS spells this type `{other}`")));
    }
    if !schema.is_provisionable() {
        return Err(schema::not_provisionable(type_name));
    }
    Ok(Some(CatalogEntry::live(CloudControlType { schema })))
}
