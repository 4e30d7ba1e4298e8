//! `serve`, spoken to as docs/protocol.md describes. clients/tests has the tests of the clients.

use std::{
    fs,
    io::{BufRead, BufReader, Read, Write},
    net::{Shutdown, TcpStream},
    process::{Child, Command, Stdio},
    sync::{Barrier, mpsc},
    thread,
    time::{Duration, UNIX_EPOCH},
};

use serde_json::{Value, json};

use crate::{
    rules::{BankEvent, bank_log, bank_warnings, findings},
    support::*,
};

/// Only a test that fails waits this long.
const PATIENCE: Duration = Duration::from_secs(60);
const DOORS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/clients/tests/doors.rules");
const BANK: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/scenarios/rules/bank.rules");

struct Server {
    process: Child,
    address: String,
    told: mpsc::Receiver<String>,
}

impl Server {
    fn start(folder: &Folder, arguments: &[&str]) -> Self {
        let listen = if arguments.contains(&"--listen") { &[][..] } else { &["--listen", "0"] };
        let mut process = Command::new(COMMAND)
            .args([&["serve", "--format", "json", "--all-findings"], listen, arguments].concat())
            .current_dir(folder.path(""))
            .env_remove("SIMWATCH_TOKEN")
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        let (sender, told) = mpsc::channel();
        let lines = BufReader::new(process.stderr.take().unwrap()).lines();
        thread::spawn(move || lines.map_while(Result::ok).try_for_each(|line| sender.send(line)));
        let first = told.recv_timeout(PATIENCE).unwrap();
        let address = first.strip_prefix("listening on ").expect(&first).to_owned();
        Self { process, address, told }
    }

    fn connect(&self) -> Link {
        let stream = TcpStream::connect(&self.address).unwrap();
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        stream.set_nodelay(true).unwrap();
        Link(BufReader::new(stream))
    }

    /// Also gives the position from which the client is to go on.
    fn greet(&self, id: &str, position: usize) -> (Link, usize) {
        let mut link = self.connect();
        link.say(json!(["hello", 1, "", id, position, ""]));
        let welcome = link.next("welcome");
        (link, welcome[2].as_u64().unwrap() as usize)
    }

    /// Sends it on a plain connection, and waits until the server has closed that.
    fn pour(&self, text: impl AsRef<[u8]>) -> String {
        let mut link = self.connect();
        link.write(text);
        link.finish()
    }

    #[track_caller]
    fn await_line(&self, text: &str) -> String {
        let mut lines = std::iter::from_fn(|| self.told.recv_timeout(PATIENCE).ok());
        lines.find(|line| line.contains(text)).expect(text)
    }

    fn signal(&self, name: &str) {
        let line = format!("kill -{name} {}", self.process.id());
        assert!(Command::new("sh").args(["-c", &line]).status().unwrap().success());
    }

    fn stop(mut self) -> (i32, Value) {
        self.signal("TERM");
        let report = serde_json::from_reader(BufReader::new(self.process.stdout.take().unwrap()));
        (self.process.wait().unwrap().code().unwrap(), report.unwrap())
    }
}

/// As by `kill -9`.
impl Drop for Server {
    fn drop(&mut self) {
        _ = self.process.kill();
        _ = self.process.wait();
    }
}

struct Link(BufReader<TcpStream>);

impl Link {
    fn write(&mut self, text: impl AsRef<[u8]>) {
        self.0.get_mut().write_all(text.as_ref()).unwrap();
    }

    fn say(&mut self, line: Value) {
        self.write(format!("{line}\n"));
    }

    #[track_caller]
    fn next(&mut self, kind: &str) -> Value {
        let lines = (&mut self.0).lines().map(|line| line.unwrap().parse::<Value>().unwrap());
        lines.into_iter().find(|line| line[0] == kind).expect(kind)
    }

    /// Gives all that the server still says.
    fn finish(mut self) -> String {
        let mut said = String::new();
        _ = self.0.get_ref().shutdown(Shutdown::Write);
        _ = self.0.read_to_string(&mut said);
        said
    }
}

fn object_line(event: &BankEvent) -> String {
    let (time, BankEvent { name, user, ok, .. }) = (event.millis as f64 / 1e3, event);
    format!("{}\n", json!({"time": time, "event": name, "user": user, "ok": ok}))
}

