//! Tests of the comparison, on a made-up type that has one property for each rule.

mod corpus;
mod lifecycle;
mod merging;
mod mutations;
mod properties;
mod rules;
mod transforms;
mod trust;

use serde_json::{Value, json};

use super::expectation::Settled;
use super::{Difference, Expectation, Memory, adopt, differences, is_as_read, read};
use crate::cloud_control::schema::TypeSchema;

fn widget() -> TypeSchema {
    let text = json!({ "type": "string" });
    let number = json!({ "type": "integer" });
    let flag = json!({ "type": "boolean" });
    let texts = json!({ "type": "array", "items": text });
    let record = |fields| json!({ "type": "object", "properties": fields });
    let list = |fields| json!({ "type": "array", "items": record(fields) });
    let set = |items| json!({ "type": "array", "insertionOrder": false, "items": items });
    let pairs = list(json!({ "Key": text, "Value": text }));
    let mut ordered_pairs = pairs.clone();
    ordered_pairs["insertionOrder"] = true.into();
    let choice = record(json!({ "Note": text }));
    let port = record(json!({ "From": number, "To": number, "Note": text, "Protocol": text }));
    let handler = json!({ "permissions": [] });

    let mut properties = json!({
        "Arn": text, "Name": text, "Zone": text, "Zones": texts, "Label": text,
        "Description": text, "Role": text, "KeyId": text, "DomainName": text, "Version": text,
        "Password": text, "Snapshot": text, "Size": number, "Ratio": { "type": "number" },
        "Enabled": flag, "Encrypted": flag,
        "Retries": { "type": "integer", "default": 3 },
        "Logging": { "type": "boolean", "default": true },
        "Mode": { "type": "string", "enum": ["FAST", "SLOW"] },
    });
    let structured = json!({
        "Layers": texts, "AllowedUsers": texts, "Subnets": texts,
        "Aliases": set(text.clone()), "Ports": set(port),
        "Users": set(record(json!({ "Name": text, "Password": text, "Group": text }))),
        "Steps": list(json!({ "Name": text, "Run": text, "Priority": number })),
        "Tags": pairs, "Options": pairs, "WidgetAttributes": pairs, "Headers": ordered_pairs,
        "Variables": { "type": "object", "additionalProperties": text },
        "Limits": record(json!({ "Soft": number, "Hard": number, "Kind": text })),
        "Action": record(json!({ "Allow": choice, "Block": choice })),
        "Code": record(json!({ "Zip": text })),
        "Policy": { "type": ["object", "string"] }, "Body": text,
    });
    for (name, property) in structured.as_object().unwrap() {
        properties[name] = property.clone();
    }
    let paths =
        |names: &[&str]| -> Value { names.iter().map(|it| format!("/properties/{it}")).collect() };
    let schema = json!({
        "typeName": "AWS::Test::Widget",
        "properties": properties,
        "primaryIdentifier": paths(&["Arn"]),
        "readOnlyProperties": paths(&["Arn"]),
        "writeOnlyProperties": paths(&["Password", "Snapshot", "Code/Zip", "Users/*/Password"]),
        "createOnlyProperties":
            paths(&["Name", "Zone", "Zones", "Snapshot", "Encrypted", "Limits/Kind"]),
        "propertyTransform": { "/properties/Name": "$lowercase(Name)" },
        "tagging": { "taggable": true, "tagProperty": "/properties/Tags" },
        "handlers": { "create": handler, "read": handler, "update": handler, "delete": handler },
    });
    TypeSchema::parse(&schema.to_string()).unwrap()
}

/// Holds what the engine would hold of one object, and makes the calls that it would cause.
#[derive(Clone)]
struct Record<'a> {
    schema: &'a TypeSchema,
    applied: Value,
    memory: Memory,
}

impl<'a> Record<'a> {
    /// Makes the record of an object that AWS showed just as it was sent.
    fn plain(schema: &'a TypeSchema, applied: &Value) -> Self {
        Self {
            schema,
            applied: applied.clone(),
            memory: Memory::default(),
        }
    }

    fn created(schema: &'a TypeSchema, config: &Value, live: &Value) -> Self {
        let mut record = Self::plain(schema, config);
        record.finish(&Expectation::of_create(schema, config), live);
        record
    }

    /// Returns the record that the plan of an import has, and that plan's differences.
    fn importing(schema: &'a TypeSchema, config: &Value, live: &Value) -> (Self, Vec<Difference>) {
        let reading = adopt(schema, config, live);
        let found = differences(schema, config, &[], &reading.config, &reading.memory, live);
        let record = Self {
            schema,
            applied: reading.config,
            memory: reading.memory,
        };
        (record, found)
    }

    fn plan(&self, config: &Value, live: &Value) -> Vec<Difference> {
        let reading = read(self.schema, &self.applied, &self.memory, live);
        if is_as_read(self.schema, config, &[], &reading.config) {
            return Vec::new();
        }
        differences(
            self.schema,
            config,
            &[],
            &self.applied,
            &reading.memory,
            live,
        )
    }

    fn drift(&self, live: &Value) -> Vec<Difference> {
        self.plan(&self.applied, live)
    }

    fn refresh(&mut self, live: &Value) {
        self.memory = read(self.schema, &self.applied, &self.memory, live).memory;
    }

    fn update(&mut self, config: &Value, before: &Value, after: &Value) -> Settled {
        self.refresh(before);
        let expectation =
            Expectation::of_update(self.schema, config, &self.applied, &self.memory, before);
        self.applied = config.clone();
        self.finish(&expectation, after)
    }

    /// Both the expectation and the memory pass through text, as they do in the state.
    fn finish(&mut self, expectation: &Expectation, live: &Value) -> Settled {
        let expectation: Expectation = serde_json::from_value(json!(expectation)).unwrap();
        let settled = expectation.judge(self.schema, live, true);
        self.memory = serde_json::from_value(json!(settled.reading.memory)).unwrap();
        settled
    }
}

/// Lists the paths. `!` marks a replace, and `?` a doubtful difference that no update can mend.
fn summary(differences: &[Difference]) -> String {
    let mut words = Vec::new();
    for difference in differences {
        let mark = match (
            difference.to_change().force_new,
            difference.needs_new_object,
        ) {
            (true, _) => "!",
            (false, true) => "?",
            (false, false) => "",
        };
        words.push(format!("{}{mark}", difference.path));
    }
    words.join(" ")
}
