//! Go's layouts, which show how one fixed time is written: `Mon Jan 2 15:04:05 MST 2006`.

pub(super) const MONTHS: [&str; 12] = [
    "January",
    "February",
    "March",
    "April",
    "May",
    "June",
    "July",
    "August",
    "September",
    "October",
    "November",
    "December",
];
pub(super) const WEEKDAYS: [&str; 7] = [
    "Sunday",
    "Monday",
    "Tuesday",
    "Wednesday",
    "Thursday",
    "Friday",
    "Saturday",
];

/// Where one field starts with another, the longer comes first.
const FIELDS: [&str; 33] = [
    "January",
    "Jan",
    "Monday",
    "Mon",
    "MST",
    "01",
    "02",
    "03",
    "04",
    "05",
    "06",
    "002",
    "15",
    "1",
    "2006",
    "2",
    "_2",
    "__2",
    "3",
    "4",
    "5",
    "PM",
    "pm",
    "-070000",
    "-07:00:00",
    "-0700",
    "-07:00",
    "-07",
    "Z070000",
    "Z07:00:00",
    "Z0700",
    "Z07:00",
    "Z07",
];

#[derive(Clone, Copy)]
pub(super) enum Part<'a> {
    Literal(char),
    /// A field, as the layout spells it.
    Field(&'a str),
    /// The offset from UTC, such as `-07:00`. With `Z` in place of the sign, UTC is just `Z`.
    Offset(&'a str),
    /// A point or a comma and then zeros, or else nines, which leave out zeros at the end.
    Fraction(&'a str),
}

pub(super) fn parts(mut layout: &str) -> Vec<Part<'_>> {
    let mut parts = Vec::new();
    while let Some(first) = layout.chars().next() {
        let (part, length) = match (field_at(layout), fraction_at(layout)) {
            (Some(field), _) if matches!(first, '-' | 'Z') => (Part::Offset(field), field.len()),
            (Some(field), _) => (Part::Field(field), field.len()),
            (_, Some(fraction)) => (Part::Fraction(fraction), fraction.len()),
            _ => (Part::Literal(first), first.len_utf8()),
        };
        parts.push(part);
        layout = &layout[length..];
    }
    parts
}

fn field_at(layout: &str) -> Option<&'static str> {
    let field = *FIELDS.iter().find(|field| layout.starts_with(**field))?;
    let goes_on = layout[field.len()..].starts_with(|next: char| next.is_ascii_lowercase());
    let is_word = matches!(field, "Jan" | "Mon") && goes_on;
    (!is_word && !layout.starts_with("_2006")).then_some(field)
}

fn fraction_at(layout: &str) -> Option<&str> {
    let digits = layout.strip_prefix(['.', ','])?;
    let digit = digits
        .chars()
        .next()
        .filter(|digit| matches!(digit, '0' | '9'))?;
    let rest = digits.trim_start_matches(digit);
    let has_other_digit = rest.starts_with(|next: char| next.is_ascii_digit());
    (!has_other_digit).then(|| &layout[..layout.len() - rest.len()])
}
