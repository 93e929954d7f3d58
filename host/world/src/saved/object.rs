//! The saved form of one simulated object.

use std::borrow::Cow;

use caisson_model::Value;
use caisson_model::contract::Object;
use caisson_model::ids::{Identity, Token};
use serde::{Deserialize, Serialize};

use crate::world::key::ObjectKey;
use crate::world::object::SimulatedObject;

/// [`SimulatedObject`] explains the fields.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct SavedObject<'a> {
    target: String,
    type_name: String,
    identity: Option<String>,
    object: SavedLiveObject<'a>,
    token: Option<String>,
    simulated: Vec<String>,
    serial: u64,
    hidden: bool,
    edited: bool,
    assumed: bool,
    #[serde(skip_serializing_if = "is_zero")]
    ordinal: u32,
    /// This is left out when it equals the live config.
    #[serde(skip_serializing_if = "Option::is_none")]
    applied: Option<Cow<'a, Value>>,
}

#[derive(Default, Serialize, Deserialize)]
struct SavedLiveObject<'a> {
    id: String,
    config: Cow<'a, Value>,
    outputs: Cow<'a, Value>,
    data: String,
    link: Option<String>,
}

fn is_zero(number: &u32) -> bool {
    *number == 0
}

impl<'a> From<&'a SimulatedObject> for SavedObject<'a> {
    fn from(object: &'a SimulatedObject) -> Self {
        let applied = if object.applied == object.live.config {
            None
        } else {
            Some(Cow::Borrowed(&object.applied))
        };
        Self {
            target: object.key.target.to_string(),
            type_name: object.key.type_name.clone(),
            identity: object.identity.as_ref().map(Identity::to_string),
            object: SavedLiveObject {
                id: object.live.id.to_string(),
                config: Cow::Borrowed(&object.live.config),
                outputs: Cow::Borrowed(&object.live.outputs),
                data: object.live.data.clone(),
                link: object.live.link.clone(),
            },
            token: object.token.as_ref().map(Token::to_string),
            simulated: object.invented_fields.clone(),
            serial: object.serial,
            hidden: object.is_hidden,
            edited: object.is_edited,
            assumed: object.is_assumed,
            ordinal: object.key.ordinal,
            applied,
        }
    }
}

impl From<SavedObject<'_>> for SimulatedObject {
    fn from(saved: SavedObject<'_>) -> Self {
        let mut live = Object::new(
            saved.object.id.into(),
            saved.object.config.into_owned(),
            saved.object.outputs.into_owned(),
        );
        live.data = saved.object.data;
        live.link = saved.object.link;
        let applied = match saved.applied {
            Some(applied) => applied.into_owned(),
            None => live.config.clone(),
        };
        Self {
            key: ObjectKey {
                target: saved.target.into(),
                type_name: saved.type_name,
                id: live.id.clone(),
                ordinal: saved.ordinal,
            },
            identity: saved.identity.map(Identity::from),
            live,
            applied,
            token: saved.token.map(Token::from),
            invented_fields: saved.simulated,
            serial: saved.serial,
            is_hidden: saved.hidden,
            is_edited: saved.edited,
            is_assumed: saved.assumed,
        }
    }
}
