//! Splits the names of types, properties and variables into words.

/// Splits `DBClusterParameterGroup`, `clientSecret` or `DB_PASSWORD`. An acronym stays whole, with
/// its digits and its plural `s`.
pub(crate) fn words(name: &str) -> Vec<&str> {
    let mut words = Vec::new();
    for run in name.split(|letter: char| !letter.is_ascii_alphanumeric()) {
        let bytes = run.as_bytes();
        let mut start = 0;
        for index in 1..bytes.len() {
            if starts_word(bytes[index - 1], &bytes[index..]) {
                words.push(&run[start..index]);
                start = index;
            }
        }
        if !run.is_empty() {
            words.push(&run[start..]);
        }
    }
    words
}

fn starts_word(previous: u8, rest: &[u8]) -> bool {
    match rest {
        [first, ..] if !first.is_ascii_uppercase() => false,
        _ if previous.is_ascii_lowercase() => true,
        [_, b's'] => false,
        [_, second, ..] => second.is_ascii_lowercase(),
        _ => false,
    }
}
