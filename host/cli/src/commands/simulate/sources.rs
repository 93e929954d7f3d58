//! Takes the credentials out of the URLs of modules and charts, before a stack file goes to the
//! page.

use std::sync::Arc;

use caisson_model::SourceFile;
use caisson_model::remote::RemoteSource;
use caisson_syntax::{Node, ScalarEdits};

/// Each source still names the same package afterwards, so the page finds its files.
pub(super) fn without_credentials_in_sources(text: &str) -> String {
    let file = Arc::new(SourceFile {
        name: String::new(),
        text: text.to_owned(),
    });
    let Ok(document) = caisson_syntax::parse(&file).root else {
        return text.to_owned();
    };
    let mut edits = ScalarEdits::default();
    let blocks = document.get("stacks").and_then(Node::entries);
    for block in blocks.unwrap_or_default() {
        for key in ["source", "chart"] {
            if let Some(node) = block.value.get(key)
                && let Some(written) = node.text()
                && let Ok(source) = RemoteSource::parse(written)
                && source.may_hold_credentials()
            {
                edits.replace(node, &source.to_string().into());
            }
        }
        if let Some(node) = block.value.get("chart").and_then(|chart| chart.get("repo"))
            && let Some(written) = node.text()
            && let Ok(source) = RemoteSource::chart(written, "any", None)
            && source.may_hold_credentials()
            && let Some(chart) = source.listed_chart()
        {
            edits.replace(node, &chart.repository_without_credentials().into());
        }
    }
    edits.apply(&document.file().text)
}
