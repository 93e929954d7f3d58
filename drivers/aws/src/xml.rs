//! AWS's replies as an owned tree, in which whatever is missing reads as empty.

use caisson_sdk::{Error, Result};

#[derive(Debug, Clone, Default)]
pub(crate) struct Xml {
    pub name: String,
    text: String,
    children: Vec<Xml>,
}

static MISSING: Xml = Xml {
    name: String::new(),
    text: String::new(),
    children: Vec::new(),
};

impl Xml {
    /// An unreadable reply is a transient error, since the request may well have had its effect.
    pub(crate) fn parse(text: &str) -> Result<Self> {
        let document = roxmltree::Document::parse(text);
        // The parser's own message quotes the reply, which may hold a part of a secret.
        let document = document.map_err(|error| {
            Error::transient(format!("the reply is not XML at {}", error.pos()))
        })?;
        Ok(Self::from(document.root_element()))
    }

    fn from(node: roxmltree::Node) -> Self {
        Self {
            name: node.tag_name().name().into(),
            text: node
                .children()
                .filter(|child| child.is_text())
                .filter_map(|child| child.text())
                .collect(),
            children: node
                .children()
                .filter(roxmltree::Node::is_element)
                .map(Self::from)
                .collect(),
        }
    }

    pub(crate) fn child(&self, name: &str) -> &Self {
        self.children
            .iter()
            .find(|child| child.name == name)
            .unwrap_or(&MISSING)
    }

    pub(crate) fn children(&self) -> &[Self] {
        &self.children
    }

    /// Returns the members of the list in this child.
    pub(crate) fn list(&self, name: &str) -> &[Self] {
        &self.child(name).children
    }

    pub(crate) fn own_text(&self) -> &str {
        &self.text
    }

    pub(crate) fn text(&self, name: &str) -> &str {
        &self.child(name).text
    }

    pub(crate) fn optional(&self, name: &str) -> Option<String> {
        Some(self.text(name).to_owned()).filter(|text| !text.is_empty())
    }

    /// Returns the list in this child as a map, from each member's `key` to its `value`.
    pub(crate) fn map<T: FromIterator<(String, String)>>(
        &self,
        name: &str,
        key: &str,
        value: &str,
    ) -> T {
        self.list(name)
            .iter()
            .map(|member| (member.text(key).into(), member.text(value).into()))
            .collect()
    }

    /// Writes the element out again, without its attributes and namespace.
    pub(crate) fn markup(&self) -> String {
        if self.children.is_empty() {
            return element(&self.name, &self.text);
        }
        let content: String = self.children.iter().map(Self::markup).collect();
        parent(&self.name, &content)
    }
}

/// Returns an element that holds other elements.
pub(crate) fn parent(name: &str, markup: &str) -> String {
    format!("<{name}>{markup}</{name}>")
}

/// Returns an element that holds this text.
pub(crate) fn element(name: &str, text: &str) -> String {
    let escaped = text
        .replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;")
        .replace('\r', "&#13;");
    format!("<{name}>{escaped}</{name}>")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_stays_text() {
        let text = "a</Key><b>&amp;]]>\r\n";
        assert_eq!(
            Xml::parse(&format!("<Tag>{}</Tag>", element("Key", text)))
                .unwrap()
                .text("Key"),
            text
        );
    }

    #[test]
    fn an_element_is_written_out_as_it_was_read() {
        let read = Xml::parse("<A xmlns='urn:x'>\n <B>&quot;1&lt;2</B><C><D/></C></A>").unwrap();
        assert_eq!(read.markup(), "<A><B>\"1&lt;2</B><C><D></D></C></A>");
    }
}
