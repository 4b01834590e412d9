//! How well a name matches what the user has typed. Case does not count.

/// How closely a name matches. A better match sorts first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Closeness {
    Whole,
    Start,
    Inside,
    /// The letters come in order, with others between.
    Scattered,
}

/// Returns `None` unless `name` has all the typed letters, in order.
pub(crate) fn closeness(typed: &str, name: &str) -> Option<Closeness> {
    let mut letters = name.bytes();
    if !typed.bytes().all(|wanted| letters.any(|letter| letter.eq_ignore_ascii_case(&wanted))) {
        return None;
    }
    let is_at = |start: usize| name.as_bytes()[start..][..typed.len()].eq_ignore_ascii_case(typed.as_bytes());
    Some(match (0..=name.len() - typed.len()).find(|&start| is_at(start)) {
        Some(_) if name.len() == typed.len() => Closeness::Whole,
        Some(0) => Closeness::Start,
        Some(_) => Closeness::Inside,
        None => Closeness::Scattered,
    })
}
