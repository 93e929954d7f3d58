//! The order in which mistakes and warnings are shown.

use std::collections::HashSet;

use caisson_model::Diagnostic;

/// Puts diagnostics in file order, and leaves out repeats.
pub(crate) fn sort_diagnostics(
    diagnostics: impl IntoIterator<Item = Diagnostic>,
) -> Vec<Diagnostic> {
    /// One line can fail once for each of many instances.
    const MOST_PER_PLACE: usize = 5;

    let mut seen = HashSet::new();
    let mut unique = Vec::new();
    for diagnostic in diagnostics {
        if seen.insert((place_of(&diagnostic), diagnostic.message.clone())) {
            unique.push(diagnostic);
        }
    }
    unique.sort_by_cached_key(|each| (place_of(each), each.severity, each.message.clone()));

    let mut kept = Vec::new();
    for same_place in unique.chunk_by(|a, b| a.span.is_some() && place_of(a) == place_of(b)) {
        let shown = same_place.len().min(MOST_PER_PLACE);
        kept.extend_from_slice(&same_place[..shown]);
        if shown < same_place.len()
            && let Some(last) = kept.last_mut()
        {
            last.message += &format!(" (and {} more here)", same_place.len() - shown);
        }
    }
    kept
}

fn place_of(diagnostic: &Diagnostic) -> Option<(String, u32)> {
    let span = diagnostic.span.as_ref()?;
    Some((span.file.name.clone(), span.range.start))
}
