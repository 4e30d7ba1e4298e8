//! Programs in each language, watched through `serve` with the hooks that `instrument` writes.

use std::{
    fs,
    io::{BufRead, BufReader},
    process::{Command, Stdio},
};

use serde_json::Value;

use crate::support::{COMMAND, Folder, Outcome, ROOT, shipped};

const PYTHON: &str = "simwatch instrument s.rules --language python --out hooks";
const PERL: &str = "simwatch instrument s.rules --language perl --out hooks";
const JAVA: &str = "simwatch instrument s.rules --language java --out hooks \
    && javac -d classes hooks/simwatch/Client.java *.java \
    && ajc -1.8 -Xlintfile hooks/xlint.properties \
    -cp /usr/share/java/aspectjrt.jar -inpath classes -d woven hooks/SimwatchHooks.aj";
const JVM: &str = "java -cp woven:/usr/share/java/aspectjrt.jar";

/// Without `program` the test is skipped, except in CI.
fn has(program: &str) -> bool {
    let is_there = Folder::new().shell(&format!("command -v {program}")).status == 0;
    assert!(is_there || std::env::var_os("CI").is_none(), "{program} is missing");
    is_there
}

/// Runs `build`, and then `run` under a server of `s.rules`. Gives what the program printed, and
/// the server's report.
fn watch(folder: &Folder, build: &str, run: &str) -> (Outcome, Value) {
    folder.shell(build).expect(0, &[]);
    let mut server = Command::new(COMMAND)
        .args(["serve", "s.rules", "--listen", "127.0.0.1:0", "--format", "json"])
        .current_dir(folder.path(""))
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let mut said = BufReader::new(server.stderr.take().unwrap()).lines().map(Result::unwrap);
    let greeting = said.next().unwrap();
    let address = greeting.strip_prefix("listening on ").expect(&greeting);
    let outcome = folder.shell(&format!("SIMWATCH_ADDRESS={address} timeout 120 {run}"));
    folder.shell(&format!("kill {}", server.id()));
    let report = server.wait_with_output().unwrap().stdout;
    (outcome.expect(0, &[]), serde_json::from_slice(&report).unwrap())
}

fn messages(report: &Value) -> Vec<&str> {
    let monitors = report["monitors"].as_array().unwrap().iter();
    let findings = monitors.flat_map(|monitor| monitor["findings"].as_array().unwrap());
    findings.map(|finding| finding["message"].as_str().unwrap()).collect()
}

fn check_bank(source: &str, build: &str, run: &str) {
    let script = fs::read_to_string(shipped("rules/accounts.rules")).unwrap();
    let folder = Folder::new()
        .with("s.rules", script.replace("idle@300s", "idle@2s"))
        .with(source, fs::read(format!("{ROOT}/examples/bank/{source}")).unwrap());
    let (outcome, report) = watch(&folder, build, &format!("{run} 4"));
    assert_eq!((&*outcome.stdout, &*outcome.stderr), ("bob was logged out\n", ""));
    let expected = [
        "ann has 6 accounts",
        "the settings of bob allow no new account",
        "guest9 logs in, which leaves 11 users logged in",
        "ann has had 4 failed transactions in this login",
        "bob is idle, and is logged out",
    ];
    assert_eq!(messages(&report), expected);
    assert_eq!(report["monitors"][0]["summary"]["loggedIn"], 0);

    let unwatched = format!("SIMWATCH_ADDRESS=unix:{} {run}", folder.path("nobody").display());
    folder.shell(&unwatched).expect(0, &["bob paid", "could not be checked"]);
}

#[test]
fn the_bank_in_python() {
    if has("python3") {
        check_bank("bank.py", PYTHON, "python3 hooks/simwatch_hooks.py bank.py");
    }
}

#[test]
fn the_bank_in_java() {
    if has("ajc") {
        check_bank("Bank.java", JAVA, &format!("{JVM} Bank"));
    }
}

#[test]
fn the_bank_in_perl() {
    if has("perl") {
        check_bank("bank.pl", PERL, "perl -Ihooks -MSimwatchHooks bank.pl");
    }
}

