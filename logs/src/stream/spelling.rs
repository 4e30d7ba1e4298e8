use rustc_hash::FxHashMap;
use unicode_normalization::UnicodeNormalization;

use crate::note::{Note, quoted};

/// A signal with more different texts than this is free text, not a set of states.
const MOST_STATES: usize = 256;

/// Notices one state spelled in two ways, which a comparison would silently take for two.
#[derive(Default)]
pub(super) struct Spellings {
    /// Each text seen, with its case, width and final full stop taken away.
    folded: FxHashMap<String, String>,
}

impl Spellings {
    /// A note, if `texts` bring a new spelling of an earlier text of the signal `name`.
    pub(super) fn check(&mut self, name: &str, texts: &[String]) -> Option<Note> {
        let mut note = None;
        for text in texts {
            if self.folded.len() >= MOST_STATES {
                break;
            }
            if !self.folded.contains_key(text) {
                let folded = text.nfkc().collect::<String>().trim_end_matches('.').to_lowercase();
                if let Some((earlier, _)) = self.folded.iter().find(|seen| *seen.1 == folded) {
                    let (one, other) = (quoted(earlier), quoted(text));
                    let message =
                        format!("`{name}` has both {one} and {other}, which are not equal");
                    note.get_or_insert(Note::warning(message).hint("spell each state in one way"));
                }
                self.folded.insert(text.clone(), folded);
            }
        }
        note
    }
}
