//! Reads a template's text, and sets and unsets `DeletionPolicy` in it.
//!
//! Every other byte stays as it is. Reading the YAML and writing it out again could change what
//! CloudFormation makes of `0644`, `yes` or a date.

use std::collections::BTreeMap;
use std::ops::Range;

use caisson_sdk::{Error, Result};
use saphyr_parser::{Event, Parser, ScalarStyle};

use super::stateful::is_stateful;

/// The largest template that can be sent in a request.
pub(super) const MOST_BYTES: usize = 51_200;
const POLICY: &str = "DeletionPolicy";
const RETAIN: &str = "Retain";

pub(super) struct Template<'a> {
    text: &'a str,
    resources: Vec<Field>,
}

/// An entry of a mapping.
struct Field {
    name: String,
    start: usize,
    value: Node,
}

enum Node {
    /// This holds a text without a tag, and the place where it is written.
    Scalar(String, Range<usize>),
    Mapping {
        fields: Vec<Field>,
        is_flow: bool,
    },
    Other,
}

impl<'a> Template<'a> {
    pub(super) fn parse(text: &'a str) -> Result<Self> {
        let resources = read_section(text, "Resources")?
            .ok_or_else(|| Error::other("the template has no `Resources`"))?;
        Ok(Self { text, resources })
    }

    /// Returns the policy that a resource is written with, if any.
    pub(super) fn policy(&self, resource: &str) -> Result<Option<&str>> {
        match self
            .fields(resource)?
            .0
            .iter()
            .find(|field| field.name == POLICY)
            .map(|field| &field.value)
        {
            None => Ok(None),
            Some(Node::Scalar(policy, _)) => Ok(Some(policy)),
            Some(_) => Err(Error::other(format!(
                "the `{POLICY}` of {resource} is not a plain value"
            ))),
        }
    }

    pub(super) fn is_retained(&self, resource: &str) -> Result<bool> {
        Ok(matches!(
            self.policy(resource)?,
            Some(RETAIN | "RetainExceptOnCreate")
        ))
    }

    pub(super) fn has(&self, resource: &str) -> bool {
        self.resources.iter().any(|field| field.name == resource)
    }

    /// Returns the template's text with the given policy set on each of these resources.
    pub(super) fn with_policies<'b>(
        &self,
        policies: impl IntoIterator<Item = (&'b str, Option<&'b str>)>,
    ) -> Result<String> {
        let edits = policies
            .into_iter()
            .map(|(resource, policy)| self.edit(resource, policy));
        let mut edits = edits.collect::<Result<Vec<_>>>()?;
        edits.sort_by_key(|(range, _)| std::cmp::Reverse(range.start));
        let mut text = self.text.to_owned();
        for (range, new) in edits {
            text.replace_range(range, &new);
        }
        Ok(text)
    }

    fn edit(&self, resource: &str, policy: Option<&str>) -> Result<(Range<usize>, String)> {
        self.policy(resource)?;
        let (fields, is_flow) = self.fields(resource)?;
        let position = fields.iter().position(|field| field.name == POLICY);
        Ok(
            match (
                position.map(|position| (&fields[position], fields.get(position + 1))),
                policy,
            ) {
                (
                    Some((
                        Field {
                            value: Node::Scalar(_, written),
                            ..
                        },
                        _,
                    )),
                    Some(policy),
                ) => (written.clone(), policy.into()),
                (Some((field, Some(next))), None) => (field.start..next.start, String::new()),
                (
                    Some((
                        Field {
                            start,
                            value: Node::Scalar(_, written),
                            ..
                        },
                        None,
                    )),
                    None,
                ) => {
                    let quote = usize::from(self.text[written.end..].starts_with(['"', '\'']));
                    let mut before = self.text[..*start].trim_end();
                    if is_flow {
                        before = before.strip_suffix(',').unwrap_or(before);
                    }
                    (before.len()..written.end + quote, String::new())
                }
                (None, Some(policy)) => {
                    let start = fields[0].start;
                    let indent =
                        &self.text[self.text[..start].rfind('\n').map_or(0, |end| end + 1)..start];
                    let line = if is_flow {
                        format!(r#""{POLICY}":"{policy}","#)
                    } else {
                        format!("{POLICY}: {policy}\n{indent}")
                    };
                    (start..start, line)
                }
                _ => (0..0, String::new()),
            },
        )
    }

    fn fields(&self, resource: &str) -> Result<(&[Field], bool)> {
        match self
            .resources
            .iter()
            .find(|field| field.name == resource)
            .map(|field| &field.value)
        {
            Some(Node::Mapping { fields, is_flow }) if !fields.is_empty() => Ok((fields, *is_flow)),
            _ => Err(Error::other(format!(
                "{resource} is not written out in the template, but made by a macro or an alias"
            ))),
        }
    }

    fn stateful_resources(&self) -> impl Iterator<Item = &str> {
        let is_stateful_type = |field: &Field| {
            field.name == "Type"
                && matches!(&field.value, Node::Scalar(name, _) if is_stateful(name))
        };
        let names = self.resources.iter().map(|resource| &*resource.name);
        names.filter(move |name| {
            self.fields(name)
                .is_ok_and(|(fields, _)| fields.iter().any(is_stateful_type))
        })
    }
}