#[test]
fn the_bank_in_c() {
    let build =
        "simwatch client c && cc -Wall -Wextra -Werror -pthread -o bank bank.c simwatch_client.c";
    check_bank("bank.c", build, "./bank");
}

/// Every kind of program point, in a module of the program. One event's name would end a string or
/// a comment in any of the languages.
const SHOP: &str = r#"
    imports java { import shop.*; }
    events {
        made(Cart c, text owner) = {execution Cart c.new(owner)}
        added(Cart c, text item, int count) = {Cart c.add(item, count)}
        priced(float total) = {Cart.total() uponReturning(total)}
        refused(Cart c) = {Cart c.pay(..) uponThrowing(error)}
        `"'\u0022 */ $x @y {é}`(text city) =
            java {Till.open(city) uponReturning()} python {shop.open(city)} perl {Shop.open(city)}
    }
    said: made -> warn("made {owner}");
    said: added \ c.isFull() -> warn("{count} {item} too many"), c.empty();
    said: priced -> warn("total {total}");
    said: refused -> warn("refused");
    said: `"'\u0022 */ $x @y {é}` -> warn("open in {city}");"#;

fn check_shop(folder: Folder, build: &str, run: &str) {
    let (outcome, report) = watch(&folder.with("s.rules", SHOP), build, run);
    assert_eq!((&*outcome.stdout, &*outcome.stderr), ("1.5 no money\n", ""));
    // `isFull` calls `total` too, which raises no event there.
    assert_eq!(
        messages(&report),
        ["open in Graz", "made ann", "1 tea too many", "total 1.5", "refused"]
    );
}

#[test]
fn every_kind_of_point_in_python() {
    let shop = "import dataclasses
def open(city): pass
class Base:
    def total(self): return self.count * 1.5
@dataclasses.dataclass
class Cart(Base):
    owner: str
    count: int = 0
    def add(self, item, count=1): self.count += count
    def isFull(self): return self.total() > 4
    def empty(self): self.count = 0
    async def pay(self): raise ValueError('no money')";
    let main = "import asyncio
from shop import Cart, open
open(city='Graz'); cart = Cart('ann'); cart.add('jam', count=3); cart.add('tea')
total = cart.total()
try: asyncio.run(cart.pay())
except ValueError as error: print(total, error)";
    for run in ["main.py", "-m main"].into_iter().filter(|_| has("python3")) {
        let folder = Folder::new().with("shop.py", shop).with("main.py", main);
        check_shop(folder, PYTHON, &format!("python3 hooks/simwatch_hooks.py {run}"));
    }
}

#[test]
fn every_kind_of_point_in_perl() {
    let shop = r#"package Shop; use Exporter 'import'; our @EXPORT = ('open'); sub open { }
        package Base; sub total { $_[0]{count} * 1.5 }
        package Cart; our @ISA = ('Base'); sub new { bless { count => 0 }, shift }
        sub add { $_[0]{count} += $_[2] } sub isFull { $_[0]->total > 4 }
        sub empty { $_[0]{count} = 0 } sub pay { die "no money\n" } 1;"#;
    let steps = "Shop::open('Graz'); my $cart = Cart->new('ann'); $cart->add('jam', 3);
        $cart->add('tea', 1); my $total = $cart->total; eval { $cart->pay }; print qq($total $@);";
    for load in ["use Shop ();", "require Shop;"].into_iter().filter(|_| has("perl")) {
        let folder = Folder::new().with("Shop.pm", shop).with("main.pl", format!("{load} {steps}"));
        check_shop(folder, PERL, "perl -I. -Ihooks -MSimwatchHooks main.pl");
    }
}