fn array_line(event: &BankEvent) -> String {
    let BankEvent { millis, name, user, ok } = event;
    let ok = if *name == "transaction" { format!(",{ok}") } else { String::new() };
    format!("[{millis}e-3,\"{name}\",\"{user}\"{ok}]\n")
}

#[track_caller]
fn assert_agrees(report: &Value, log: &[BankEvent]) {
    assert_eq!(report["metrics"]["events"], log.len(), "{}", report["notes"]);
    assert!(findings(report, 0) == bank_warnings(log), "the warnings differ; {}", report["notes"]);
}

/// The order of two clients' events with one stamp is open, so no two get one.
fn log_with_distinct_times(seed: u64, count: usize) -> Vec<BankEvent> {
    let mut log = bank_log(seed, count);
    log.dedup_by_key(|event| event.millis);
    log
}

#[test]
fn a_log_poured_into_the_socket_gives_what_check_gives() {
    for (seed, epoch) in [(1, 0), (2, 1_700_000_000_000), (3, 50_000_000_000)] {
        let mut log = bank_log(seed, 3000);
        log.iter_mut().for_each(|event| event.millis += epoch);
        let text: String = log.iter().map(object_line).collect();
        let folder = Folder::new().with("log.jsonl", &text);
        let server = Server::start(&folder, &[BANK]);
        assert_eq!(server.pour(format!("\u{feff}{}", text.replace('\n', "\r\n\n").trim_end())), "");
        let (status, report) = server.stop();
        assert_agrees(&report, &log);
        let checked = folder.json(&["check", "--spec", BANK, "-t", "log.jsonl", "--all-findings"]);
        assert_eq!((status, &report["monitors"]), (checked.0, &checked.1["monitors"]));
    }
}

#[test]
fn two_hundred_clients_lose_nothing_and_are_put_in_order() {
    let log = log_with_distinct_times(4, 40_000);
    let server = Server::start(&Folder::new(), &[BANK, "--lateness", "20s"]);
    let together = Barrier::new(200);
    thread::scope(|scope| {
        for client in 0..200 {
            let (mut link, _) = server.greet(&client.to_string(), 0);
            let (log, together) = (&log, &together);
            scope.spawn(move || {
                let own: Vec<String> =
                    log.iter().skip(client).step_by(200).map(array_line).collect();
                together.wait();
                own.chunks(client + 1).for_each(|lines| link.write(lines.concat()));
                link.say(json!(["bye"]));
                link.finish();
            });
        }
    });
    let (_, report) = server.stop();
    assert_agrees(&report, &log);
    assert_eq!((&report["metrics"]["clients"], &report["notes"]), (&json!(200), &json!([])));
}

#[test]
fn kills_at_random_moments_lose_nothing_and_count_nothing_twice() {
    let log = log_with_distinct_times(5, 30_000);
    let streams = [0, 1, 2].map(|client| {
        log.iter().skip(client).step_by(3).map(array_line).collect::<String>() + "[\"bye\"]\n"
    });
    let folder = Folder::new();
    let arguments = [BANK, "--state", "state", "--save-every", "3ms", "--lateness", "20s"];
    let (mut acknowledged, mut resent) = ([0; 3], 0);
    for round in 1..=25 {
        let server = Server::start(&folder, &arguments);
        let mut links = Vec::new();
        for (client, stream) in streams.iter().enumerate() {
            let (mut link, position) = server.greet(&client.to_string(), acknowledged[client]);
            assert!(position >= acknowledged[client], "an acknowledged event was not saved");
            // Most of these cuts are inside a line.
            link.write(&stream[position..stream.len() * round / 25]);
            resent += (stream.len() * (round - 1) / 25).saturating_sub(position);
            links.push(link);
        }
        if round == 25 {
            assert_agrees(&server.stop().1, &log);
            break;
        }
        thread::sleep(Duration::from_micros(round as u64 * 7919 % 30_000));
        drop(server);
        for (link, position) in links.into_iter().zip(&mut acknowledged) {
            let said = link.finish();
            let lines = said.lines().filter_map(|line| line.parse::<Value>().ok());
            let last = lines.rev().find(|line| line[0] == "ack");
            *position = last.map_or(*position, |ack| ack[1].as_u64().unwrap() as usize);
        }
    }
    assert!(resent > 1000 && acknowledged.iter().all(|position| *position > 0));
}

