//! The kernel beside nexosim, on one workload: 150 senders, 30 each at 10, 20, 50, 100 and 200 ms,
//! for 400 s. An event is one timer expiry, one send of 16 bytes, and three deliveries.

use std::{
    sync::atomic::{AtomicU64, Ordering::Relaxed},
    time::Duration,
};

use cpu_time::ProcessTime;

const SENDERS: usize = 150;
const SECONDS: u64 = 400;
const ROUNDS: usize = 5;

/// Subscribers add their totals here when they are dropped.
static CHECKSUM: AtomicU64 = AtomicU64::new(0);

fn period_ms(sender: usize) -> u64 {
    [10, 20, 50, 100, 200][sender / 30]
}

fn subscribers_of(sender: usize) -> [usize; 3] {
    [0, 47, 101].map(|offset| (sender + offset) % SENDERS)
}

#[derive(Default, serde::Serialize, serde::Deserialize)]
struct Total(u64);

impl Drop for Total {
    fn drop(&mut self) {
        CHECKSUM.fetch_add(self.0, Relaxed);
    }
}

mod ours {
    use simwatch_kernel::{Controller, Delivery, Io, Part, RunOptions, Simulation, Wiring};
    use simwatch_payloads::{Payload, Time, payload};

    use super::*;

    payload! {
        struct Sample as "sample" [sender: u8] { count: i64, scaled: i64 }
    }

    struct Sender(Sample);

    impl Controller for Sender {
        fn step(&mut self, io: &mut Io<'_>) {
            self.0.count += 1;
            self.0.scaled += i64::from(self.0.sender);
            io.send(self.0);
        }
    }

    impl Controller for Total {
        fn changed(&mut self, delivery: &Delivery<'_>, _: &mut Io<'_>) {
            self.0 += delivery.get::<Sample>().map_or(0, |s| (s.count + s.scaled) as u64);
        }
    }

    pub fn run() -> Duration {
        let mut wiring = Wiring::new(Time::secs(SECONDS as i64));
        let mut subscribers: Vec<_> =
            (0..SENDERS).map(|n| Part::new(format!("subscriber {n}"))).collect();
        for sender in 0..SENDERS {
            let (mut part, first) =
                (Part::new(format!("sender {sender}")), Sample::blank(sender as u8));
            part.every(Time::millis(period_ms(sender) as i64)).wire(first, None);
            wiring.add(part, Sender(first));
            for subscriber in subscribers_of(sender) {
                subscribers[subscriber].listens_to::<Sample>(sender as u8);
            }
        }
        subscribers.into_iter().for_each(|part| wiring.add(part, Total::default()));
        let simulation = Simulation::new(wiring, Vec::new(), &RunOptions::default()).unwrap();
        let start = ProcessTime::now();
        simulation.run();
        start.elapsed()
    }
}

mod peer {
    use nexosim::{
        model::{Context, Model, schedulable},
        ports::Output,
        simulation::{Mailbox, SimInit},
        time::MonotonicTime,
    };
    use serde::{Deserialize, Serialize};

    use super::*;

    #[derive(Serialize, Deserialize)]
    struct Sender {
        number: usize,
        sample: (u64, u64),
        output: Output<(u64, u64)>,
    }

    #[Model]
    impl Sender {
        #[nexosim(init)]
        async fn init(&mut self, cx: &Context<Self>) {
            let period = Duration::from_millis(period_ms(self.number));
            cx.schedule_periodic_event(period, period, schedulable!(Self::step), ()).unwrap();
        }

        #[nexosim(schedulable)]
        async fn step(&mut self) {
            self.sample = (self.sample.0 + 1, self.sample.1 + self.number as u64);
            self.output.send(self.sample).await;
        }
    }

    #[derive(Default, Serialize, Deserialize)]
    struct Subscriber(Total);

    #[Model]
    impl Subscriber {
        fn receive(&mut self, sample: (u64, u64)) {
            self.0.0 += sample.0 + sample.1;
        }
    }

    pub fn run() -> Duration {
        let mailboxes: Vec<Mailbox<Subscriber>> = (0..SENDERS).map(|_| Mailbox::new()).collect();
        let mut bench = SimInit::with_num_threads(1);
        for number in 0..SENDERS {
            let mut sender = Sender { number, sample: (0, 0), output: Output::default() };
            for subscriber in subscribers_of(number) {
                sender.output.connect(Subscriber::receive, &mailboxes[subscriber]);
            }
            bench = bench.add_model(sender, Mailbox::new(), &format!("sender{number}"));
        }
        for (number, mailbox) in mailboxes.into_iter().enumerate() {
            bench = bench.add_model(Subscriber::default(), mailbox, &format!("subscriber{number}"));
        }
        let mut simulation = bench.init(MonotonicTime::EPOCH).unwrap();
        let start = ProcessTime::now();
        simulation.step_until(Duration::from_secs(SECONDS)).unwrap();
        start.elapsed()
    }
}

fn main() {
    let steps = |sender| SECONDS * 1000 / period_ms(sender);
    let events: u64 = (0..SENDERS).map(steps).sum();
    let expected: u64 =
        (0..SENDERS).map(|s| 3 * (1 + s as u64) * steps(s) * (steps(s) + 1) / 2).sum();
    let mut times = [Vec::new(), Vec::new()];
    for _ in 0..ROUNDS {
        for (run, times) in [ours::run as fn() -> Duration, peer::run].into_iter().zip(&mut times) {
            times.push(run().as_nanos() as f64 / events as f64);
            assert_eq!(CHECKSUM.swap(0, Relaxed), expected, "a delivery was lost or repeated");
        }
    }
    let [ours, peer] = times.map(|mut times| {
        times.sort_by(f64::total_cmp);
        times[ROUNDS / 2]
    });
    println!("{events} events, CPU ns per event, median of {ROUNDS}");
    println!("simwatch {ours:.1}, nexosim {peer:.1}, ratio {:.1}", peer / ours);
}
