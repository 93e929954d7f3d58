//! `caisson graph`. An arrow runs from a resource to one that depends on it.

use std::collections::HashMap;

use caisson_engine::{Graph, GraphNode};

use crate::arguments::Global;
use crate::failure::{Exit, Failure};
use crate::text::visible;
use crate::ui::{Printer, Ui};

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// The language to write
    #[arg(long, value_enum, default_value = "mermaid")]
    format: Format,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Mermaid,
    Dot,
}

pub(crate) fn run(arguments: Arguments, global: &Global, ui: &Ui) -> Result<Exit, Failure> {
    let graph = global
        .workspace(ui)?
        .run_reading(caisson_engine::commands::graph)??;
    ui.result(&graph, |out| match arguments.format {
        Format::Mermaid => mermaid(out, &graph),
        Format::Dot => dot(out, &graph),
    });
    Ok(Exit::Fine)
}

fn mermaid(out: &mut Printer, graph: &Graph) {
    let escape = |c: char| {
        if c.is_alphanumeric() || " .-/,".contains(c) {
            c.to_string()
        } else {
            format!("#{};", u32::from(c))
        }
    };
    out.line("flowchart LR");
    for (number, node) in graph.nodes.iter().enumerate() {
        let label = label(node)
            .map(|line| line.chars().map(escape).collect::<String>())
            .join("<br>");
        let (open, close) = if node.lookup {
            ("([", "])")
        } else {
            ("[", "]")
        };
        out.line(format_args!("  n{number}{open}\"{label}\"{close}"));
    }
    for (from, to) in edges(graph) {
        out.line(format_args!("  n{from} --> n{to}"));
    }
}

fn dot(out: &mut Printer, graph: &Graph) {
    out.line("digraph {")
        .line("  rankdir=LR")
        .line("  node [shape=box]");
    for (number, node) in graph.nodes.iter().enumerate() {
        let label = label(node)
            .map(|line| {
                line.replace('\\', r"\\")
                    .replace('"', "\\\"")
                    .replace('&', "&amp;")
            })
            .join(r"\n");
        let shape = if node.lookup { ", style=rounded" } else { "" };
        out.line(format_args!("  n{number} [label=\"{label}\"{shape}]"));
    }
    for (from, to) in edges(graph) {
        out.line(format_args!("  n{from} -> n{to}"));
    }
    out.line("}");
}

fn label(node: &GraphNode) -> [String; 2] {
    let mut kind = node.type_name.clone();
    if node.lookup {
        kind += ", lookup";
    }
    if node.deferred {
        kind += ", deferred";
    }
    [node.address.to_string(), kind].map(|line| visible(&line).into_owned())
}

/// Returns each edge as two positions in the list of nodes.
fn edges(graph: &Graph) -> Vec<(usize, usize)> {
    let numbers: HashMap<_, _> = graph
        .nodes
        .iter()
        .enumerate()
        .map(|(number, node)| (&node.address, number))
        .collect();
    let mut edges = Vec::new();
    for (to, node) in graph.nodes.iter().enumerate() {
        for dependency in &node.dependencies {
            if let Some(&from) = numbers.get(dependency) {
                edges.push((from, to));
            }
        }
    }
    edges
}
