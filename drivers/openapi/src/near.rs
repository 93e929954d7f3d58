//! Finds what a wrong name was meant to be.

use crate::discovery::inflect::{singular, words};

const MOST_SUGGESTED: usize = 5;

/// Returns the choice that `written` most likely misspells. Case, `_` and `-` do not count.
pub(crate) fn misspelt<'a>(
    written: &str,
    choices: impl IntoIterator<Item = &'a str>,
) -> Option<&'a str> {
    let fold = |text: &str| text.replace(['_', '-'], "").to_lowercase();
    let written = fold(written);
    let allowed = (written.chars().count() / 3).clamp(1, 3);
    let mut near = Vec::new();
    for choice in choices {
        let folded = fold(choice);
        if folded.len().abs_diff(written.len()) <= allowed {
            near.push((strsim::osa_distance(&written, &folded), choice));
        }
    }
    let (distance, choice) = near.into_iter().min()?;
    (distance <= allowed).then_some(choice)
}

/// Returns the names that have all the words of `written`, as `org_team` has those of `teams`.
/// Those that end as it does come first, and then the shortest.
pub(crate) fn with_words<'a>(
    written: &str,
    names: impl IntoIterator<Item = &'a str>,
) -> Vec<&'a str> {
    let singulars = |name: &str| -> Vec<_> { words(name).iter().map(|w| singular(w)).collect() };
    let wanted = singulars(written);
    let mut found = Vec::new();
    for name in names {
        let own = singulars(name);
        if !wanted.is_empty() && wanted.iter().all(|word| own.contains(word)) {
            found.push((own.last() != wanted.last(), own.len(), name));
        }
    }
    found.sort_unstable();
    found.truncate(MOST_SUGGESTED);
    found.into_iter().map(|(_, _, name)| name).collect()
}

/// Returns the types' names that may have been meant.
pub(crate) fn type_names<'a>(written: &str, names: &[&'a str]) -> Vec<&'a str> {
    let mut near = with_words(written, names.iter().copied());
    if near.is_empty() {
        near.extend(misspelt(written, names.iter().copied()));
    }
    near
}

/// Returns the end of a message, which is empty if there is nothing to suggest.
pub(crate) fn did_you_mean(choices: &[&str]) -> String {
    match choices {
        [] => String::new(),
        [only] => format!("; did you mean `{only}`?"),
        [others @ .., last] => format!("; did you mean `{}` or `{last}`?", others.join("`, `")),
    }
}
