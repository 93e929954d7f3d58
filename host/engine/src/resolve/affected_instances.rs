//! Reports a mistake in a nested stack once, with the instances that it affects.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use caisson_model::values::NodeId;
use caisson_model::{Address, Diagnostic};

use super::graph::Graph;
use crate::wording::listed;

/// One mistake, as each instance reported it.
struct Group<'g> {
    first: &'g Diagnostic,
    instances: BTreeSet<&'g Address>,
}

impl Graph {
    /// Returns the mistakes and warnings from reading the files and from resolving them.
    pub(crate) fn diagnostics(&self) -> impl Iterator<Item = Diagnostic> + use<> {
        let mut diagnostics = self.diagnostics_of_files();
        diagnostics.extend(self.once_for_all_instances(self.diagnostics_by_node()));
        diagnostics.into_iter()
    }

    /// Joins the diagnostics that differ only in their stack instance, and names those instances.
    pub(crate) fn once_for_all_instances<'g>(
        &'g self,
        diagnostics: impl IntoIterator<Item = &'g (NodeId, Diagnostic)>,
    ) -> Vec<Diagnostic> {
        let stack_nodes: HashSet<_> = self.scopes().iter().map(|scope| scope.node).collect();
        let mut joined = Vec::new();
        let mut groups = BTreeMap::new();
        for (node, diagnostic) in diagnostics {
            let mut around = self.node_and_parents(*node);
            let Some(stack) = around.find(|outer| stack_nodes.contains(outer)) else {
                joined.push(diagnostic.clone());
                continue;
            };
            let instance = &self[stack].address;
            let message = diagnostic.message.replace(&format!("`{instance}/"), "`");
            let span = diagnostic.span.as_ref();
            let place = span.map(|span| (&span.file.name, span.range.start));
            let group = groups.entry((place, message)).or_insert(Group {
                first: diagnostic,
                instances: BTreeSet::new(),
            });
            group.instances.insert(instance);
        }

        for ((_, message), Group { first, instances }) in groups {
            let already_names_its_instance = instances.len() == 1 && message != first.message;
            let mut diagnostic = first.clone();
            if !already_names_its_instance {
                diagnostic.message = in_instances(&message, instances);
            }
            joined.push(diagnostic);
        }
        joined
    }

    /// A file is read once, so what is wrong with it affects all its instances.
    fn diagnostics_of_files(&self) -> Vec<Diagnostic> {
        let mut diagnostics = self.project().diagnostics().to_vec();
        if diagnostics.is_empty() {
            return diagnostics;
        }
        let mut instances_by_file: HashMap<&str, BTreeSet<&Address>> = HashMap::new();
        for scope in self.scopes().iter().skip(1) {
            let file = &self.stack_of(scope).file.name;
            let instances = instances_by_file.entry(file).or_default();
            instances.insert(&scope.address);
        }
        for diagnostic in &mut diagnostics {
            if let Some(span) = &diagnostic.span
                && let Some(instances) = instances_by_file.get(span.file.name.as_str())
            {
                diagnostic.message = in_instances(&diagnostic.message, instances.iter().copied());
            }
        }
        diagnostics
    }
}

fn in_instances<'a>(message: &str, instances: impl IntoIterator<Item = &'a Address>) -> String {
    format!("{message} (in {})", listed(instances))
}
