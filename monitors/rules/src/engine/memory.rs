//! Among a million objects, an event spends most of its time waiting for memory.

/// Starts to bring a word into the cache, if there is one.
#[inline]
pub(super) fn fetch(word: Option<&u64>) {
    if let Some(word) = word {
        #[cfg(target_arch = "x86_64")]
        safe_arch::prefetch_t0(word);
        #[cfg(not(target_arch = "x86_64"))]
        std::hint::black_box(*word);
    }
}

/// Makes room for `more` words, doubling as a vector does. A large one gets huge pages, since a
/// read would otherwise spend longer finding its page than its data.
pub(super) fn reserve(words: &mut Vec<u64>, more: usize) {
    if words.capacity() - words.len() < more {
        let mut larger = Vec::with_capacity((words.len() + more).max(2 * words.capacity()));
        #[cfg(target_os = "linux")]
        advise(&mut larger);
        larger.extend_from_slice(words);
        *words = larger;
    }
}

#[cfg(target_os = "linux")]
#[expect(unsafe_code, reason = "the system call has no safe wrapper")]
fn advise(words: &mut Vec<u64>) {
    const HUGE_PAGE: usize = 2 << 20;
    let (start, size) = (words.as_mut_ptr().cast::<u8>(), words.capacity() * size_of::<u64>());
    let skipped = start.addr().next_multiple_of(HUGE_PAGE) - start.addr();
    let length = size.saturating_sub(skipped) / HUGE_PAGE * HUGE_PAGE;
    if length > 0 {
        // SAFETY: the range lies within the vector, and this advice changes none of its bytes.
        unsafe { libc::madvise(start.wrapping_add(skipped).cast(), length, libc::MADV_HUGEPAGE) };
    }
}
