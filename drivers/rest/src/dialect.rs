//! Gives advice in the keys of a `rest.object`.

use caisson_json_api::life::{Advice, Dialect, Fix, Settings};
use caisson_json_api::recipe::WriteStyle;
use caisson_json_api::wire::field;
use caisson_sdk::Path;
use serde_json::Value;

use crate::config::Item;

impl Dialect for Item {
    fn advice(&self, fix: Fix<'_>) -> Advice {
        let (text, at) = match fix {
            Fix::Key => ("set `key`", "key"),
            Fix::KeyAndAdopt => ("set `key`, and `adopt: true` beside `config`", "key"),
            Fix::NarrowerKey => ("add fields to `key`, or pick one with `import`", "key"),
            Fix::UnsetKey(_) => ("`body` must set it to a scalar", "body"),
            Fix::Id => ("check `idField`", "idField"),
            Fix::ReadPath => ("check `objectPath`", "objectPath"),
            Fix::NeverRead => (
                "correct `objectPath`, or if the object is gone, drop its record with `caisson \
                 state forget`",
                "objectPath",
            ),
            Fix::ReplyPlace => ("check `objectPath` and `objectField`", "objectField"),
            Fix::Unchanged(_) | Fix::Respelled(_) => (
                "write the value as the server does, or list the field under `forceNew` if it \
                 cannot change, or move it to `writeOnlyBody` if it is hidden",
                "body",
            ),
            Fix::NotRemoved(_) => (
                "set it to an empty value such as `false` or `\"\"`, or name it under \
                 `ignoreChanges` to leave it",
                "body",
            ),
            Fix::Unshown(_) => ("move it to `writeOnlyBody`", "body"),
            Fix::Reordered(_) => ("mark it as `unordered` under `fields`", "body"),
            Fix::Unchangeable(_) => ("set `updateMethod`", "updateMethod"),
            Fix::Blanked => ("set `style: full`", "style"),
            Fix::WholeList => ("check `path` and `listField`", "listField"),
            Fix::NoList => ("check `listPath`", "listPath"),
            Fix::NoCreate | Fix::NoRead | Fix::NoDelete => ("remove `singleton`", "singleton"),
        };
        Advice {
            text: text.into(),
            at: Some(at.into()),
        }
    }

    fn config_path(&self, setting: &Path) -> Path {
        Path([Path::from("body").0, setting.0.clone()].concat())
    }

    /// No schema says what the server takes, so a full write sends all that is not `readOnly`.
    fn writable(&self, shown: Settings) -> Settings {
        if self.write_style() != WriteStyle::Full {
            return Settings::new();
        }
        let mut shown = Value::from(shown);
        for (name, _) in self.fields.iter().filter(|(_, field)| field.read_only) {
            field::remove(&mut shown, name);
        }
        match shown {
            Value::Object(writable) => writable,
            _ => Settings::new(),
        }
    }
}
