//! Bare numbers such as `0400`, which a stack file reads as decimal but Kubernetes and Helm read as
//! octal.

use caisson_model::text::octal_and_decimal;
use caisson_model::{Diagnostic, FieldPath, Segment};
use caisson_syntax::Node;

pub(crate) struct LeadingZero<'a> {
    /// The path to the number from the node that was searched.
    pub path: FieldPath,
    node: &'a Node,
    octal: i64,
    decimal: i64,
}

impl<'a> LeadingZero<'a> {
    pub(crate) fn find_in(node: &'a Node) -> Vec<Self> {
        let mut found = Vec::new();
        Self::collect(node, &mut found);
        for number in &mut found {
            number.path.0.reverse();
        }
        found
    }

    /// Paths are built backwards on the way out, so that a file with no such number costs no
    /// allocation.
    fn collect(node: &'a Node, found: &mut Vec<Self>) {
        if let Some((octal, decimal)) = node.bare_text().and_then(octal_and_decimal) {
            found.push(Self {
                path: FieldPath::default(),
                node,
                octal,
                decimal,
            });
        }
        for (index, item) in (0..).zip(node.items().unwrap_or_default()) {
            let count_before = found.len();
            Self::collect(item, found);
            for number in &mut found[count_before..] {
                number.path.0.push(Segment::Index(index));
            }
        }
        for entry in node.entries().unwrap_or_default() {
            let count_before = found.len();
            Self::collect(&entry.value, found);
            for number in &mut found[count_before..] {
                number.path.0.push(Segment::Key(entry.name().to_owned()));
            }
        }
    }

    pub(crate) fn refusal(&self) -> Diagnostic {
        let message = format!("`{}` could be an octal or a decimal number", self.written());
        self.with_fix(Diagnostic::error(message))
    }

    pub(crate) fn warning(&self) -> Diagnostic {
        let message = format!(
            "`{}` is read as the decimal number {}, not as octal",
            self.written(),
            self.decimal
        );
        self.with_fix(Diagnostic::warning(message))
    }

    fn written(&self) -> &str {
        self.node.text().unwrap_or_default()
    }

    fn with_fix(&self, diagnostic: Diagnostic) -> Diagnostic {
        let Self { octal, decimal, .. } = self;
        // YAML takes no sign before `0o`.
        let as_octal = if *octal < 0 {
            format!("`{octal}`")
        } else {
            format!("`0o{octal:o}` (which is {octal})")
        };
        let help = format!(
            "write {as_octal} for octal, `{decimal}` for decimal, or put it in quotes for text"
        );
        diagnostic.at(self.node.span()).help(help)
    }
}
