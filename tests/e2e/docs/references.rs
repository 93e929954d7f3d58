//! What the pages name must exist, and the command reference must match the program.

use std::collections::BTreeSet;
use std::fs;

use super::page::Page;
use crate::project::{Project, repository};

#[test]
fn the_command_reference_is_current() {
    let generated = Project::empty().run("manual --markdown").ok().stdout;
    expect_test::expect_file![repository().join("docs/commands.md")].assert_eq(&generated);
}

#[test]
fn the_command_reference_names_each_variable_that_the_program_reads() {
    let mut variables = BTreeSet::new();
    let files = walkdir::WalkDir::new(repository().join("host")).into_iter();
    for entry in files.filter_entry(|entry| entry.file_name() != "node_modules") {
        let path = entry.unwrap().into_path();
        // What a build script reads is for contributors, and no part of the program.
        if path.extension().is_none_or(|ending| ending != "rs") || path.ends_with("build.rs") {
            continue;
        }
        let source = fs::read_to_string(&path).unwrap();
        for after in source.split("\"CAISSON_").skip(1) {
            let is_past_name = |letter: char| !letter.is_ascii_uppercase() && letter != '_';
            let name = after.split(is_past_name).next().unwrap();
            variables.insert(format!("CAISSON_{name}"));
        }
    }
    assert!(variables.contains("CAISSON_KEY"), "{variables:?}");

    let reference = Page::read("docs/commands.md");
    variables.retain(|variable| !reference.code_spans.contains(variable));
    assert_eq!(variables, BTreeSet::new());
}

#[test]
fn each_command_and_flag_in_running_text_exists() {
    let mut mentions = BTreeSet::new();
    for page in Page::all() {
        // The reference is made from the program, so it names nothing else.
        if page.path.ends_with("commands.md") {
            continue;
        }
        for span in &page.code_spans {
            if let Some(mention) = span.strip_prefix("caisson ") {
                mentions.insert(mention.to_owned());
            }
        }
    }
    assert!(mentions.len() > 15, "{mentions:?}");

    let project = Project::empty();
    for mention in mentions {
        let is_command = |word: &&str| word.bytes().all(|byte| byte.is_ascii_lowercase());
        let command: Vec<_> = mention.split_whitespace().take_while(is_command).collect();
        let mut help = project.run(&format!("{} --help", command.join(" "))).ok();
        for word in mention.split([' ', '=']) {
            if word.starts_with("--") {
                help = help.prints(word);
            }
        }
    }
}

#[test]
fn each_link_leads_to_a_file_and_a_heading() {
    let mut checked = 0;
    let mut broken = Vec::new();
    for page in Page::all() {
        for link in &page.links {
            if link.starts_with("https://") {
                continue;
            }
            checked += 1;
            if !leads_somewhere(&page, link) {
                broken.push(format!("{}: {link}", page.path.display()));
            }
        }
    }
    assert!(checked > 100, "only {checked} links were found");
    assert!(broken.is_empty(), "broken links:\n{}", broken.join("\n"));
}

fn leads_somewhere(page: &Page, link: &str) -> bool {
    let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
    let path = if file.is_empty() {
        page.path.clone()
    } else {
        page.path.with_file_name(file)
    };
    if !repository().join(&path).exists() {
        return false;
    }
    anchor.is_empty() || Page::read(path).anchors.iter().any(|other| other == anchor)
}

#[test]
fn the_readme_lists_every_page() {
    let readme = Page::read("README.md");
    for page in Page::all() {
        let path = page.path.to_str().unwrap();
        let is_listed = readme.links.iter().any(|link| link == path);
        assert!(is_listed || path == "README.md", "{path} is not listed");
    }
}
