//! The value of a TXT or SPF record, which DNS holds as a list of strings of at most 255 bytes.
//!
//! A config gives plain text, or Route 53's own notation if the value begins with `"`.

use super::escapes;

const LONGEST_STRING_BYTES: usize = 255;
const QUOTING_ADVICE: &str = "a value that begins with `\"` must be a row of quoted strings, as in \
    `\"one\" \"two\"`; leave the quotes out to give plain text";

/// Returns the value in Route 53's notation. Equal values give the same text.
pub(super) fn to_notation(value: &str) -> Result<String, String> {
    let mut quoted = Vec::new();
    for string in strings_of(value)? {
        if string.is_empty() {
            quoted.push(quote(&[]));
        }
        quoted.extend(string.chunks(LONGEST_STRING_BYTES).map(quote));
    }
    Ok(quoted.join(" "))
}

/// Returns a live value as plain text, if that text would be sent as the same strings.
pub(super) fn to_config(live: &str) -> String {
    if let Ok(strings) = strings_of(live)
        && let Ok(plain) = String::from_utf8(strings.concat())
        && to_notation(&plain) == to_notation(live)
    {
        return plain;
    }
    live.to_owned()
}

fn strings_of(value: &str) -> Result<Vec<Vec<u8>>, String> {
    if !value.starts_with('"') {
        return Ok(vec![value.as_bytes().to_vec()]);
    }
    let mut strings = Vec::new();
    let mut bytes = value.bytes();
    while let Some(opening) = bytes.next() {
        if opening.is_ascii_whitespace() {
            continue;
        }
        if opening != b'"' {
            return Err(QUOTING_ADVICE.into());
        }
        let mut string = Vec::new();
        loop {
            match bytes.next() {
                Some(b'"') => break,
                Some(b'\\') => string.push(escapes::read(&mut bytes)?),
                Some(byte) => string.push(byte),
                None => return Err(QUOTING_ADVICE.into()),
            }
        }
        strings.push(string);
    }
    Ok(strings)
}

fn quote(string: &[u8]) -> String {
    let mut quoted = String::from('"');
    for &byte in string {
        match byte {
            b'"' | b'\\' => quoted.extend(['\\', char::from(byte)]),
            b' '..=b'~' => quoted.push(char::from(byte)),
            _ => quoted += &escapes::write(byte),
        }
    }
    quoted.push('"');
    quoted
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn plain_text_is_quoted_and_comes_back() {
        for (plain, notation) in [
            ("v=spf1 -all", r#""v=spf1 -all""#),
            ("", r#""""#),
            (r#"say "hi" \ <b>"#, r#""say \"hi\" \\ <b>""#),
            ("é\n", r#""\303\251\012""#),
        ] {
            assert_eq!(to_notation(plain).unwrap(), notation);
            assert_eq!(to_config(notation), plain);
        }
    }

    #[test]
    fn long_text_is_split_by_bytes_and_never_inside_an_escape() {
        let start = "a".repeat(254);
        let plain = format!("{start}é\"");
        let notation = format!(r#""{start}\303" "\251\"""#);
        assert_eq!(to_notation(&plain).unwrap(), notation);
        assert_eq!(to_config(&notation), plain);

        let pasted_in_quotes = format!(r#""{start}bc""#);
        let split = format!(r#""{start}b" "c""#);
        assert_eq!(to_notation(&pasted_in_quotes).unwrap(), split);
    }

    #[test]
    fn what_plain_text_cannot_say_stays_in_quotes() {
        for notation in [r#""a=1" "b=2""#, r#""\351""#, r#""\"quoted\"""#] {
            assert_eq!(to_config(notation), notation);
            assert_eq!(to_notation(notation).unwrap(), notation);
        }
        assert_eq!(to_notation("\"a\"\"\\100\"\n").unwrap(), r#""a" "@""#);
    }

    #[test]
    fn half_quoted_text_is_refused() {
        for value in [r#""open"#, r#""one" two"#, r#""a\"#] {
            assert!(to_notation(value).is_err(), "{value}");
        }
    }
}
