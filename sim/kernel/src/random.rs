use simwatch_payloads::stable_hash;

const GOLDEN_RATIO: u64 = 0x9E37_79B9_7F4A_7C15;

/// A named stream of random numbers (SplitMix64).
///
/// Each part and fault has its own, so that one more draw in one never moves another.
#[derive(Clone, Debug)]
pub struct Random(u64);

impl Random {
    /// The stream of that name in the run with that seed.
    pub fn new(seed: u64, name: &str) -> Self {
        Self(mix(mix(seed) ^ stable_hash(name)))
    }

    /// An independent stream, which depends on this one's position and on `index` alone.
    #[must_use]
    pub fn fork(&self, index: u64) -> Self {
        Self(mix(self.0 ^ mix(index)))
    }

    /// The next 64 bits.
    #[inline]
    pub fn bits(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(GOLDEN_RATIO);
        mix(self.0)
    }

    /// Uniform from 0 up to but not including 1.
    pub fn unit(&mut self) -> f64 {
        (self.bits() >> 11) as f64 / (1_u64 << 53) as f64
    }

    /// Uniform below `bound`.
    pub fn below(&mut self, bound: usize) -> usize {
        ((u128::from(self.bits()) * bound as u128) >> 64) as usize
    }
}

/// A bijection under which each input bit affects every output bit.
#[inline]
pub(crate) fn mix(bits: u64) -> u64 {
    let bits = (bits ^ (bits >> 30)).wrapping_mul(0xBF58_476D_1CE4_E5B9);
    let bits = (bits ^ (bits >> 27)).wrapping_mul(0x94D0_49BB_1331_11EB);
    bits ^ (bits >> 31)
}
