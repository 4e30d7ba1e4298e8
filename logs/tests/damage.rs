//! No input makes a reader panic, hang or allocate on the word of a length field.

use std::{
    collections::BTreeMap,
    io::{self, Cursor, Read},
};

use proptest::prelude::*;
use simwatch_logs::{Log, LogSource, ReadOptions};

use crate::support::*;

const DBC: &str = "BO_ 291 M: 8 X\n SG_ s M : 0|2@1+ (1,0) [0|0] \"\" X\n SG_ v m1 : 15|12@0- (0.5,-3) [0|9] \"\" X\n \
                   SG_ f : 32|32@1- (1,0) [0|0] \"\" X\nVAL_ 291 s 1 \"on\" ;\nSIG_VALTYPE_ 291 f : 1;\n";
const CANDUMP: &str =
    "(1.5) can0 123#0102030405060708\n(2.5) can0 123##101FF\n(3) can1 123 [2] 01 02\n";

fn mcap_file(definition: &str, message: &[u8]) -> Vec<u8> {
    let options = mcap::WriteOptions::new().use_chunks(false).emit_summary_records(false);
    let mut writer = options.create(Cursor::new(Vec::new())).unwrap();
    let schema = writer.add_schema("p/msg/T", "ros2msg", definition.as_bytes()).unwrap();
    for (topic, schema, encoding, data) in
        [("/r", schema, "cdr", message), ("/j", 0, "json", br#"{"a":[1,{"b":2}]}"#)]
    {
        let channel_id = writer.add_channel(schema, topic, encoding, &BTreeMap::new()).unwrap();
        let header =
            mcap::records::MessageHeader { channel_id, sequence: 0, log_time: 5, publish_time: 5 };
        writer.write_to_known_channel(&header, data).unwrap();
    }
    writer.finish().unwrap();
    writer.into_inner().into_inner()
}

fn sound_logs() -> Vec<Vec<u8>> {
    let texts = [
        "Title\ntime_ms,v,\"a, b\",on\nms,m,,\n1700000000000.5,1e3,\"x\"\"\ny\",true\n1700000000001,,z,false\n",
        "Date;Time;v\n31.01.2024;23:59:59,5;1.200,5\n01.02.2024;00:00:00;-2\n",
        "# t v\n0.000000001 9007199254740993\n2 0x1F\n",
        "{\"t\":0.5,\"a\":{\"b\":[1,NaN,\"x\\\"\"]}}\n{\"t\":1,\"c\":true}\n",
        CANDUMP,
        "base hex timestamps relative\n1.5 1 123 Rx d 2 01 03\n0.5 CANFD 1 Rx 123x M 1 0 2 2 01 03\n",
    ];
    let ulog = Ulog::new()
        .topic(0, "a")
        .message(b'F', b"b:uint64_t timestamp;a[2] x;char[2] s;")
        .subscribe(1, 0, "b");
    let ulog = ulog.data(0, 1, &[1]).data(1, 2, &[7; 20]).data(0, 3, &[2]);
    let mcap = mcap_file(
        "U[] u\nstring s\nMSG: p/U\nint16[2] x",
        b"\0\x01\0\0\x01\0\0\0\x01\0\x02\0\x02\0\0\0a\0",
    );
    texts.map(Vec::from).into_iter().chain([ulog.0, mcap]).collect()
}

/// Reads everything in every way. Returns how many rows came.
fn exercise(files: &Files, bytes: &[u8], options: &ReadOptions) -> Option<usize> {
    let open = || Log::from_sources([files.source("log", bytes).with(options.clone())]).ok();
    open()?.survey().ok()?.notes.iter().for_each(|note| assert!(!note.to_string().is_empty()));
    let mut log = open()?;
    let names = log.signals().ok()?.into_iter().map(|signal| signal.name);
    let batches: Vec<_> = log.select(names).ok()?.collect::<Result<_, _>>().ok()?;
    let times: Vec<_> = batches.iter().flat_map(|batch| batch.times()).collect();
    assert!(times.is_sorted());
    Some(times.len())
}

fn edits() -> impl Strategy<Value = Vec<(prop::sample::Index, usize, Vec<u8>)>> {
    let telling = prop::sample::select(&b"\0\xff\"\n\r ,;.:#-e[]{}09999"[..]);
    let bytes = prop_oneof![
        prop::collection::vec(prop_oneof![telling, any::<u8>()], 0..4),
        Just(b"99999999999999999999".to_vec()),
        Just(vec![0xff; 8]),
    ];
    prop::collection::vec((any::<prop::sample::Index>(), 0..3_usize, bytes), 1..5)
}

fn edited(sound: &[u8], edits: &[(prop::sample::Index, usize, Vec<u8>)]) -> Vec<u8> {
    let mut bytes = sound.to_vec();
    for (at, manner, new) in edits {
        let at = at.index(bytes.len() + 1);
        let removed = [0, 1, new.len()][*manner];
        bytes.splice(at..bytes.len().min(at + removed), new.iter().copied());
    }
    bytes
}

proptest! {
    #![proptest_config(seeded(400))]

    #[test]
    fn edited_logs_never_panic(edits in edits()) {
        let files = Files::new();
        let options = files.dbc(DBC);
        for sound in sound_logs() {
            exercise(&files, &edited(&sound, &edits), &options);
        }
        files.write("bus.dbc", edited(DBC.as_bytes(), &edits));
        exercise(&files, CANDUMP.as_bytes(), &options);
    }
}

#[test]
fn a_log_cut_anywhere_gives_no_more_than_the_whole() {
    let files = Files::new();
    let options = files.dbc(DBC);
    for sound in sound_logs() {
        let whole = exercise(&files, &sound, &options).unwrap();
        assert!(whole > 0);
        for length in 0..sound.len() {
            // Until its rows show, a table's units can pass for one.
            assert!(exercise(&files, &sound[..length], &options).unwrap_or(0) <= whole + 1);
        }
    }
}

#[test]
fn forged_mcap_lengths_are_refused() {
    let files = Files::new();
    let mut huge_record = mcap_file("bool b", b"\0\x01\0\0\x01");
    huge_record[9..17].copy_from_slice(&(1_u64 << 60).to_le_bytes());
    assert!(files.error(huge_record).message().contains("cannot be read"));
    let forgeries = [
        ("E[] e\nMSG: p/E\n", &b"\0\x01\0\0\xff\xff\xff\xff\0\0"[..]),
        ("string s", b"\0\x01\0\0\xff\xff\xff\xff"),
        ("E[99999999999] e\nMSG: p/E\nbool[0] none", b"\0\x01\0\0\0"),
        ("T again", b"\0\x01\0\0\0"),
    ];
    for (definition, message) in forgeries {
        let (_, notes) = read(files.open(mcap_file(definition, message)), &[]);
        only(&notes, "does not fit its definition");
    }
}

#[test]
fn endless_lines_and_deep_nesting_are_refused() {
    let endless = Cursor::new("t,v\n0,1\n1,\"").chain(io::repeat(b'a'));
    let error =
        Log::from_sources([LogSource::pipe("pipe", endless)]).unwrap().survey().unwrap_err();
    assert_eq!((error.message(), error.line()), ("no complete row was found in 16 MiB", Some(3)));
    assert!(Files::new().error("{\"a\":".repeat(100_000)).message().contains("recursion limit"));
}
