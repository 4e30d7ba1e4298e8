use std::io::{self, Write};

use proptest::prelude::*;
use simwatch_logs::{Log, LogSource, Place, ReadOptions, Severity};
use simwatch_payloads::{
    Time,
    signals::{SignalType, Value},
};

use crate::support::*;

const NAMES: [&str; 3] = ["speed", "gear", "braking"];
const CLEAN: &str =
    "time,speed,gear,braking\n0,1200.5,low,true\n0.1,-2.25,very high,false\n0.2,3,low,true\n";
const ROWS: &str = "0:1200.5,low,true 0.1:-2.25,very high,false 0.2:3,low,true";

#[test]
fn ordinary_variants_give_the_clean_result() {
    let semicolons = CLEAN.replace(',', ";");
    let utf16 = |text: &str| [0xfeff].into_iter().chain(text.encode_utf16()).collect::<Vec<u16>>();
    let quoted = CLEAN.lines().map(|line| format!("\"{}\"\n", line.replace(',', "\", \"")));
    let texts = [
        CLEAN.to_owned(),
        CLEAN.trim_end().to_owned(),
        CLEAN.replace('\n', "\r\n"),
        CLEAN.replace('\n', "\r"),
        CLEAN.replace('\n', "\n\n  \n,,,\n"),
        CLEAN.replace('\n', ",\n"),
        CLEAN.replacen('\n', ",\n", 1),
        CLEAN.replace("e\n", "e,\n"),
        CLEAN.replace(',', " , "),
        CLEAN.replace(',', "\t"),
        CLEAN.replace(',', "|"),
        CLEAN.replace("very high", "\"very high\"").replace(',', "  \t "),
        CLEAN.replace("true", "TRUE").replace("-2.25", "−2.25").replace("1200.5", "\"1,200.5\""),
        CLEAN.replace("1200.5", "1.2005E+03").replace("0.1", "1e-1"),
        CLEAN.replacen('\n', "\n,km/h,,\n", 1),
        CLEAN.replace("\n0.1", "\n# it's \"paused\n0.1"),
        semicolons.replace('.', ","),
        semicolons.replace('.', ",").replace("1200", "1.200"),
        CLEAN.replace(',', "\t").replace('.', ","),
        format!("sep=;\n{semicolons}"),
        quoted.collect(),
        format!("\u{feff}{CLEAN}"),
        format!("Test run 7, track A\n\n{CLEAN}"),
        format!("Logger,X100,,\nRate,10,,\nDate,2024-01-31,,\n,,,\n{CLEAN}"),
        format!("# made by a logger, v2\n# {CLEAN}"),
        format!(",car,car,car\n{CLEAN}"),
    ];
    let little = utf16(CLEAN).iter().flat_map(|unit| unit.to_le_bytes()).collect();
    let big = utf16(CLEAN).iter().flat_map(|unit| unit.to_be_bytes()).collect();
    let files = Files::new();
    for bytes in
        texts.map(String::into_bytes).into_iter().chain([little, big, gzip(CLEAN.as_bytes())])
    {
        println!("{}", String::from_utf8_lossy(&bytes));
        assert_eq!(clean(files.open(&bytes), &NAMES), ROWS);
        let piped = LogSource::pipe("pipe", io::Cursor::new(bytes));
        assert_eq!(clean(Log::from_sources([piped]).unwrap(), &NAMES), ROWS);
    }
}

#[test]
fn dates_have_many_spellings() {
    let spellings = [
        "2024-01-31T14:00:05.5Z",
        "2024-01-31 15:00:05.500+01:00",
        "2024-01-31 09:00:05.5 -0500",
        "\"2024-01-31 14:00:05,5\"",
        "2024/01/31 14:00:05.5",
        "31.01.2024 14:00:05.5",
        "31/01/2024 14:00:05.5",
        "1/31/2024 2:00:05.5 PM",
        "31 Jan 2024 14:00:05.5",
        "\"January 31, 2024 14:00:05.5\"",
    ];
    for spelling in spellings {
        let log = Files::new().open(format!("v,recorded\n7,{spelling}\n"));
        assert_eq!(clean(log, &["v", "recorded"]), "1706709605.5:7,1706709605.5", "{spelling}");
    }
    let apart = "Date,Time,v\n31.01.2024,23:59:59,1\n01.02.2024,00:00:00,2\n";
    assert_eq!(clean(Files::new().open(apart), &["v"]), "1706745599:1 1706745600:2");
}

