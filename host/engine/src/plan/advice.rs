//! Advice for a plan that is right but is probably not what the user meant, or that fails for a
//! reason which its error does not show.

use std::collections::{BTreeMap, HashMap};

use caisson_model::records::Record;
use caisson_model::{Address, Diagnostic, Value, nearest};

use super::decision::Work;
use super::decisions::Decisions;
use crate::address_steps::{AddressStep, steps_of};
use crate::resolve::graph::Graph;
use crate::resolve::removed::covers;
use crate::session::Session;
use crate::wording::{listed, shell_word};

/// Adds the likely cause to each error in a file that refers to an output which its resource has
/// lost.
pub(crate) fn explain_lost_outputs(
    session: &Session,
    graph: &Graph,
    diagnostics: &mut [Diagnostic],
) {
    let state = session.state();
    let mut suspects = Vec::new();
    for record in state.records.values() {
        if !lost_outputs(graph, record).is_empty() {
            suspects.push(record);
        }
    }
    for diagnostic in diagnostics {
        // The value may have reached the faulty expression through a local, so the whole file is
        // searched.
        if diagnostic.is_error()
            && let Some(span) = &diagnostic.span
            && let Some(advice) = suspects
                .iter()
                .find_map(|record| lost_output_advice(graph, record, &span.file.text))
        {
            diagnostic.help = match diagnostic.help.take() {
                Some(help) => Some(format!("{help}\n{advice}")),
                None => Some(advice),
            };
        }
    }
}

/// Returns what to say if the text of a stack file refers to an output that this record has lost.
pub(crate) fn lost_output_advice(
    graph: &Graph,
    record: &Record,
    file_text: &str,
) -> Option<String> {
    let address = record.address();
    let output = lost_outputs(graph, record)
        .into_iter()
        .find(|output| file_text.contains(&format!(".{output}")))?;
    let block_name = steps_of(address).pop()?.name;
    let mut words = file_text.split(|c: char| !(c.is_alphanumeric() || c == '_' || c == '-'));
    if !words.any(|word| word == block_name) {
        return None;
    }
    Some(format!(
        "`{address}` has no `{output}`. A value that is shown only once is lost if the reply to \
         the create is, or if the object was taken over. To make a new object and get one, run \
         `caisson apply --replace={}`",
        shell_word(address.as_str())
    ))
}

/// Returns the secret outputs that are null. Those that a server shows only once are secret.
fn lost_outputs(graph: &Graph, record: &Record) -> Vec<String> {
    let mut lost = Vec::new();
    let Some(resource_type) = graph.known_type_of(record) else {
        return lost;
    };
    for path in &resource_type.description.secret_outputs {
        // An output may tell a setting only while the config leaves that out.
        if record.config.get(&path.0).is_some() {
            continue;
        }
        if record
            .outputs
            .get(&path.0)
            .is_none_or(|output| *output.bare() == Value::Null)
        {
            lost.push(path.to_string());
        }
    }
    lost
}

/// Warns of the resources that a rename leaves behind.
///
/// When `tenant["a"]` becomes `tenant["b"]`, the objects in it that have an identity are recognised
/// and move. One that has none, such as a generated password, would be deleted and made anew.
pub(super) fn warn_of_unmoved_siblings(decisions: &Decisions) -> Vec<Diagnostic> {
    let renames = Renames::of(decisions);
    if renames.keys.is_empty() && renames.stacks.is_empty() {
        return Vec::new();
    }
    let mut deleted = HashMap::new();
    for removal in &decisions.removals {
        let record = &removal.old.record;
        if removal.old.is_to_be_deleted() && !record.key.is_deposed() {
            deleted.insert(record.address(), record);
        }
    }

    // One `movedFrom` serves a whole block, so the instances are gathered by the block that needs
    // it.
    let mut blocks: BTreeMap<Address, UnmovedBlock> = BTreeMap::new();
    for decision in decisions.instances() {
        let instance = &decision.instance;
        if !matches!(decision.work, Work::Create)
            || decision.old.is_some()
            || decision.promise.identity.is_some()
        {
            continue;
        }
        let steps = steps_of(&instance.address);
        let earlier_steps = renames.undo(&steps);
        let counterpart = deleted.get(&address_of(&earlier_steps));
        if counterpart.is_none_or(|record| record.type_name != instance.client.type_name()) {
            continue;
        }
        let Some(renamed) = steps
            .iter()
            .zip(&earlier_steps)
            .position(|(now, before)| now != before)
        else {
            continue;
        };
        let block = blocks
            .entry(address_of(&steps[..renamed]).child(&steps[renamed].name))
            .or_default();
        block.resources.push(instance.address.clone());
        block.moves.insert(
            steps[renamed].key.clone(),
            earlier_steps[renamed].inside(&Address::root()),
        );
    }
    blocks
        .iter()
        .map(|(address, block)| block.warning(address))
        .collect()
}