#[test]
fn every_kind_of_point_in_java() {
    let cart = r#"package shop; public class Cart { int count; Cart(Object any) {}
        public Cart(String owner) { this((Object) owner); }
        public void add(String item, int more) { count += more; }
        public double total() { return count * 1.5; } boolean isFull() { return total() > 4; }
        private void empty() { count = 0; }
        public void pay() throws Exception { throw new Exception("no money"); } }"#;
    let till = r#"package shop; public class Till { static void open(String city) {}
        public static void main(String[] arguments) {
            open("Graz"); Cart cart = new Cart("ann"); cart.add("jam", 3); cart.add("tea", 1);
            double total = cart.total();
            try { cart.pay(); } catch (Exception e) { System.out.println(total + " " + e.getMessage()); }
        } }"#;
    if has("ajc") {
        let folder = Folder::new().with("Cart.java", cart).with("Till.java", till);
        let folder = folder.with("s.rules", SHOP.replace("Cart.total", "Cart.sum"));
        assert!(folder.shell(JAVA).stderr.contains("[error] advice defined in SimwatchHooks"));
        check_shop(folder, JAVA, &format!("{JVM} shop.Till"));
    }
}

#[test]
fn children_of_multiprocessing_are_watched() {
    let program = "import multiprocessing, sys
def top(n): pass
def work(): top(999)
if __name__ == '__main__':
    child = multiprocessing.get_context(sys.argv[1]).Process(target=work)
    child.start(); child.join()";
    let script = r#"events { top(int n) = {job.top(n)} } top -> warn("{n}");"#;
    let folder = Folder::new().with("s.rules", script).with("job.py", program);
    for method in ["fork", "spawn", "forkserver"].into_iter().filter(|_| has("python3")) {
        let run = format!("python3 hooks/simwatch_hooks.py job.py {method}");
        assert_eq!(messages(&watch(&folder, PYTHON, &run).1), ["999"], "{method}");
    }
}

#[test]
fn stale_hooks_and_points_that_are_not_found_never_pass() {
    let script = |parameters: &str, point: &str| {
        format!(
            "events {{ pay({parameters}) = {{main.pay(a, b)}} other() = {{main.{point}()}} }} pay | other -> log();"
        )
    };
    let languages = [
        ("python3", PYTHON, "python3 hooks/simwatch_hooks.py main.py"),
        ("perl", PERL, "perl -Ihooks -MSimwatchHooks main.pl"),
    ];
    for (_, build, run) in languages.into_iter().filter(|language| has(language.0)) {
        for (served, point, verdict) in [
            ("int a, int b", "pay", "satisfied"),
            ("int b, int a", "pay", "inconclusive"),
            ("int a, int b", "lost", "inconclusive"),
        ] {
            let folder = Folder::new()
                .with("main.py", "def pay(a, b): pass\npay(1, 2)")
                .with("main.pl", "sub pay { } pay(1, 2);")
                .with("s.rules", script("int a, int b", point))
                .with("served", script(served, point));
            let (_, report) = watch(&folder, &format!("{build} && mv served s.rules"), run);
            assert_eq!(report["verdict"], verdict, "{run}: {served}, {point}");
        }
    }
}

#[test]
fn what_cannot_be_generated_is_said_and_no_file_of_the_users_is_replaced() {
    let instrument = |script: &str| Folder::new().with("s.rules", script).shell(PYTHON);
    instrument("go -> warn;").expect(2, &["no event has a program point"]);
    let events = "events { a() = {A.a()}  b() } a | b -> kick;";
    instrument(&format!("{events} actions {{ systemSide {{ kick() = perl {{ 1 }} }} }}"))
        .expect(0, &["`b` has no program point", "`kick` has no code"]);
    let named = "events { a(int `x): import os #`) = {A.a(n)} where { `x): import os #` = n } }
        actions { systemSide { kick(int `x): import os #`) = { pass } } } a -> kick;";
    instrument(named).expect(2, &["cannot be a name"]);

    let folder = Folder::new().with("s.rules", "events { a() = {A.a()} } a -> warn;");
    folder.shell(PYTHON).expect(0, &[]);
    let folder = folder.with("s.rules", "events { b() = {B.b()} } b -> warn;");
    folder.shell(PYTHON).expect(0, &[]);
    let folder = folder.with("hooks/simwatch_hooks.py", "mine");
    folder.shell(PYTHON).expect(2, &["--force"]);
    assert_eq!(folder.read("hooks/simwatch_hooks.py"), "mine");
}