#[test]
fn an_ambiguity_is_named_and_can_be_settled() {
    let files = Files::new();
    let dates = "time,v\n01/02/2024 00:00:00,1\n";
    assert!(files.error(dates).to_string().contains("--date-format %d/%m/%Y"));
    for pattern in ["%d/%m/%Y", "%d/%m/%Y %H:%M:%S"] {
        let day_first = ReadOptions { date_format: Some(pattern.into()), ..ReadOptions::default() };
        assert_eq!(clean(files.open_with(dates, day_first), &["v"]), "1706745600:1");
    }
    let numbers = "t\tv\n0\t7\n1\t1,234\n";
    let error = files.error(numbers);
    assert_eq!(
        (error.message(), error.line()),
        ("the comma in `1,234` may mark a fraction or thousands", Some(3))
    );
    let comma = ReadOptions { decimal_comma: Some(true), ..ReadOptions::default() };
    assert_eq!(clean(files.open_with(numbers, comma), &["v"]), "0:7 1:1.234");
}

#[test]
fn bad_tables_are_refused_by_line() {
    let cases = [
        ("t,v,v\n0,1,2\n", "two columns are named `v`", Some(1)),
        ("t,v\n0,1,5\n1,2,5\n", "this row has 3 cells, but the header has 2", Some(2)),
        ("t,v\n0,1\n1,\"a\n2,b\n", "a quote opens in this row and is never closed", Some(3)),
        ("time,v\nnoon,1\n", "`noon` in the time column `time` is not a time", None),
        ("  can0  123   [1]  00\n", "this CAN log has no times", None),
        ("\n \n", "the log is empty", None),
        ("[{\"t\":0}]", "this is one JSON array, not JSON Lines", None),
        ("t\0,\0v\0\n\0", "this is not a log in any known format", None),
    ];
    for (table, message, line) in cases {
        let error = Files::new().error(table);
        assert_eq!((error.message(), error.line()), (message, line));
        assert!(error.file().is_some() && !error.hints().is_empty());
    }
}

#[test]
fn damaged_rows_are_never_lost_in_silence() {
    let cases = [
        ("1,#DIV/0!", "0:1 1:? 2:3", "`#DIV/0!` in `v` is not a number"),
        ("Total,4", "0:1 2:3", "`Total` is not a time"),
        (",4", "0:1 2:3", "there is no time"),
        ("1", "0:1 2:3", "too few cells"),
        ("1,2,3", "0:1 2:3", "too many cells"),
    ];
    for (line, expected, words) in cases {
        let (rows, notes) = read(Files::new().open(format!("t,v\n0,1\n{line}\n2,3\n")), &["v"]);
        let note = only(&notes, words);
        assert_eq!(
            (&*rows, note.severity, &note.places[..]),
            (expected, Severity::DataLoss, &[Place::Line(3)][..])
        );
    }
}

#[test]
fn the_time_column_and_its_unit_are_named() {
    let cases = [
        ("v,Time [ms]", "the time is column `Time [ms]`, in milliseconds", "1:5 2:5"),
        ("v,timestamp_us", "the time is column `timestamp_us`, in microseconds", "0.001:5 0.002:5"),
        ("v,cycSecs", "the time is column `cycSecs`, in seconds", "1000:5 2000:5"),
        ("v,t", "the time is column `t`, whose unit is not known", "1000:5 2000:5"),
        ("v,speed_ms", "the time is the row number", "0:5 1:5"),
    ];
    for (header, said, rows) in cases {
        let log = Files::new().open(format!("{header}\n5,1000\n5,2000\n"));
        assert_eq!(log.notes()[0].message, said);
        assert_eq!(clean(log, &["v"]), rows);
    }
    let (time, time_unit) = (Some("row".to_owned()), Some(Time::millis(10)));
    let by_row =
        Files::new().open_with("t\n9\n7\n", ReadOptions { time, time_unit, ..Default::default() });
    assert_eq!(clean(by_row, &["t"]), "0:9 0.01:7");
}