/// Returns the entries of one of the template's top-level maps.
fn read_section(text: &str, name: &str) -> Result<Option<Vec<Field>>> {
    let events: Vec<_> = Parser::new_from_str(text)
        .collect::<Result<_, _>>()
        .map_err(|error| {
            Error::other(format!(
                "the template cannot be read at line {}",
                error.marker().line()
            ))
        })?;
    // The parser counts characters.
    let offsets: Vec<_> = text.char_indices().map(|(offset, _)| offset).collect();
    let offset =
        |marker: saphyr_parser::Marker| offsets.get(marker.index()).copied().unwrap_or(text.len());
    let events = events
        .into_iter()
        .map(|(event, span)| (event, offset(span.start)));
    let mut events = events
        .skip_while(|(event, _)| matches!(event, Event::StreamStart | Event::DocumentStart(_)));
    let Some((
        _,
        Node::Mapping {
            fields: sections, ..
        },
    )) = read_node(text, &mut events, 0)
    else {
        return Ok(None);
    };
    Ok(
        match sections
            .into_iter()
            .find(|section| section.name == name)
            .map(|section| section.value)
        {
            Some(Node::Mapping { fields, .. }) => Some(fields),
            _ => None,
        },
    )
}

/// Reads one node and says where it starts. Returns `None` at the end of a mapping or a sequence.
fn read_node<'a>(
    text: &str,
    events: &mut impl Iterator<Item = (Event<'a>, usize)>,
    depth: usize,
) -> Option<(usize, Node)> {
    let (event, start) = events.next()?;
    let node = match event {
        Event::Scalar(value, style, _, None) => {
            let inside = start
                + usize::from(matches!(
                    style,
                    ScalarStyle::SingleQuoted | ScalarStyle::DoubleQuoted
                ));
            let is_verbatim = text
                .get(inside..)
                .is_some_and(|rest| rest.starts_with(&*value));
            if is_verbatim {
                Node::Scalar(value.to_string(), inside..inside + value.len())
            } else {
                Node::Other
            }
        }
        // The root, a section, and one resource or parameter.
        Event::MappingStart(..) if depth < 3 => {
            let mut fields = Vec::new();
            while let Some((start, key)) = read_node(text, events, depth + 1) {
                let name = if let Node::Scalar(name, _) = key {
                    name
                } else {
                    String::new()
                };
                fields.push(Field {
                    name,
                    start,
                    value: read_node(text, events, depth + 1)?.1,
                });
            }
            Node::Mapping {
                fields,
                is_flow: text[start..].starts_with('{'),
            }
        }
        Event::MappingStart(..) | Event::SequenceStart(..) => {
            let mut open = 1;
            while open > 0 {
                match events.next()?.0 {
                    Event::MappingStart(..) | Event::SequenceStart(..) => open += 1,
                    Event::MappingEnd | Event::SequenceEnd => open -= 1,
                    _ => {}
                }
            }
            Node::Other
        }
        Event::MappingEnd | Event::SequenceEnd => return None,
        _ => Node::Other,
    };
    Some((start, node))
}

/// Returns the parameters' defaults, except those that CloudFormation might spell differently from
/// the template.
pub(super) fn parameter_defaults(text: &str) -> BTreeMap<String, String> {
    let mut defaults = BTreeMap::new();
    for parameter in read_section(text, "Parameters")
        .ok()
        .flatten()
        .unwrap_or_default()
    {
        let Node::Mapping { fields, .. } = parameter.value else {
            continue;
        };
        if let Some(Node::Scalar(default, _)) = fields
            .into_iter()
            .find(|field| field.name == "Default")
            .map(|field| field.value)
            && !may_be_respelled(&default)
        {
            defaults.insert(parameter.name, default);
        }
    }
    defaults
}

/// CloudFormation reads YAML 1.1, in which `yes` is `true` and `010` is 8, and it trims the items
/// of a list.
fn may_be_respelled(value: &str) -> bool {
    if matches!(value, "true" | "false")
        || value
            .parse::<i64>()
            .is_ok_and(|number| number.to_string() == value)
    {
        return false;
    }
    let is_keyword =
        ["true", "false", "yes", "no", "on", "off", "null", "~"].contains(&&*value.to_lowercase());
    let is_number = value.replace(['_', ':'], "").parse::<f64>().is_ok() || value.starts_with("0x");
    is_keyword || is_number || value.contains(", ") || value.contains(" ,")
}

/// Returns the text with each stateful resource retained. That form is the same before and after a
/// lock, so it can be compared.
pub(super) fn as_if_locked(text: &str) -> String {
    let lock = |template: Template| {
        template.with_policies(
            template
                .stateful_resources()
                .map(|name| (name, Some(RETAIN))),
        )
    };
    Template::parse(text)
        .and_then(lock)
        .unwrap_or_else(|_| text.into())
}