#[test]
fn clients_that_misbehave_harm_no_other_and_are_reported() {
    let server = Server::start(&Folder::new(), &[DOORS, "--handshake-within", "1s"]);
    let (_silent, mut stammering) = (server.connect(), server.connect());
    stammering.write("[1,\"kic");
    let (mut mute, _) = server.greet("mute", 0);
    mute.say(json!(["wait", null, "open", "u1"]));
    mute.next("ask");

    let (mut good, _) = server.greet("good", 0);
    good.say(json!(["wait", null, "open", "bad"]));
    let question = good.next("ask");
    assert_eq!(question.as_array().unwrap()[3..], ["barred", "bad"]);
    good.say(json!(["answer", question[2], true]));
    let act = good.next("act");
    good.next("done");
    good.say(json!(["did", act[1], true]));

    let (mut leaver, _) = server.greet("leaver", 0);
    leaver.write("[null,\"kicked\"]\n[null,\"kic");
    leaver.finish();
    let bad_lines = [
        "nonsense".to_owned(),
        "[".repeat(5000),
        "{\"a\":".repeat(5000),
        format!("[null,\"close\",\"{}\"]", "x".repeat(3 << 20)),
        json!([null, "close"]).to_string(),
        json!([1e300, "kicked"]).to_string(),
        json!([null, "transaction", "u1", "maybe"]).to_string(),
        json!({"event": "close"}).to_string(),
        json!({"speed": 1}).to_string(),
        json!(["lost", -1]).to_string(),
    ];
    server.pour(format!("[null,\"kicked\"]\n{}\n[null,\"kicked\"]", bad_lines.join("\n")));
    assert!(server.pour("[\"hello\",2]\n").contains("version 2"));
    mute.next("done");
    assert!(stammering.next("error")[1].as_str().unwrap().contains("in time"));
    good.write("[null,\"kicked\"]\n[\"bye\"]\n");
    good.finish();

    let (status, report) = server.stop();
    let expected = json!({
        "clients": 4, "events": 6, "samples": 0, "refused": 10, "unanswered": 1, "vanished": 1,
        "turned_away": 2, "disconnections": 1, "silent": 1,
    });
    assert_eq!((status, &report["warnings"], &report["metrics"]), (1, &json!(1), &expected));
    assert!(report["notes"].to_string().contains("line 2: the line is not a JSON"), "{report}");
}

#[test]
fn a_stray_stamp_fires_no_timer() {
    let in_an_hour = (UNIX_EPOCH.elapsed().unwrap().as_secs() + 3600).to_string();
    for (time, stray, is_other) in
        [("null", "5e9", false), ("1", "null", false), ("null", &in_an_hour, true)]
    {
        let server = Server::start(&Folder::new(), &[BANK]);
        let (mut first, _) = server.greet("a", 0);
        first.write(format!("[{time},\"login\",\"u1\"]\n"));
        first.next("ack");
        let mut other = is_other.then(|| server.greet("b", 0).0);
        let link = other.as_mut().unwrap_or(&mut first);
        link.write(format!("[{stray},\"login\",\"u2\"]\n[\"wait\",{stray},\"login\",\"u3\"]\n"));
        link.next("done");
        let (_, report) = server.stop();
        assert_eq!((&report["warnings"], &report["metrics"]["events"]), (&json!(0), &json!(3)));
        assert_eq!(report["metrics"]["early"], json!((time == "null").then_some(2)));
    }
}

#[test]
fn a_thread_that_had_to_wait_for_room_is_not_late() {
    let server = Server::start(&Folder::new(), &[DOORS]);
    let (mut link, _) = server.greet("a", 0);
    let now = UNIX_EPOCH.elapsed().unwrap().as_secs();
    link.write(format!("[{now},\"kicked\"]\n[{},\"kicked\"]\n[\"bye\"]\n", now - 2));
    link.finish();
    assert_eq!(server.stop().0, 0);
}

