//! Controllers in C, and FMUs.

mod c;
#[cfg(feature = "fmu")]
mod fmu;
#[cfg(feature = "fmu")]
mod fmu_errors;
#[cfg(feature = "fmu")]
mod units;

use std::ops::ControlFlow;

use simwatch::{Jobs, Render, Report};

/// Those of runs 1 to `count`, which must all pass.
fn fingerprints(count: u32, threads: usize, run: impl Fn(u32) -> Report + Sync) -> Vec<u64> {
    let (jobs, mut all) =
        (Jobs { threads: threads.try_into().ok(), ..Jobs::default() }, Vec::new());
    let take = |report: Report| {
        report.assert_satisfied();
        all.push(report.run.unwrap().fingerprint);
        ControlFlow::Continue(())
    };
    jobs.run(1..=count, |number, _| run(number), take);
    all
}

#[cfg(not(feature = "fmu"))]
#[test]
fn a_build_without_fmus_says_how_to_get_them() {
    let folder = crate::support::Folder::new().with("a.ron", r#"(model: "fmu", fmu: "a.fmu")"#);
    folder.simwatch(&["run", "a.ron"]).expect(2, &["a.ron:1", "libclang", "--features fmu"]);
}
