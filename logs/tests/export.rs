use std::{fs, path::Path};

use simwatch_logs::{Export, Log};

use crate::support::*;

const NAMES: [&str; 4] = ["speed", "count", "on", "=note"];
const TABLE: &str = "time_ns,speed,count,on,=note\n\
                     1700000000000000001,-1.5,9007199254740993,true,=1+1\n\
                     1700000001000000000,,2,false,\"a, b\"\n\
                     1700000002000000000,NaN,3,,'quoted'\n";

fn start(files: &Files, path: &Path) -> Export {
    let batches = files.open(TABLE).select(NAMES).unwrap();
    let mut export = Export::create(path, batches.signals(), batches.time_base()).unwrap();
    batches.for_each(|batch| export.write(&batch.unwrap()).unwrap());
    export
}

#[test]
fn an_export_reads_back_as_the_same_samples() {
    let files = Files::new();
    for path in ["out.csv", "out.parquet"].map(|name| files.path(name)) {
        start(&files, &path).finish().unwrap();
        assert_eq!(clean(Log::open(&path).unwrap(), &NAMES), clean(files.open(TABLE), &NAMES));
        let trace = Log::open(&path).unwrap().select(["on"]).unwrap().read_trace().unwrap();
        assert_eq!(trace.times()[0], 1_700_000_000_000_000_001);
    }
    let text = fs::read_to_string(files.path("out.csv")).unwrap();
    assert!(text.starts_with(
        "time_s,speed,count,on,'=note\n1700000000.000000001,-1.5,9007199254740993,true,'=1+1\n"
    ));
}

#[test]
fn an_unfinished_export_leaves_the_old_file_and_nothing_else() {
    let files = Files::new();
    let path = files.write("out.csv", "old");
    drop(start(&files, &path));
    assert_eq!(fs::read_to_string(&path).unwrap(), "old");
    assert_eq!(fs::read_dir(files.path("")).unwrap().count(), 2);
}

#[test]
fn pyarrow_reads_a_parquet_export() {
    let files = Files::new();
    start(&files, &files.path("out.parquet")).finish().unwrap();
    let Some(printed) = python("print-parquet", &[&files.path("out.parquet")]) else { return };
    let expected = "[1700000000000000001, 1700000001000000000, 1700000002000000000]\n\
                    [-1.5, None, nan]\n[9007199254740993, 2, 3]\n[True, False, None]\n\
                    ['=1+1', 'a, b', \"'quoted'\"]\n";
    assert_eq!(printed, expected);
}

#[test]
fn a_cut_off_parquet_file_says_why_it_is_unreadable() {
    let files = Files::new();
    start(&files, &files.path("out.parquet")).finish().unwrap();
    let bytes = fs::read(files.path("out.parquet")).unwrap();
    assert!(files.error(&bytes[..bytes.len() - 20]).to_string().contains("has no index"));
}
