//! An engine's state as bytes: a mark, a version, the script's digest, the state and a checksum.

use simwatch_diagnostics::Diagnostic;
use xxhash_rust::xxh3::xxh3_64;

use super::{Engine, Options, State, instances::ROOT};
use crate::{Result, Script};

const MARK: &[u8] = b"simwatch rules\n";
/// It must change whenever [`State`] or the layout of rows does.
const VERSION: u32 = 1;

impl Engine {
    /// Its whole state: instances, timers, counts, and the findings and actions so far.
    pub fn save(&self) -> Vec<u8> {
        let header = [MARK, &VERSION.to_le_bytes(), &self.script.digest().to_le_bytes()].concat();
        let mut bytes =
            postcard::to_extend(&self.machine.state, header).expect("plain data always encodes");
        bytes.extend(xxh3_64(&bytes).to_le_bytes());
        bytes
    }

    /// The engine that [`save`](Self::save) was called on. It refuses the state of another script.
    pub fn restore(script: &Script, options: Options, saved: &[u8]) -> Result<Self> {
        const AFRESH: &str = "remove the saved state to start afresh";
        let damaged = || Diagnostic::new("the saved state is damaged").hint(AFRESH);
        let (checked, checksum) = saved.split_last_chunk().ok_or_else(damaged)?;
        let after_mark = checked.strip_prefix(MARK).and_then(<[u8]>::split_first_chunk);
        let (version, rest) = after_mark.ok_or_else(damaged)?;
        let version = u32::from_le_bytes(*version);
        if version != VERSION {
            let message = format!("the saved state has format version {version}, not {VERSION}");
            return Err(Diagnostic::new(message)
                .hint("use the simwatch that wrote it")
                .hint(AFRESH));
        }
        let is_sound = xxh3_64(checked) == u64::from_le_bytes(*checksum);
        let (digest, state) = rest.split_first_chunk().filter(|_| is_sound).ok_or_else(damaged)?;
        if u128::from_le_bytes(*digest) != script.digest() {
            return Err(Diagnostic::new("the saved state is that of a different script")
                .hint("use the script that it was saved with; only comments and layout may change")
                .hint(AFRESH));
        }
        let mut state: State = postcard::from_bytes(state).map_err(|_| damaged())?;
        state.texts.reindex();
        state.instances.rows.rehouse();
        state.instances.reindex(&script.0.form, 0, ROOT);
        Ok(Self::with_state(script, options, state))
    }
}