/// Returns whether `deployed` would delete a resource that `given` retains.
pub(super) fn retains_less(deployed: &str, given: &str) -> bool {
    let (Ok(deployed), Ok(given)) = (Template::parse(deployed), Template::parse(given)) else {
        return false;
    };
    let mut names = given.resources.iter().map(|resource| &resource.name);
    names.any(|name| given.is_retained(name) == Ok(true) && deployed.is_retained(name) == Ok(false))
}

/// CloudFormation returns each character beyond ASCII as a question mark.
pub(super) fn in_ascii(text: &str) -> String {
    text.trim_end()
        .chars()
        .map(|c| if c.is_ascii() { c } else { '?' })
        .collect()
}

/// Returns whether `deployed` is what `GetTemplate` gives for `sent`, locked or not.
pub(super) fn is_deployed_form_of(deployed: &str, sent: &str) -> bool {
    let json = |text: &str| serde_json::from_str::<serde_json::Value>(text).ok();
    let is_same = |sent: &str| {
        let spellings = [sent.trim_end().to_owned(), in_ascii(sent)];
        spellings.iter().any(|sent| {
            sent == deployed.trim_end()
                || json(sent).is_some_and(|sent| Some(sent) == json(deployed))
        })
    };
    let locked_alike = || {
        let (deployed, sent) = (Template::parse(deployed).ok()?, Template::parse(sent).ok()?);
        let retained = sent
            .stateful_resources()
            .filter(|name| deployed.policy(name) == Ok(Some(RETAIN)));
        sent.with_policies(retained.map(|name| (name, Some(RETAIN))))
            .ok()
    };
    is_same(sent) || locked_alike().is_some_and(|locked| is_same(&locked))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn set(text: &str, policy: Option<&str>) -> String {
        Template::parse(text)
            .unwrap()
            .with_policies([("T", policy)])
            .unwrap()
    }

    #[test]
    fn a_policy_is_added_and_taken_out_without_touching_the_rest() {
        for (plain, retained) in [
            (
                "# é\nResources:\n  T:\n    Type: AWS::S3::Bucket # kept\n    Properties: { Mode: \
                 0644, Of: !Ref X }\n",
                "# é\nResources:\n  T:\n    DeletionPolicy: Retain\n    Type: AWS::S3::Bucket # \
                 kept\n    Properties: { Mode: 0644, Of: !Ref X }\n",
            ),
            (
                r#"{"Description":"é😀","Resources":{"T":{"Type":"AWS::S3::Bucket"}}}"#,
                concat!(
                    r#"{"Description":"é😀","Resources":"#,
                    r#"{"T":{"DeletionPolicy":"Retain","Type":"AWS::S3::Bucket"}}}"#
                ),
            ),
            (
                "{\r\n\t\"Resources\": {\r\n\t\t\"T\": {\r\n\
                 \t\t\t\"Type\": \"AWS::S3::Bucket\"\r\n\t\t}\r\n\t}\r\n}",
                "{\r\n\t\"Resources\": {\r\n\t\t\"T\": {\r\n\
                 \t\t\t\"DeletionPolicy\":\"Retain\",\"Type\": \"AWS::S3::Bucket\"\r\n\t\t}\r\n\
                 \t}\r\n}",
            ),
        ] {
            assert_eq!(set(plain, Some(RETAIN)), retained);
            assert_eq!(set(retained, None), plain);
            assert!(is_deployed_form_of(retained, plain));
            assert!(!is_deployed_form_of(plain, retained));
        }
    }

    #[test]
    fn an_existing_policy_is_changed_where_it_stands() {
        let text = r#"{"Resources": {"T": {"Type": "X", "DeletionPolicy": "Snapshot"}}}"#;
        assert_eq!(set(text, Some(RETAIN)), text.replace("Snapshot", RETAIN));
        assert_eq!(set(text, None), r#"{"Resources": {"T": {"Type": "X"}}}"#);
    }

    #[test]
    fn what_cannot_be_edited_is_refused() {
        let text = "Resources:\n  A: &a { Type: X, DeletionPolicy: !Ref Policy }\n  B: *a\n";
        for resource in ["A", "B", "Missing"] {
            assert!(
                Template::parse(text)
                    .unwrap()
                    .with_policies([(resource, Some(RETAIN))])
                    .is_err(),
                "{resource}"
            );
        }
        assert!(Template::parse("[").is_err() && Template::parse("").is_err());
    }

    #[test]
    fn only_defaults_with_one_spelling_are_known() {
        let text = "Parameters: { A: { Default: 10 }, B: { Default: 'a b' }, C: { Default: 010 }, \
            D: { Default: yes }, E: {} }";
        assert_eq!(
            parameter_defaults(text),
            [("A".into(), "10".into()), ("B".into(), "a b".into())].into()
        );
    }

    #[test]
    fn only_a_lock_and_lost_accents_are_overlooked() {
        let sent = "Description: café\nResources:\n  T:\n    Type: AWS::SNS::Topic\n";
        assert!(is_deployed_form_of(&sent.replace('é', "?"), sent));
        assert!(!is_deployed_form_of(&sent.replace('é', "e"), sent));
        assert!(!is_deployed_form_of(&set(sent, Some(RETAIN)), sent));
    }
}
