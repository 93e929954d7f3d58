//! Merges the values that a chart is given.

use std::sync::Arc;

use caisson_model::rendering::chart::Lookup;
use caisson_model::values::{Query, Site};
use caisson_model::{Diagnostic, Map, SourceFile, Value};

use super::Generation;
use super::cluster::{Discovery, describe};
use super::declared::Declared;
use super::nodes::OBJECTS;
use crate::resolve::graph::ROOT;
use crate::resolve::unresolved::ResolveResult;
use crate::stack::model::LayerBlock;

impl Generation<'_, '_> {
    /// `inputs` is the block's `values`. What they read is added to the stack's dependencies.
    pub(super) async fn merged_values(
        &mut self,
        inputs: Option<Site>,
        namespace: &str,
        discovery: Option<&Discovery>,
    ) -> ResolveResult<Value> {
        let (walk, node) = (self.walk, self.task.node);
        let live_sources = self.sources_from_cluster(namespace, discovery).await?;
        // The objects have no nodes yet, so the parent will see them through another scope.
        let names = vec![(OBJECTS.to_owned(), ROOT)];
        let (id, stack) = (self.scope.id, self.stack());
        walk.evaluator
            .define_scope_with_sources(id, stack, names, inputs, live_sources);
        walk.evaluator.check_scope(id, stack);

        let site = Site {
            scope: id,
            template: walk.evaluator.template(&self.generator.all_values),
            each: None,
        };
        let reads = &mut self.scope.reads;
        let values = walk.ask_for_value(node, Query::Value(site), reads).await?;
        walk.require_known(node, reads, &values, "its `values`")?;
        walk.session.secrets.learn(&values);
        self.declared = Declared::among(walk, reads, self.foresight);
        Ok(values)
    }

    pub(super) fn stack_reads_a_live_secret(&self) -> bool {
        let is_secret = |layer: &LayerBlock| matches!(layer, LayerBlock::Object { reference, .. } if reference.kind == "Secret");
        self.stack().sources.is_empty() && self.stack().layers.iter().any(is_secret)
    }

    /// Reads the ConfigMaps and Secrets that `valuesFrom` names, unless the stack around has
    /// `sources` to take them from.
    async fn sources_from_cluster(
        &self,
        namespace: &str,
        discovery: Option<&Discovery>,
    ) -> ResolveResult<Vec<Arc<SourceFile>>> {
        let mut sources = Vec::new();
        if !self.stack().sources.is_empty() {
            return Ok(sources);
        }
        for layer in &self.stack().layers {
            let LayerBlock::Object { reference, .. } = layer else {
                continue;
            };
            let lookup = Lookup {
                api_version: "v1".to_owned(),
                kind: reference.kind.clone(),
                namespace: reference
                    .namespace
                    .as_deref()
                    .unwrap_or(namespace)
                    .to_owned(),
                name: reference.name.clone(),
            };
            let what = describe(&lookup);
            let mut found = Value::empty_map();
            if self.can_look_up(discovery) {
                found = self.look_up(&lookup).await?;
            }
            if found.as_map().is_some_and(|object| !object.is_empty()) {
                sources.push(Arc::new(source_of(&what, &found)));
            } else if !reference.optional && discovery.is_none() {
                let reason = format!("its values come from {what}, and there is no cluster to ask");
                return Err(self.defer(reason));
            } else if !reference.optional {
                let error = Diagnostic::error(format!("the cluster has no {what}"))
                    .at(reference.span.clone());
                let help = "list its file under `sources`, name its resource in `dependsOn`, or add `optional: true`";
                return Err(self.fail(error.help(help)));
            }
        }
        Ok(sources)
    }
}

/// The text is on one line, so an excerpt of a Secret is always recognised and hidden.
fn source_of(name: &str, object: &Value) -> SourceFile {
    let mut kept = Map::new();
    for key in ["apiVersion", "kind", "data", "binaryData"] {
        if let Some(value) = object.field(key) {
            kept.insert(key, value.clone());
        }
    }
    let mut metadata = object
        .field("metadata")
        .and_then(Value::as_map)
        .cloned()
        .unwrap_or_default();
    metadata.remove("annotations");
    metadata.remove("managedFields");
    kept.insert("metadata", Value::Map(metadata));
    SourceFile {
        name: format!("<{name}>"),
        text: Value::Map(kept).to_revealed_json().to_string(),
    }
}
