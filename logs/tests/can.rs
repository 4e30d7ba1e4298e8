use simwatch_logs::{Log, ReadOptions};

use crate::support::*;

const BYTE: &str = "BO_ 291 M: 2 X\n SG_ v : 8|8@1+ (0.1,0) [0|0] \"V\" X\n";
const ENGINE: &str = "BO_ 2364540158 EEC1: 2 X\n SG_ rpm : 0|16@1+ (0.125,0) [0|8031.875] \"\" X\n\
                      BO_ 2565537790 Request: 1 X\n SG_ v : 0|8@1+ (1,0) [0|255] \"\" X\n\
                      BA_ \"ProtocolType\" \"J1939\";\n";

#[test]
fn every_spelling_of_a_frame_gives_its_value() {
    let asc =
        |base: &str, lines: &str| format!("date Mon Oct 25 19:00:56 2021\nbase {base}\n{lines}");
    let logs = [
        "(1.5) can0 123#0003 R\n(1.6) can0 123#R\n(1.7) can0 20000004#0000000000000000\n"
            .to_owned(),
        "(1.5) can0 123##1000300000000000000000000\n".to_owned(),
        " (001.500000)  can0  123   [2]  00 03\n".to_owned(),
        "(1.5) can0 123#0003\n(1.6) can0 00000123#0009\n".to_owned(),
        asc(
            "hex timestamps absolute",
            "1.5 1 123 Rx d 2 00 03 Length = 0\n1.6 1 ErrorFrame\n1.7 1 123 Rx r\n",
        ),
        asc("dec timestamps relative", "1.0 1 Statistic: D 0 R 0\n0.5 1 291 Tx d 2 0 3\n"),
        asc("hex timestamps absolute", "1.5 CANFD 1 Rx 123 M 1 0 2 2 00 03 0 0\n"),
        asc("hex timestamps absolute", "1.5 1 Motor Rx d 2 00 03 BitCount = 9 ID = 291\n"),
    ];
    let files = Files::new();
    for log in logs {
        assert_eq!(clean(files.open_with(&log, files.dbc(BYTE)), &["M.v"]), "1.5:0.3", "{log}");
    }
}

#[test]
fn half_a_byte_is_not_a_value() {
    let files = Files::new();
    let (rows, notes) =
        read(files.open_with("(1) can0 123#0003\n(2) can0 123#001", files.dbc(BYTE)), &["M.v"]);
    assert_eq!(rows, "1:0.3");
    only(&notes, "line 2: the file is cut off");
}

#[test]
fn j1939_matches_by_parameter_group_and_knows_not_available() {
    let files = Files::new();
    let frames = "(0) can0 18F00400#0800\n(1) can0 0CF00400#FFFF\n(2) can0 0CF00401#1000\n(3) can0 18EA2100#FF\n";
    let (rows, notes) = read(files.open_with(frames, files.dbc(ENGINE)), &["EEC1.rpm"]);
    assert_eq!(rows, "0:1 1:? 2:2");
    only(&notes, "comes from addresses 0 and 1");
    let first = ReadOptions { source_address: Some(0), ..files.dbc(ENGINE) };
    assert_eq!(
        clean(files.open_with(frames, first), &["EEC1.rpm", "Request.v"]),
        "0:1,? 1:?,? 3:?,255"
    );
}

#[test]
fn one_id_on_two_channels_is_noticed() {
    let (files, frames) = (Files::new(), "(0) can0 123#000A\n(1) can1 123#0014\n");
    only(&read(files.open_with(frames, files.dbc(BYTE)), &["M.v"]).1, "channels can0 and can1");
    let on = |name: &str| ReadOptions { can_channel: Some(name.into()), ..files.dbc(BYTE) };
    assert_eq!(clean(files.open_with(frames, on("can1")), &["M.v"]), "1:2");
    assert_eq!(
        files.open_with(frames, on("can7")).survey().unwrap_err().message(),
        "there is no channel `can7`"
    );
}

#[test]
fn a_missing_or_bad_dbc_is_named() {
    let files = Files::new();
    let error = files.open("(0) can0 123#000A\n").signal("M.v").unwrap_err();
    assert!(error.to_string().contains("--dbc FILE"));
    let source =
        files.source("log", "(0) can0 123#000A\n").with(files.dbc(&BYTE.replace("8|8", "8 8")));
    assert_eq!(Log::from_sources([source]).err().unwrap().line(), Some(2));
}
