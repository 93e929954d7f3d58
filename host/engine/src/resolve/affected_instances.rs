//! Reports a mistake in a nested stack once, with the instances that it affects.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use caisson_model::values::NodeId;
use caisson_model::{Address, Diagnostic, Span};

use super::graph::Graph;
use crate::wording::listed;

/// One mistake, as each instance reported it.
struct Group<'g> {
    first: &'g Diagnostic,
    /// The message without the address of any instance.
    message: String,
    instances: BTreeSet<&'g Address>,
    /// Further instances, whose messages differ only in the values that they quote.
    alike: BTreeSet<&'g Address>,
}

impl Graph {
    /// Returns the mistakes and warnings from reading the files and from resolving them.
    pub(crate) fn diagnostics(&self) -> impl Iterator<Item = Diagnostic> + use<> {
        let mut diagnostics = self.diagnostics_of_files();
        diagnostics.extend(self.once_for_all_instances(self.diagnostics_by_node()));
        for diagnostic in &mut diagnostics {
            // Values are often written side by side, so the excerpt for one may spell another.
            if let Some(lines) = diagnostic.span.as_ref().map(Span::whole_lines) {
                let mut secrets = self.secret_input_texts.iter();
                diagnostic.conceal |= secrets.any(|secret| lines.contains(secret));
            }
        }
        diagnostics.into_iter()
    }

    /// Joins the diagnostics that differ only in their stack instance, and names those instances.
    pub(crate) fn once_for_all_instances<'g>(
        &'g self,
        diagnostics: impl IntoIterator<Item = &'g (NodeId, Diagnostic)>,
    ) -> Vec<Diagnostic> {
        let mut scopes = HashMap::new();
        for scope in self.scopes() {
            scopes.insert(scope.node, scope);
        }
        let mut joined = Vec::new();
        let mut in_stacks = Vec::new();
        for (node, diagnostic) in diagnostics {
            match self
                .node_and_parents(*node)
                .find_map(|outer| scopes.get(&outer))
            {
                Some(scope) => in_stacks.push((*scope, diagnostic)),
                None => joined.push(diagnostic.clone()),
            }
        }
        // The order in which tasks ended must not decide whose message is shown.
        in_stacks.sort_by_key(|(scope, diagnostic)| (&scope.address, &diagnostic.message));

        let mut groups: BTreeMap<_, Vec<Group<'_>>> = BTreeMap::new();
        for (scope, diagnostic) in in_stacks {
            let instance = &scope.address;
            let message = diagnostic.message.replace(&format!("`{instance}/"), "`");
            let span = diagnostic.span.as_ref();
            // A wrong value that a parent passes is a mistake of its own in each instance.
            let is_in_module =
                span.is_some_and(|span| span.file.name == self.stack_of(scope).file.name);
            let pattern = if is_in_module {
                without_quoted(&message)
            } else {
                message.clone()
            };
            let place = span.map(|span| (&span.file.name, span.range.start));
            let alike = groups.entry((place, pattern)).or_default();
            add_to_groups(alike, instance, diagnostic, message);
        }
        joined.extend(groups.into_values().flatten().map(Group::into_diagnostic));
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

/// Two messages of one instance are two mistakes, however alike they are.
fn add_to_groups<'g>(
    groups: &mut Vec<Group<'g>>,
    instance: &'g Address,
    diagnostic: &'g Diagnostic,
    message: String,
) {
    let lacks_instance = |group: &&mut Group<'_>| {
        !group.instances.contains(instance) && !group.alike.contains(instance)
    };
    if let Some(group) = groups.iter_mut().find(|group| group.message == message) {
        group.instances.insert(instance);
    } else if let Some(group) = groups.iter_mut().find(lacks_instance) {
        group.alike.insert(instance);
    } else {
        groups.push(Group {
            first: diagnostic,
            message,
            instances: BTreeSet::from([instance]),
            alike: BTreeSet::new(),
        });
    }
}

/// Leaves out whatever stands between backticks or double quotes.
fn without_quoted(message: &str) -> String {
    let outside_backticks: String = message.split('`').step_by(2).collect();
    outside_backticks.split('"').step_by(2).collect()
}

impl Group<'_> {
    fn into_diagnostic(self) -> Diagnostic {
        let mut diagnostic = self.first.clone();
        if !self.alike.is_empty() {
            let (instances, alike) = (listed(self.instances), listed(self.alike));
            diagnostic.message =
                format!("{} (in {instances}, and likewise in {alike})", self.message);
        } else if self.instances.len() > 1 || self.message == self.first.message {
            diagnostic.message = in_instances(&self.message, self.instances);
        }
        diagnostic
    }
}