#[test]
fn an_events_values_are_signals_too() {
    let server = Server::start(&Folder::new(), &[DOORS, "-f", "G (real < 5)"]);
    let (mut link, _) = server.greet("a", 0);
    link.write("{\"time\":1,\"real\":1}\n{\"time\":2,\"event\":\"kicked\",\"real\":9}\n");
    link.write("[3,\"kicked\"]\n[4,\"typed\",1,2,true]\n[\"wait\",5,\"typed\",1,8,true]\n");
    link.next("done");
    let (_, report) = server.stop();
    let expected = [("formula", 2000), ("formula", 5000), ("types", 4000), ("types", 5000)];
    assert_eq!(
        (findings(&report, 0), &report["metrics"]["samples"]),
        (expected.to_vec(), &json!(4))
    );
}

#[test]
fn lines_may_have_other_names_and_units() {
    let flags =
        ["--map", "event=type", "--map", "user=actor", "--map", "login=in", "--time-unit", "ms"];
    let server = Server::start(&Folder::new(), &[&[BANK][..], &flags].concat());
    let line = |time, actor| format!("{}\n", json!({"time": time, "type": "in", "actor": actor}));
    server.pour(line(1500, "a") + &line(400_000, "b"));
    assert_eq!(findings(&server.stop().1, 0), [("idleTooLong", 301_500)]);
}

#[test]
fn a_client_that_never_reads_is_cut_off() {
    let server = Server::start(&Folder::new(), &[DOORS, "--lateness", "10ms"]);
    let (mut deaf, _) = server.greet("deaf", 0);
    let long = "x".repeat(100_000);
    let lines: String = (0..200).map(|n| format!("[null,\"doze\",\"{n}{long}\"]\n")).collect();
    // It may be cut off before it has written them all.
    _ = deaf.0.get_mut().write_all(lines.as_bytes());
    let (mut good, _) = server.greet("good", 0);
    good.say(json!([null, "doze", "u1"]));
    assert_eq!(good.next("act")[3], "u1");
    server.await_line("does not read");
    assert_eq!(server.stop().0, 3);
}

#[test]
fn a_client_that_trickles_old_events_is_not_waited_for() {
    let server = Server::start(&Folder::new(), &[DOORS, "--lateness", "100ms"]);
    let mut slow = server.connect();
    slow.say(json!([1, "kicked"]));
    server.pour("[1000,\"typed\",1,2,true]\n");
    let found = (0..3000).any(|_| {
        slow.say(json!([1, "kicked"]));
        server.told.recv_timeout(Duration::from_millis(20)).is_ok_and(|l| l.contains("WARNING"))
    });
    assert!(found);
    slow.say(json!([2, "kicked"]));
    assert!(server.stop().1["metrics"]["late"].as_u64() > Some(0));
}

