//! Recognises the URL of an object in a reply.

use percent_encoding::percent_decode_str;

use super::api::RecipeSource;
use super::client::Client;
use super::link;
use super::reply::Reply;
use crate::recipe::Read;

/// This stands for the id while a path is filled. No encoding changes it.
const ANY_ID: &str = "~any~id~";

impl Client<'_> {
    /// Returns the id of the object that the reply's `Location` names.
    pub fn id_in_location(&self, reply: &Reply) -> Option<String> {
        let path = link::resolve(reply.response.header("location")?, &reply.url);
        if let Some(id) = self.id_in_path(&path) {
            return Some(id);
        }
        let mut segments = bare(&path).rsplit('/');
        let last = segments.next()?;
        // The `Location` of a 202 may be that of an operation, whose id is not the object's. A proxy
        // may have changed how a path starts, but not the name of the collection.
        // Where a 202 counts as any other success, and no key can find the object, it is all there is.
        let is_only_lead = self.recipe.ignores_accepted && self.recipe.key.is_empty();
        if reply.status() == 202 && !is_only_lead {
            let ending = format!("/{}/{ANY_ID}", segments.next()?);
            let is_in_collection = self.path_of_any_object()?.ends_with(&ending);
            if !is_in_collection || self.api.source == RecipeSource::Document {
                return None;
            }
        }
        decoded(last)
    }

    /// Returns whether a path from the server's root is where an object is read.
    pub(super) fn is_path_of_object(&self, path: &str) -> bool {
        self.id_in_path(path).is_some() || self.path_of_any_object().as_deref() == Some(bare(path))
    }

    /// Returns the id of the object that is read at a path from the server's root.
    pub(super) fn id_in_path(&self, path: &str) -> Option<String> {
        let pattern = self.path_of_any_object()?;
        let (before, after) = pattern.split_once(ANY_ID)?;
        let id = bare(path).strip_prefix(before)?.strip_suffix(after)?;
        if id.contains('/') { None } else { decoded(id) }
    }

    fn path_of_any_object(&self) -> Option<String> {
        let Read::Call(call) = &self.recipe.read else {
            return None;
        };
        let path = self.with_id(ANY_ID).filled_path(call).ok()?;
        let url = self.api.url(&path).ok()?;
        Some(bare(link::split_origin(&url).1).to_owned())
    }
}

/// Returns a path without its query and its final slash.
fn bare(path: &str) -> &str {
    link::without_query(path).trim_end_matches('/')
}

fn decoded(segment: &str) -> Option<String> {
    let id = percent_decode_str(segment).decode_utf8().ok()?;
    (!id.is_empty()).then(|| id.into_owned())
}

#[cfg(test)]
mod tests {
    use serde_json::Map;

    use super::*;
    use crate::recipe::Recipe;
    use crate::wire::test_server::{api, call, serve};

    fn id(status: u16, location: &str) -> Option<String> {
        serve(&[("/x", status, &format!("Location: {location}"), "")]);
        let recipe = Recipe {
            read: Read::Call(call("GET", "/x/{id}/details?full=1").into()),
            ..Recipe::default()
        };
        let (api, settings) = (api(), Map::new());
        let client = Client::new(&api, &recipe, &settings);
        let reply = client.write(&call("POST", "/x"), &settings, None).unwrap();
        client.id_in_location(&reply)
    }

    #[test]
    fn the_id_of_an_operation_is_not_taken_for_the_objects() {
        assert_eq!(id(202, "http://inner/x/a%20b/details").unwrap(), "a b");
        assert_eq!(id(201, "/elsewhere/7/?a=b").unwrap(), "7");
        assert_eq!(id(202, "/operations/7"), None);
    }
}
