/// Up to three of `known` that look like `name`, the closest first.
pub fn nearest<S: AsRef<str>>(name: &str, known: impl IntoIterator<Item = S>) -> Vec<String> {
    // Edit distance is quadratic, and no real name is longer than this.
    let wanted = name.chars().take(200).collect::<String>().to_lowercase();
    let mut scored: Vec<(f64, String)> = known
        .into_iter()
        .filter_map(|candidate| {
            let lower = candidate.as_ref().to_lowercase();
            let likeness = strsim::normalized_damerau_levenshtein(&wanted, &lower);
            let is_part = wanted.len() >= 3 && lower.contains(&wanted);
            let score = if is_part { 0.5 + likeness / 2.0 } else { likeness };
            (score >= 0.5).then(|| (score, candidate.as_ref().to_owned()))
        })
        .collect();
    scored.sort_by(|a, b| b.0.total_cmp(&a.0));
    let best = scored.first().map_or(0.0, |first| first.0);
    scored.into_iter().take(3).filter(|(score, _)| *score > best - 0.1).map(|s| s.1).collect()
}

/// A hint for an unknown `name`: the nearest of `known`, or else what there is to choose from.
pub fn suggest<S: AsRef<str>>(name: &str, known: impl IntoIterator<Item = S>) -> String {
    const LISTED: usize = 16;
    let known: Vec<S> = known.into_iter().collect();
    let quoted = |name: &str| format!("`{name}`");
    let near: Vec<String> = nearest(name, &known).iter().map(|name| quoted(name)).collect();
    if !near.is_empty() {
        return format!("did you mean {}?", near.join(" or "));
    }
    let listed: Vec<String> = known.iter().take(LISTED).map(|name| quoted(name.as_ref())).collect();
    match known.len() {
        0 => "there are none to choose from".to_owned(),
        1..=LISTED => format!("choose from {}", listed.join(", ")),
        all => format!("choose from {} and {} more", listed.join(", "), all - LISTED),
    }
}