#[test]
fn epoch_times_keep_even_steps_and_real_nanoseconds() {
    let steps = |times: Vec<String>| {
        let log = Files::new().open(format!("time_s\n{}\n", times.join("\n")));
        let trace = log.select([""; 0]).unwrap().read_trace().unwrap();
        trace.times().windows(2).map(|pair| pair[1] - pair[0]).collect::<Vec<_>>()
    };
    let floats = || (0..50).map(|row| 1.7e9 + 0.1 + f64::from(row) * 0.1);
    assert_eq!(steps(floats().map(|t| format!("{t}")).collect()), [100_000_000; 49]);
    assert_eq!(steps(floats().map(|t| format!("{t:.9}")).collect()), [100_000_000; 49]);
    assert_eq!(steps(floats().map(|t| format!("{t:.18e}")).collect()), [100_000_000; 49]);
    assert_eq!(steps((0..50).map(|ns| format!("1700000000.{ns:09}")).collect()), [1; 49]);
}

#[test]
fn a_hash_or_an_empty_cell_is_no_sample() {
    let log = Files::new().open("a,b,time\n#,#,0\n3,#,1\n#,,2\n,4,2\n");
    assert_eq!(clean(log, &["a", "b"]), "0:?,? 1:3,? 2:(3),? 2:(3),4");
}

#[test]
fn a_column_can_be_read_as_another_type() {
    let mut log = Files::new().open("t,id,on,gear\n0,1,0,1\n1,9007199254740993,1,N\n2,2.5,1,02\n");
    for (name, wanted) in
        [("id", SignalType::Int), ("on", SignalType::Bool), ("gear", SignalType::Text)]
    {
        log.read_as(name, wanted).unwrap();
    }
    let (rows, notes) = read(log, &["id", "on", "gear"]);
    assert_eq!(rows, "0:1,false,1 1:9007199254740993,true,N 2:?,true,02");
    only(&notes, "`2.5` in `id` is not a whole number");
}

#[test]
fn a_temperature_or_a_constant_date_is_not_the_time() {
    let chosen = |table: &str| Files::new().open(table).notes()[0].message.clone();
    assert!(
        chosen("T,logged\n21,2024-01-31 10:00:00\n20,2024-01-31 10:00:01\n").contains("`logged`")
    );
    assert!(chosen("day,sim_time\n2024-01-31,0\n2024-01-31,1\n").contains("`sim_time`"));
    assert!(chosen("response_time\n5\n2\n7\n").contains("row number"));
}

#[test]
fn totals_do_not_count_as_values() {
    let survey = Files::new().open("t,v\n0,1\n1,2\nTotal,3\n").survey().unwrap();
    assert_eq!(signal(&survey, "v").range, Some((1.0, 2.0)));
}

#[test]
fn one_state_in_two_spellings_is_noticed() {
    let (rows, notes) =
        read(Files::new().open("t,mode\n0,arre\u{302}t\n1,arrêt\n2,Arrêt\n"), &["mode"]);
    assert_eq!(rows, "0:arrêt 1:arrêt 2:Arrêt");
    only(&notes, "has both `arrêt` and `Arrêt`");
}

#[test]
fn an_unknown_name_suggests_the_nearest() {
    let error = Files::new().open(CLEAN).select(["sped"]).err().unwrap();
    assert_eq!(error.hints(), ["did you mean `speed`?"]);
}

#[test]
fn a_table_with_no_header_has_numbered_columns() {
    assert_eq!(
        clean(Files::new().open(" 0.5  1\n 1.5  2\n"), &["column1", "column2"]),
        "0:0.5,1 1:1.5,2"
    );
}

#[test]
fn json_lines_have_nested_and_late_fields() {
    let mut text = "{\"t\":0,\"pose\":{\"q\":[1,NaN]},\"mode\":\"NaN mode\"}\n".to_owned();
    text += &"{\"t\":1,\"mode\":null}\n".repeat(20_000);
    text += "{\"t\":2,\"fault\":true}\n{\"t\":3,\"fau";
    let (rows, notes) = read(Files::new().open(&text), &["pose.q[1]", "mode", "fault"]);
    assert!(rows.starts_with("0:NaN,NaN mode,? 1:(NaN),(NaN mode),?"));
    assert!(rows.ends_with(" 2:(NaN),(NaN mode),true"));
    assert_eq!(only(&notes, "cut off").places, [Place::Line(20_003)]);
    let piped = Log::from_sources([LogSource::pipe("pipe", io::Cursor::new(text))]).unwrap();
    assert_eq!(signal(&piped.survey().unwrap(), "fault").samples, 1);
}

