//! Letter case as Go changes it: one code point to one, so `ß` stays.

pub fn upper(letter: char) -> char {
    let mut changed = letter.to_uppercase();
    if changed.len() == 1 {
        changed.next().unwrap_or(letter)
    } else {
        // A Greek letter with an iota below it also has a capital of one code point.
        let distance = match letter {
            'ᾀ'..='ᾇ' | 'ᾐ'..='ᾗ' | 'ᾠ'..='ᾧ' => 8,
            'ᾳ' | 'ῃ' | 'ῳ' => 9,
            _ => 0,
        };
        char::from_u32(u32::from(letter) + distance).unwrap_or(letter)
    }
}

pub fn lower(letter: char) -> char {
    letter.to_lowercase().next().unwrap_or(letter)
}

/// Gives the form that starts a word, which for a few scripts and digraphs is not the upper case.
pub fn title(letter: char) -> char {
    match letter {
        'Ǆ'..='ǆ' => 'ǅ',
        'Ǉ'..='ǉ' => 'ǈ',
        'Ǌ'..='ǌ' => 'ǋ',
        'Ǳ'..='ǳ' => 'ǲ',
        // Georgian has no capitals at the start of a word.
        'ა'..='ჿ' => letter,
        _ => upper(letter),
    }
}
