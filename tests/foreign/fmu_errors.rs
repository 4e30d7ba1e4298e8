use std::fs;

use proptest::prelude::*;
use simwatch::{Render, Scenario};

use super::units::Unit;
use crate::support::*;

/// Runs `a.ron`, and sees that nothing is left in the temporary folder or beside it.
#[track_caller]
fn run(folder: &Folder, status: i32, texts: &[&str]) {
    let line = "mkdir -p 'own/t m%p'; TMPDIR=\"$PWD/own/t m%p\" simwatch run a.ron";
    folder.shell(line).expect(status, texts);
    assert_eq!(folder.shell("find own").stdout, "own\nown/t m%p\n");
}

#[test]
fn a_unit_that_fails_is_quoted_with_the_time() {
    for (name, function) in [("tank2", "fmi2DoStep"), ("tank3", "fmi3DoStep")] {
        let with = |trouble| {
            Unit::new(name)
                .scenario(&format!(r#"parameters: {{"fail_at": 1.5, "trouble": {trouble}}}"#))
        };
        for (trouble, status) in [(1, "Error"), (2, "Fatal"), (6, "Discard")] {
            let told = format!(
                "at 1.500s: tank failed ({function} returned {status}): the pipe burst at step 15"
            );
            run(&with(trouble), 1, &[&told]);
        }
        if cfg!(all(target_os = "linux", target_env = "gnu")) {
            let (_, report) = with(7).json(&["run", "a.ron"]);
            let told = format!("tank failed ({function} returned Error): printed at step 15");
            assert_eq!(report["failures"][0]["message"], told);
        }
        run(&with(3), 0, &["tank ended the run, in the step to 1.6s"]);
        run(&with(5), 0, &["tank warned at 1.5s: the pipe creaks at step 16"]);
        let flat = Unit::new(name).scenario(r#"parameters: {"area": 0}"#);
        run(&flat, 1, &["tank failed to initialize", "the area cannot be 0"]);
        let bare = Unit::new(name).renamed(|file| file.replace("drain", "other")).scenario("");
        run(&bare, 1, &["tank could not be instantiated: drain.txt is missing"]);
    }
}

#[test]
fn a_bad_archive_is_refused() {
    let (tank, whole) = (|| Unit::new("tank2"), Unit::new("tank2").packed());
    let mut damaged = whole.clone();
    damaged[whole.len() / 2] ^= 0xFF;
    let mut links = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
    links.add_symlink("resources", "..", zip::write::SimpleFileOptions::default()).unwrap();
    let mut hollow = tank();
    hollow.0[1].1 = b"no code".into();
    let elsewhere = |file: &str| match file.starts_with("binaries") {
        true => "binaries/win32/tank.dll".to_owned(),
        false => file.to_owned(),
    };
    for (bytes, expected) in [
        (Vec::new(), "not a sound ZIP archive"),
        (whole[..whole.len() / 2].to_vec(), "not a sound ZIP archive"),
        (damaged, "cannot be unpacked"),
        (tank().with("../escaped", b"!").packed(), "\"../escaped\" leads out of the archive"),
        (tank().with("resources\\..\\..\\escaped", b"!").packed(), "leads out of the archive"),
        (tank().with("/escaped", b"!").packed(), "leads out of the archive"),
        (tank().with("C:/escaped", b"!").packed(), "leads out of the archive"),
        (links.finish().unwrap().into_inner(), "is a link"),
        (tank().renamed(|file| format!("tank/{file}")).packed(), "no modelDescription.xml"),
        (tank().renamed(elsewhere).with("binaries/sparc/a", b"").packed(), "for sparc, win32"),
        (tank().renamed(|file| file.replace("binaries", "sources")).packed(), "only source code"),
        (tank().described("Identifier=\"", "Identifier=\"../").packed(), "it lacks `binaries/"),
        (hollow.packed(), "its binary does not load"),
    ] {
        run(&tank().scenario("").with("a.fmu", bytes), 2, &["a.ron:1", "`a.fmu`", expected]);
    }
    let folder = tank().scenario("");
    fs::remove_file(folder.path("a.fmu")).unwrap();
    run(&folder, 2, &["cannot read `a.fmu`"]);
}

#[test]
fn an_archive_may_not_swell_whether_or_not_it_admits_to_it() {
    let packed = Unit::new("tank2").with("resources/zeros", &[0; 1 << 20]).packed();
    let stating = |size: u32| {
        // The last entry of the central directory has its size 24 bytes in.
        let (mut bytes, at) =
            (packed.clone(), packed.windows(4).rposition(|it| it == b"PK\x01\x02"));
        bytes[at.unwrap() + 24..][..4].copy_from_slice(&size.to_le_bytes());
        Unit::new("tank2").scenario("").with("a.fmu", bytes)
    };
    run(&stating(1 << 20), 0, &[]);
    run(&stating(3 << 30), 2, &["it would unpack to 3072 MiB"]);
    run(&stating(10), 2, &["resources/zeros"]);
}

#[test]
fn a_bad_description_or_scenario_is_refused_at_its_line() {
    for (name, from, to, expected) in [
        ("tank2", "<CoSimulation", "<ModelExchange", ["xml:2", "for model exchange only"]),
        ("tank2", "fmiVersion=\"2.0", "fmiVersion=\"1.0", ["xml:2", "FMI 2 or 3"]),
        ("tank2", "</ModelVariables>", "", ["modelDescription.xml:", "not sound XML"]),
        ("tank2", "start=\"2\"", "start=\"two\"", ["xml:16", "`start` does not fit"]),
        ("tank2", "\"fail_at\"", "\"area\"", ["xml:17", "two variables are named `area`"]),
        ("tank3", "<Boolean", "<Clock", ["xml:21", "has a clock"]),
        ("echo3", "start=\"3\"/>", "start=\"9999999999\"/>", ["xml:", "over 1000000 variables"]),
        ("tank2", "stopTime=\"10\"", "", ["a.ron:1", "how long to run"]),
    ] {
        run(&Unit::new(name).described(from, to).scenario(""), 2, &expected);
    }
    for (fields, expected) in [
        (r#"parameters: {"aera": 1}"#, "did you mean `area`?"),
        (r#"inputs: {"inflow": 6}"#, "from -5 to 5"),
        (r#"vary: {"fail_at": ()}"#, "give `from` and `to`"),
        (r#"period: "0s""#, "from 1 ns"),
        ("faults: [DropFrames(percent: 1)]", "takes no faults"),
    ] {
        run(&Unit::new("tank2").scenario(fields), 2, &["a.ron:1", expected]);
    }
}

#[test]
fn an_archive_as_other_exporters_write_it_runs_the_same() {
    let fingerprint = |unit: Unit| {
        let report = Scenario::load(unit.scenario("").path("a.ron")).unwrap().run().unwrap();
        report.assert_satisfied();
        report.run.unwrap().fingerprint
    };
    let tank = || Unit::new("tank2");
    for unit in [
        tank().renamed(|file| file.replace('/', "\\")),
        tank().renamed(|file| format!("./{file}")),
        tank().described("<?xml", "\u{feff}<?xml").described("\n", "\r\n"),
        tank().described("<Boolean/>", "<Boolean/><Annotations><Tool name=\"a\"/></Annotations>"),
        tank().described("Time=\"0\" stopTime=\"10\"", "Time=\"-4\" stopTime=\"6\""),
    ] {
        assert_eq!(fingerprint(unit), fingerprint(tank()));
    }
}

#[test]
fn scenarios_that_name_one_unit_share_one_unpacking() {
    let folder = Unit::new("tank2").with("resources/only-here", b"").scenario("");
    let folder = folder.with("below/b.ron", r#"(model: "fmu", fmu: "../a.fmu")"#);
    let unpackings = || {
        let all = fs::read_dir(std::env::temp_dir()).unwrap().flatten();
        all.filter(|entry| entry.path().join("resources/only-here").exists()).count()
    };
    let before = unpackings();
    let scenarios = ["a.ron", "below/b.ron"].map(|name| Scenario::load(folder.path(name)).unwrap());
    scenarios.iter().for_each(|scenario| scenario.run().unwrap().assert_satisfied());
    assert_eq!(unpackings(), before + 1);
    drop(scenarios);
    assert_eq!(unpackings(), before);
}

proptest! {
    #![proptest_config(cases(150))]

    #[test]
    fn no_damage_makes_loading_panic(at: prop::sample::Index, byte in 32_u8..127, in_archive: bool) {
        let mut unit = Unit::new("echo3");
        let mut bytes = if in_archive { unit.packed() } else { unit.0[0].1.clone() };
        *at.get_mut(&mut bytes) = byte;
        if !in_archive {
            unit.0[0].1 = bytes;
            bytes = unit.packed();
        }
        let folder = unit.scenario("").with("a.fmu", bytes);
        if let Err(error) = Scenario::load(folder.path("a.ron")) {
            prop_assert!(error.line().is_some(), "{error}");
        }
    }
}
