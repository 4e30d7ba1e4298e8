use simwatch_logs::Severity;
use simwatch_payloads::signals::SignalType;

use crate::support::*;

#[test]
fn nested_types_padding_text_and_instances() {
    let log = Ulog::new()
        .message(
            b'F',
            b"outer:uint64_t timestamp;inner[2] esc;char[4] name;bool on;uint8_t[3] _padding0;",
        )
        .message(b'F', b"inner:int16_t rpm;uint8_t[1] _padding0;")
        .subscribe(5, 1, "outer")
        .data(5, 2, b"\xfe\xff.\x07\x00.ab\0\0\x01");
    let names = ["outer[1].esc[0].rpm", "outer.1.esc.1.rpm", "outer[1].name", "outer[1].on"];
    let mut log = Files::new().open(log.0);
    log.read_as(names[1], SignalType::Float).unwrap();
    assert_eq!(clean(log, &names), "2:-2,7,ab,true");
}

#[test]
fn reading_goes_on_after_damage() {
    let mut log = Ulog::new().topic(0, "a").data(0, 1, &[1]);
    log.0.extend([0xff, 0xff, 0, b'D', 3, 0, b'D', 0, 0]);
    let (rows, notes) = read(Files::new().open(log.data(0, 2, &[2]).0), &["a.v"]);
    assert_eq!((&*rows, only(&notes, "damaged").severity), ("1:1 2:2", Severity::DataLoss));
}

#[test]
fn data_appended_in_the_middle_of_a_message_is_read() {
    let mut log = Ulog::new().topic(0, "a").data(0, 1, &[1]).data(0, 2, &[2]);
    log.0.truncate(log.0.len() - 4);
    let offset = (log.0.len() as u64).to_le_bytes();
    log.0[27] = 1;
    log.0[35..43].copy_from_slice(&offset);
    assert_eq!(clean(Files::new().open(log.data(0, 3, &[3]).0), &["a.v"]), "1:1 3:3");
}

#[test]
fn forged_formats_leave_out_only_their_topics() {
    let forgeries = [
        ("bad:uint64_t timestamp;bad again;", "nests more than 16 deep"),
        ("bad:uint64_t timestamp;wide[65535] x;", "larger than a message or a log can be"),
        ("bad:uint64_t timestamp;double[4294967295] x;", "bad length"),
    ];
    for (format, reason) in forgeries {
        let log = Ulog::new()
            .topic(0, "a")
            .message(b'F', b"empty:")
            .message(b'F', b"wide:empty[65535] y;");
        let log = log.message(b'F', format.as_bytes()).subscribe(1, 0, "bad").data(1, 1, &[]).data(
            0,
            1,
            &[1],
        );
        let (rows, notes) = read(Files::new().open(log.0), &["a.v"]);
        assert_eq!(rows, "1:1");
        only(&notes, reason);
    }
}
