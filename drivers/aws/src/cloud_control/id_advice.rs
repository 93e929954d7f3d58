//! Explains an import whose id is of the wrong kind, such as a queue's name for its URL.

use caisson_sdk::{Error, Result};

use super::identifier::can_be_named;
use super::schema::{TypeSchema, words};

/// Fails if an id that AWS did not find plainly has another form than the type's ids. The user
/// would otherwise be told that an object which they can see does not exist.
pub(super) fn check_form(schema: &TypeSchema, id: &str) -> Result<()> {
    let [identifier] = &schema.primary_identifier[..] else {
        return Ok(());
    };
    let property = identifier.segments().concat();
    let is_arn = id.starts_with("arn:");
    let form = match words(&property).last() {
        _ if schema.has_arn_for_id() && !is_arn => "its ARN",
        Some(&"Url") if !id.starts_with("http") => "its URL",
        Some(&"Name") if is_arn => "its name, and not its ARN",
        _ => return Ok(()),
    };
    let mut message = format!(
        "AWS finds no `{id}`; the id of a `{}` is {form}",
        schema.name()
    );
    if can_be_named(schema) {
        message += ". To find the object by the name in its config, write `adopt: true` in place \
             of `import`";
    }
    Err(Error::invalid(message))
}
