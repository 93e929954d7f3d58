//! `images`.

use caisson_common::data::{Outcome, Text};
use regex_lite::Regex;

use super::field_spec::{FieldSpec, Visit};
use super::resource::Resource;
use crate::field::Field;
use crate::id::Id;
use crate::tree::Tree;

pub(crate) struct Image {
    pub(crate) name: Text,
    new_name: Text,
    new_tag: Text,
    digest: Text,
    tag_suffix: Text,
    written: Field,
}

impl Image {
    pub(crate) fn read(field: &Field) -> Outcome<Self> {
        field.allow(&["name", "newName", "newTag", "digest", "tagSuffix"])?;
        Ok(Self {
            name: field.get("name").text()?,
            new_name: field.get("newName").text()?,
            new_tag: field.get("newTag").text()?,
            digest: field.get("digest").text()?,
            tag_suffix: field.get("tagSuffix").text()?,
            written: field.clone(),
        })
    }

    /// Changes the images in any list of containers, and then those in the fields.
    pub(super) fn apply(&self, resources: &mut [Resource], fields: &[FieldSpec]) -> Outcome<()> {
        let name = self.name.replace("${", r"$\{");
        let pattern = format!(r"^{name}(:[\w.{{}}-]*)?(@sha256:[\w.{{}}-]*)?$");
        let pattern = Regex::new(&pattern).map_err(|_| {
            self.written
                .error("an image's `name` must be a regular expression")
        })?;
        let mut change = |image: &mut Tree| {
            let written = image.text_at(&[]);
            if pattern.is_match(&written) {
                return image.set_text(&self.changed(&written));
            }
            Ok(())
        };
        for resource in resources {
            if &*resource.id().kind == "CustomResourceDefinition" {
                continue;
            }
            let outcome = resource.edit(|tree| {
                visit_containers(tree, &mut change)?;
                for field in fields {
                    if field.types.fits(&Id::of(tree)) {
                        field.walk(tree, false, &mut change)?;
                    }
                }
                Ok(())
            });
            outcome.map_err(|failure| self.written.blame(failure))?;
        }
        Ok(())
    }

    fn changed(&self, image: &str) -> String {
        let (rest, digest) = image.split_once('@').unwrap_or((image, ""));
        // A colon before the first slash is that of a port.
        let host_end = rest.find('/').unwrap_or(0);
        let (name, tag) = match rest[host_end..].find(':') {
            Some(at) => (&rest[..host_end + at], &rest[host_end + at + 1..]),
            None => (rest, ""),
        };
        let (tag, digest) = if !self.new_tag.is_empty() || !self.digest.is_empty() {
            (self.new_tag.to_string(), &*self.digest)
        } else if !self.tag_suffix.is_empty() {
            (format!("{tag}{}", self.tag_suffix), "")
        } else {
            (tag.to_owned(), digest)
        };
        let mut changed = if self.new_name.is_empty() {
            name
        } else {
            &self.new_name
        }
        .to_owned();
        for (separator, part) in [(':', tag.as_str()), ('@', digest)] {
            if !part.is_empty() {
                changed.push(separator);
                changed.push_str(part);
            }
        }
        changed
    }
}

fn visit_containers(tree: &mut Tree, change: Visit<'_>) -> Outcome<()> {
    match tree {
        Tree::Scalar(_) => {}
        Tree::List(items) => {
            for item in items {
                visit_containers(item, change)?;
            }
        }
        Tree::Map(map) => {
            for (key, item) in &mut map.entries {
                visit_containers(item, change)?;
                if let ("containers" | "initContainers", Tree::List(containers)) = (&**key, item) {
                    for image in containers
                        .iter_mut()
                        .filter_map(|each| each.get_mut("image"))
                    {
                        change(image)?;
                    }
                }
            }
        }
    }
    Ok(())
}