#[test]
fn what_was_not_checked_is_no_pass() {
    let status_after = |lines: &str| {
        let server = Server::start(&Folder::new(), &[DOORS, "--max-clients", "1"]);
        server.pour(lines);
        server.stop().0
    };
    assert_eq!(status_after("[\"declare\",\"close\",\"u\"]\n[1,\"kicked\"]\n"), 0);
    assert_eq!(status_after(r#"{"Event": "Open", "u": 1, "barred": false}"#), 0);
    assert_eq!(status_after(r#"{"event": "open", "u": 1, "barred": true}"#), 1);
    for lines in [
        "",
        "[1,\"kicked\"]\n[\"lost\",1]\n",
        "[1,\"kicked\"]\n[2,\"kick",
        "[1,\"open\",\"u1\"]\n",
        "[1,\"kicked\"]\n[\"doubt\",\"no such method\"]\n",
        "[\"declare\",\"typed\",\"real\",\"whole\",\"truth\"]\n[1,\"kicked\"]\n[1,\"typed\",1,2,true]\n",
        "[9,\"kicked\"]\n[1,\"kicked\"]\n",
        "[\"hello\",1,\"\",\"vanishes\",0,\"\"]\n[1,\"kicked\"]\n",
        "[\"hello\",1,\"\",\"began elsewhere\",99,\"\"]\n[1,\"kicked\"]\n[\"bye\"]\n",
    ] {
        assert_eq!(status_after(lines), 3, "{lines}");
    }
    let server = Server::start(&Folder::new(), &[DOORS, "--max-clients", "1"]);
    let (mut first, _) = server.greet("first", 0);
    first.say(json!([1, "kicked"]));
    assert_eq!(server.connect().next("error")[1], "there is no room beside 1 connection");
    assert_eq!(server.stop().0, 3);
}

#[test]
fn timers_fire_in_silence_but_not_while_the_server_is_stopped() {
    let script = "events { ping() } states { timer quiet } ping -> quiet.reset(); silence: quiet@1s -> warn(\"gone\");";
    let folder = Folder::new().with("a.rules", script);
    let [running, stamps] = ["running", "stamps"]
        .map(|clock| Server::start(&folder, &["a.rules", "--lateness", "200ms", "--clock", clock]));
    let (mut unheard, _) = stamps.greet("a", 0);
    unheard.say(json!([5, "ping"]));
    let (mut link, _) = running.greet("a", 0);
    link.say(json!([5, "ping"]));
    link.next("ack");
    running.signal("STOP");
    link.say(json!([5.5, "ping"]));
    thread::sleep(Duration::from_secs(2));
    running.signal("CONT");
    assert_eq!(running.await_line("WARNING"), "WARNING [silence] at 6.500s: gone");
    assert_eq!(stamps.stop().1["warnings"], 0);
}

#[test]
fn signals_give_what_check_gives() {
    let rows = (0..2000).map(|row| {
        let (time, speed) = (f64::from(row) / 10.0, f64::from(row * 37 % 101));
        let gear = ["Park", "Drive"][row as usize / 7 % 2];
        let mut line = json!({"time": time, "car": {"speed": speed}, "gear": gear, "n": row});
        line.as_object_mut().unwrap().retain(|key, _| key != "gear" || row % 7 == 0);
        format!("{line}\n")
    });
    let text: String = rows.collect();
    let folder = Folder::new().with("log.jsonl", &text).with(
        "a.lola",
        "input n: Int64\ninput time: Float64\ntrigger n % 500 == 1 && time > 1.0 \"again\"\n",
    );
    let formula = ["-f", "G (gear == Park -> F[0,0.1] v < 60)", "--map", "v=car.speed"];
    let server = Server::start(&folder, &[&formula[..], &["a.lola", "--clock", "stamps"]].concat());
    let mut link = server.connect();
    text.as_bytes().chunks(997).for_each(|part| link.write(part));
    server.await_line("WARNING [formula]");
    link.finish();
    let (_, report) = server.stop();
    for (at, spec) in [&formula[..], &["--spec", "a.lola"]].into_iter().enumerate() {
        let check = ["check", "-t", "log.jsonl", "--time-unit", "s", "--all-findings"];
        let (status, checked) = folder.json(&[&check, spec].concat());
        assert_eq!((status, &report["monitors"][at]), (1, &checked["monitors"][0]));
    }
}

#[test]
fn signals_never_pass_unseen_or_over_a_restart() {
    let folder = Folder::new();
    let run = |formula: &str, state: &str, line: &str| {
        let server = Server::start(&folder, &["-f", formula, "--state", state]);
        server.pour(line);
        let (status, report) = server.stop();
        (status, report["monitors"][0]["inconclusive"].to_string())
    };
    let has = |(status, why): (i32, String), text: &str| {
        assert!(status == 3 && why.contains(text), "{why}")
    };
    has(run("G (speed < 5)", "a", ""), "no sample");
    has(run("G (sped < 5)", "b", r#"{"speed": 1}"#), "did you mean `speed`");
    has(run("G (speed < 5)", "c", "{\"speed\": 1}\n{\"speed\": \"fast\"}"), "not of type float");
    assert_eq!(run("G (speed < 5)", "d", r#"{"speed": 1}"#).0, 0);
    has(run("G (speed < 5)", "d", r#"{"speed": 1}"#), "restart");
    assert_eq!(run("G (speed < 5)", "e", r#"{"speed": 9}"#).0, 1);
    assert_eq!(run("G (speed < 5)", "e", r#"{"speed": 1}"#).0, 1);
}

#[test]
fn a_state_that_cannot_be_used_is_refused_and_left_alone() {
    let folder = Folder::new();
    let refusal = |script: &str, text: &str| {
        let before = fs::read(folder.path("state")).unwrap();
        folder.simwatch(&["serve", script, "--listen", "0", "--state", "state"]).expect(2, &[text]);
        assert_eq!(fs::read(folder.path("state")).unwrap(), before);
    };
    let server = Server::start(&folder, &[BANK, "--state", "state"]);
    refusal(BANK, "another server");
    server.stop();
    refusal(DOORS, "another script");
    let good = fs::read(folder.path("state")).unwrap();
    let with = |at: usize, byte: u8| [&good[..at], &[byte], &good[at + 1..]].concat();
    let last = good.len() - 1;
    for (bytes, text) in [
        (with("simwatch state ".len(), b'2'), "version 2"),
        (with(last, !good[last]), "damaged"),
        (good[..last].to_vec(), "damaged"),
        (b"my notes".to_vec(), "not a saved state"),
        (Vec::new(), "not a saved state"),
    ] {
        fs::write(folder.path("state"), bytes).unwrap();
        refusal(BANK, text);
    }
    folder
        .simwatch(&["serve", BANK, "--listen", "0", "--state", "s", "--junit", "s"])
        .expect(2, &["overwritten"]);
}

#[test]
fn a_kill_that_may_have_lost_plain_lines_is_no_pass() {
    let folder = Folder::new();
    let arguments = [DOORS, "--state", "state"];
    let server = Server::start(&folder, &arguments);
    server.pour("[1,\"kicked\"]\n");
    let (mut link, _) = server.greet("a", 0);
    link.say(json!(["bye"]));
    link.next("ack");
    drop(server);
    let (status, report) = Server::start(&folder, &arguments).stop();
    assert_eq!((status, &report["metrics"]["events"]), (3, &json!(1)));
    assert!(report["notes"].to_string().contains("was killed"));
}

#[test]
fn only_those_with_the_token_get_in() {
    let folder = Folder::new().with("token", "s3cret\r\n").with("empty", "\n");
    // This is refused before anything is bound.
    let public = format!("env -u SIMWATCH_TOKEN simwatch serve '{BANK}' --listen 0.0.0.0:0");
    folder.shell(&public).expect(2, &["needs a token"]);
    folder
        .simwatch(&["serve", BANK, "--listen", "0", "--token-file", "empty"])
        .expect(2, &["empty"]);

    let server = Server::start(&folder, &[DOORS, "--token-file", "token"]);
    for greeting in ["", "[\"hello\",1,\"s3cre\"]\n", "[\"hello\",1,\"s3cret\",\"a\"]\n"] {
        server.pour(format!("{greeting}[1,\"kicked\"]\n"));
    }
    server.pour("[\"hello\",1,\"s3cret\"]\n[1,\"kicked\"]\n");
    let told: String = server.told.try_iter().collect();
    let (_, report) = server.stop();
    assert_eq!(
        report["metrics"],
        json!({"clients": 1, "events": 1, "samples": 0, "turned_away": 3})
    );
    assert!(!format!("{told}{report}").contains("s3cre"));
}

#[test]
fn a_web_request_sends_no_event() {
    let server = Server::start(&Folder::new(), &[DOORS]);
    server.pour("POST / HTTP/1.1\r\nContent-Type: text/plain\r\n\r\n[1,\"typed\",1,2,true]\n");
    server.pour("[1,\"kicked\"]\n");
    let (status, report) = server.stop();
    assert_eq!((status, &report["metrics"]["web_requests"]), (0, &json!(1)));
}

#[test]
fn a_unix_socket_is_private_and_replaces_only_a_stale_one() {
    use std::os::unix::fs::PermissionsExt;
    let folder = Folder::new().with("notes", "mine");
    let refused =
        |address| folder.simwatch(&["serve", BANK, "--listen", address]).expect(2, &["in use"]);
    refused("unix:notes");
    assert_eq!(folder.read("notes"), "mine");
    let first = Server::start(&folder, &[BANK, "--listen", "unix:monitor"]);
    assert_eq!(fs::metadata(folder.path("monitor")).unwrap().permissions().mode() & 0o777, 0o600);
    refused("unix:monitor");
    drop(first);
    Server::start(&folder, &[BANK, "--listen", "unix:monitor"]).stop();
    assert!(!folder.path("monitor").exists());
}

#[test]
fn the_command_writes_a_client_over_no_other_file() {
    let folder = Folder::new().with("simwatch_client.c", "mine");
    folder.simwatch(&["client", "c"]).expect(2, &["--force"]);
    assert!(
        folder.read("simwatch_client.c") == "mine" && !folder.path("simwatch_client.h").exists()
    );
    folder.simwatch(&["client", "C", "--force"]).expect(0, &["simwatch_client.h"]);
}