/// What the moves of a plan show to have been renamed. Each map goes from the new name to the old.
#[derive(Default)]
struct Renames {
    keys: HashMap<String, String>,
    stacks: HashMap<String, String>,
}

impl Renames {
    fn of(decisions: &Decisions) -> Self {
        let mut renames = Self::default();
        for decision in decisions.instances() {
            let Some(from) = decision.moved_from() else {
                continue;
            };
            let (steps, earlier_steps) = (steps_of(&decision.instance.address), steps_of(from));
            if steps.len() != earlier_steps.len() {
                continue;
            }
            for (index, (now, before)) in steps.iter().zip(earlier_steps).enumerate() {
                let is_stack = index + 1 < steps.len();
                if is_stack && now.name != before.name {
                    renames.stacks.insert(now.name.clone(), before.name);
                }
                if let (Some(key), Some(earlier_key)) = (&now.key, before.key)
                    && *key != earlier_key
                {
                    renames.keys.insert(key.clone(), earlier_key);
                }
            }
        }
        renames
    }

    /// Returns where the address would have been before the renames.
    fn undo(&self, steps: &[AddressStep]) -> Vec<AddressStep> {
        let mut earlier_steps = steps.to_vec();
        for (index, step) in earlier_steps.iter_mut().enumerate() {
            let is_stack = index + 1 < steps.len();
            if is_stack && let Some(name) = self.stacks.get(&step.name) {
                step.name.clone_from(name);
            }
            if let Some(key) = step.key.as_ref().and_then(|key| self.keys.get(key)) {
                step.key = Some(key.clone());
            }
        }
        earlier_steps
    }
}

#[derive(Default)]
struct UnmovedBlock {
    resources: Vec<Address>,
    /// For the key of each instance of the block, its earlier address within their stack.
    moves: BTreeMap<Option<String>, Address>,
}

impl UnmovedBlock {
    fn warning(&self, block: &Address) -> Diagnostic {
        let resources = listed(&self.resources);
        let moved_from = self.moved_from().replace('\'', "''");
        Diagnostic::warning(format!(
            "a rename moves other resources, but {resources} would be made anew, with new values"
        ))
        .help(format!(
            "to keep the old ones, add this to `{block}`:\nmovedFrom: '{moved_from}'"
        ))
    }

    fn moved_from(&self) -> String {
        if let Some(earlier) = self.moves.get(&None) {
            return earlier.to_string().replace("${", "$${");
        }
        let mut pairs = Vec::new();
        for (key, earlier) in &self.moves {
            let key = string_literal(key.as_deref().unwrap_or_default());
            pairs.push(format!("{key} = {}", string_literal(earlier.as_str())));
        }
        format!("${{lookup({{ {} }}, each.key, null)}}", pairs.join(", "))
    }
}

fn address_of(steps: &[AddressStep]) -> Address {
    let mut address = Address::root();
    for step in steps {
        address = step.inside(&address);
    }
    address
}

/// Writes text as an expression spells it.
fn string_literal(text: &str) -> String {
    serde_json::Value::from(text)
        .to_string()
        .replace("${", "$${")
        .replace("%{", "%%{")
}

/// A slip in an entry of the root's `removed` would delete the very objects that it was to keep. An
/// entry that has done its work looks the same, so this warns only while something is being deleted.
pub(super) fn warn_of_idle_removed(session: &Session, decisions: &Decisions) -> Vec<Diagnostic> {
    let mut warnings = Vec::new();
    let entries = &session.project.tree.stacks[0].removed;
    if entries.is_empty() {
        return warnings;
    }
    let (mut leaving, mut deleted) = (Vec::new(), Vec::new());
    for removal in &decisions.removals {
        let address = removal.old.record.address();
        leaving.push(steps_of(address));
        if removal.old.is_to_be_deleted() {
            deleted.extend(address.lineage());
        }
    }
    if deleted.is_empty() {
        return warnings;
    }
    for (entry, span) in entries {
        let entry_steps = steps_of(entry);
        if leaving.iter().any(|steps| covers(&entry_steps, steps)) {
            continue;
        }
        let mut help = "take it off the list if it has done its work".to_owned();
        if let Some(near) = nearest(entry.as_str(), deleted.iter().map(Address::as_str)) {
            help = format!("did you mean `{near}`, which this plan deletes? Otherwise {help}");
        }
        let message = format!("`removed` lists `{entry}`, which matches no record");
        warnings.push(Diagnostic::warning(message).at(span.clone()).help(help));
    }
    warnings
}
