//! What a tree means as data.

use caisson_model::values::Template;
use caisson_model::{FieldPath, Segment, Value};

use crate::node::Node;
use crate::scalar;

impl Node {
    /// Returns the node as data, by the rules of YAML 1.2, with the paths of its `!raw` parts.
    pub fn to_template(&self) -> Template {
        let mut raw = Vec::new();
        // Building the paths allocates, and most trees have no raw part.
        if self.any(&Node::is_raw) {
            self.collect_raw_paths(&mut Vec::new(), &mut raw);
        }
        Template {
            tree: self.to_value(),
            raw,
        }
    }

    /// Returns whether any string outside `!raw` holds `${`.
    pub fn has_expression(&self) -> bool {
        if self.is_raw {
            return false;
        }
        match self.text() {
            Some(text) => text.contains("${"),
            None => self.children().any(Self::has_expression),
        }
    }

    /// Returns whether any string looks like SOPS ciphertext, or like a placeholder for it. Only
    /// the values component can tell for certain.
    pub fn may_hold_encrypted(&self) -> bool {
        const SIGNS: [&str; 2] = ["ENC[AES256_GCM,", "..PLACEHOLDER_"];
        self.any(&|node| {
            let text = node.text().unwrap_or_default();
            SIGNS.iter().any(|sign| text.contains(sign))
        })
    }

    fn to_value(&self) -> Value {
        if let Some(items) = self.items() {
            return Value::List(items.iter().map(Self::to_value).collect());
        }
        if let Some(entries) = self.entries() {
            let fields = entries
                .iter()
                .map(|entry| (entry.name(), entry.value.to_value()));
            return Value::Map(fields.collect());
        }
        match self.bare_text() {
            Some(spelling) => scalar::resolve(spelling),
            None => self.text().unwrap_or_default().into(),
        }
    }

    fn collect_raw_paths(&self, path: &mut Vec<Segment>, found: &mut Vec<FieldPath>) {
        if self.is_raw {
            found.push(FieldPath(path.clone()));
            return;
        }
        for (index, item) in (0..).zip(self.items().unwrap_or_default()) {
            path.push(Segment::Index(index));
            item.collect_raw_paths(path, found);
            path.pop();
        }
        for entry in self.entries().unwrap_or_default() {
            path.push(Segment::Key(entry.name().to_owned()));
            entry.value.collect_raw_paths(path, found);
            path.pop();
        }
    }

    /// Returns the items of a list, or the values of a map.
    fn children(&self) -> impl Iterator<Item = &Node> {
        let items = self.items().unwrap_or_default().iter();
        let entries = self.entries().unwrap_or_default().iter();
        items.chain(entries.map(|entry| &entry.value))
    }

    fn any(&self, test: &impl Fn(&Node) -> bool) -> bool {
        test(self) || self.children().any(|child| child.any(test))
    }
}
