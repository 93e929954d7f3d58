//! The outputs of other root stacks, which a command reads once each.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::fmt;

use caisson_model::{Fingerprinter, Value};

use crate::once_per_name::OncePerName;
use crate::protocol::io::Io;
use crate::protocol::request::{OtherStack, Request};

/// All the lookups and rounds of a command see the same outputs, whatever is applied meanwhile.
#[derive(Default)]
pub(crate) struct OtherStacks {
    /// The command reads them although it contacts no driver's system.
    pub is_read_offline: Cell<bool>,
    answers: OncePerName<Result<Value, String>>,
    /// The stacks that have answered, under the same keys.
    read: RefCell<BTreeMap<String, (OtherStack, Value)>>,
}

impl OtherStacks {
    /// Returns the stack's outputs as one map.
    pub(crate) async fn outputs_of(&self, io: &Io, stack: &OtherStack) -> Result<Value, String> {
        let key = serde_json::json!([stack.name, stack.environment, stack.state]).to_string();
        let read = async {
            let request = |responder| Request::ReadOutputs {
                stack: stack.clone(),
                responder,
            };
            let outputs = Value::Map(io.request(request).await?.into_iter().collect());
            let entry = (stack.clone(), outputs.clone());
            self.read.borrow_mut().insert(key.clone(), entry);
            Ok(outputs)
        };
        self.answers.get_or_init(&key, read).await
    }

    pub(crate) fn by_full_name(&self) -> BTreeMap<String, BTreeMap<String, Value>> {
        let mut all = BTreeMap::new();
        for (stack, outputs) in self.read.borrow().values() {
            let outputs = outputs.as_map().cloned().unwrap_or_default();
            all.insert(stack.full_name(), outputs.into_iter().collect());
        }
        all
    }

    /// Returns a fingerprint of each stack's outputs, under the stack's name. Stacks of one name in
    /// several stores share a fingerprint, so that a changed password in a URL makes no difference.
    pub(crate) fn fingerprints(&self, fingerprinter: &Fingerprinter) -> BTreeMap<String, String> {
        let mut texts: BTreeMap<String, String> = BTreeMap::new();
        for (stack, outputs) in self.read.borrow().values() {
            let text = texts.entry(stack.to_string()).or_default();
            text.push_str(&outputs.to_revealed_json().to_string());
        }
        for text in texts.values_mut() {
            *text = fingerprinter.of(text.as_bytes());
        }
        texts
    }
}

impl OtherStack {
    /// Returns `NAME`, or `NAME/ENVIRONMENT`.
    pub fn full_name(&self) -> String {
        match &self.environment {
            Some(environment) => format!("{}/{environment}", self.name),
            None => self.name.clone(),
        }
    }
}

/// Leaves out the location, which may hold a password.
impl fmt::Display for OtherStack {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "`{}`", self.name)?;
        match &self.environment {
            Some(environment) => write!(formatter, " in environment `{environment}`"),
            None => Ok(()),
        }
    }
}