#[test]
fn a_cut_off_gzip_gives_only_whole_rows() {
    let table: String = (0..5000).map(|row| format!("{row},{}\n", 100_000 + row)).collect();
    let packed = gzip(format!("t,v\n{table}").as_bytes());
    let survey = Files::new().open(&packed[..packed.len() / 2]).survey().unwrap();
    let v = signal(&survey, "v");
    assert!(v.samples > 1000);
    assert_eq!(v.range, Some((100_000.0, 99_999.0 + v.samples as f64)));
    only(&warnings(survey.notes), "cut off");
}

/// Each row is written only after the one before it has been handed over, so a wait is a deadlock.
#[test]
fn a_live_pipe_hands_over_each_row_as_it_arrives() {
    let feeds = [
        ("v", ["t,v\n0,1\n", "1,2\r\n", "2,3\n"]),
        ("v", ["{\"t\":0,\"v\":1}\n", "{\"t\":1,\"v\":2}\n", "{\"t\":2,\"v\":3}\n"]),
        ("can_frame.id", ["(0) can0 001#\n", "(1) can0 002#\n", "(2) can0 003#\n"]),
    ];
    for (name, rows) in feeds {
        let (reader, mut writer) = io::pipe().unwrap();
        writer.write_all(rows[0].as_bytes()).unwrap();
        let log = Log::from_sources([LogSource::pipe("pipe", reader)]).unwrap();
        let mut batches = log.select([name]).unwrap();
        for (row, next) in rows[1..].iter().chain(&[""]).enumerate() {
            let batch = batches.next().unwrap().unwrap();
            assert_eq!(batch.columns()[0].get(0).and_then(Value::as_f64), Some(row as f64 + 1.0));
            writer.write_all(next.as_bytes()).unwrap();
        }
        drop(writer);
        assert!(batches.next().is_none());
    }
}

proptest! {
    #![proptest_config(seeded(48))]

    #[test]
    fn numbers_are_those_that_rust_parses(
        numbers in prop::collection::vec("-?[0-9]{1,9}(\\.[0-9]{0,10})?([eE]-?[0-9]{1,2})?", 200),
    ) {
        let rows: String = numbers.iter().map(|number| format!("0,{number}\n")).collect();
        let mut batches = Files::new().open(format!("t,v\n{rows}")).select(["v"]).unwrap();
        let trace = batches.read_trace().unwrap();
        let ours: Vec<_> = trace.signal("v").unwrap().floats().unwrap().iter().map(|v| v.to_bits()).collect();
        let theirs: Vec<_> = numbers.iter().map(|text| text.parse::<f64>().unwrap().to_bits()).collect();
        prop_assert_eq!(ours, theirs);
    }

    /// Repeating the rows takes records, quotes and line breaks across the ends of blocks.
    #[test]
    fn what_the_csv_crate_writes_is_read_back(
        rows in prop::collection::vec((any::<f64>(), "[b-dé][a-c,;\" \t\r\n]{0,9}[x\"]"), 1..20),
        delimiter in prop::sample::select(&b",;\t|"[..]),
        repeats in prop::sample::select(&[1, 1, 2000][..]),
    ) {
        let mut writer = csv::WriterBuilder::new().delimiter(delimiter).from_writer(Vec::new());
        writer.write_record(["time", "number", "text"]).unwrap();
        let all = || rows.iter().cycle().take(rows.len() * repeats).enumerate();
        for (time, (number, text)) in all() {
            writer.write_record([&time.to_string(), &format!("{number:?}"), text]).unwrap();
        }
        let log = Files::new().open(writer.into_inner().unwrap());
        let trace = log.select(["number", "text"]).unwrap().read_trace().unwrap();
        prop_assert_eq!(trace.len(), all().count());
        for (row, (number, text)) in all() {
            let ours: Vec<_> = trace.batch().columns().iter().map(|c| c.sample(row)).collect();
            prop_assert_eq!(ours, [Some(Value::Float(*number)), Some(Value::Text(text))]);
        }
    }
}
