mod checks;
mod names;
mod reading;
mod secrets;
mod whole_table;

use serde_json::Value;

use super::TypeSchema;

/// Returns a type of the table by the name that a stack uses.
fn known(name: &str) -> TypeSchema {
    TypeSchema::from_table(&super::aws_name(name).unwrap()).unwrap()
}

fn parsed(mut schema: Value) -> TypeSchema {
    schema["typeName"] = "AWS::Test::Thing".into();
    TypeSchema::parse(&schema.to_string()).unwrap()
}
