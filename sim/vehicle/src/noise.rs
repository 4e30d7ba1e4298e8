use simwatch_kernel::Random;

/// Bell-shaped noise of mean 0 and deviation 1, as the sum of four uniform numbers. Like a real
/// sensor's it is bounded, by 3.5, and it costs one draw.
#[inline]
pub(crate) fn noise(random: &mut Random) -> f64 {
    const DEVIATION_OF_SUM: f64 = 65_536.0 / 1.732_050_807_568_877_2;
    let bits = random.bits();
    let sum: u32 = [0, 16, 32, 48].iter().map(|shift| u32::from((bits >> shift) as u16)).sum();
    (f64::from(sum) - 2.0 * 65_535.0) * (1.0 / DEVIATION_OF_SUM)
}
