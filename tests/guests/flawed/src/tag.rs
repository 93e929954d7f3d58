//! The types of the catalog. Their objects exist only in the state.

use caisson_sdk::{Draft, DynamicResource, Object, Prior, Progress, Result, TypeDescription};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::Flawed;

#[derive(Serialize, Deserialize)]
pub(crate) struct TagType(pub(crate) String);

impl DynamicResource for TagType {
    type Driver = Flawed;

    fn describe(&self) -> TypeDescription {
        let no_fields = json!({ "type": "object", "properties": {} });
        TypeDescription::new(&self.0, no_fields.clone(), no_fields)
    }

    fn create(&self, _: &mut Flawed, config: Value, token: &str) -> Result<Progress<Value>> {
        Ok(Object::new(token.to_owned(), config, json!({})).into())
    }

    fn read(&self, _: &mut Flawed, prior: Prior<Value>) -> Result<Option<Object<Value>>> {
        Ok(Some(Object::new(prior.id, json!({}), json!({}))))
    }

    fn find(&self, _: &mut Flawed, _: &Draft, _: Option<&str>) -> Result<Option<Object<Value>>> {
        Ok(None)
    }

    fn delete(&self, _: &mut Flawed, _: Prior<Value>, _: &str) -> Result<Progress<Value>> {
        Ok(Progress::done())
    }
}
