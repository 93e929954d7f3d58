//! Edits the state by hand: moves, forgets and imports records.
