//! Every aggregation of floats, against its formula.

use approx::assert_relative_eq;

use crate::support::{Dice, cases, parse, samples, table, values};

fn formula(using: &str, window: &[(f64, f64)]) -> f64 {
    let mut values: Vec<f64> = window.iter().map(|sample| sample.1).collect();
    let (count, sum) = (values.len() as f64, values.iter().sum::<f64>());
    let variance = values.iter().map(|value| (value - sum / count).powi(2) / count).sum::<f64>();
    values.sort_by(f64::total_cmp);
    let percentile =
        |percent: usize| match (values.len() * percent / 100, values.len() * percent % 100) {
            (rank, 0) => (values[rank - 1] + values[rank]) / 2.0,
            (rank, _) => values[rank],
        };
    match using {
        "sum" => sum,

        "integral" => {
            window.windows(2).map(|two| (two[1].0 - two[0].0) * (two[0].1 + two[1].1) / 2.0).sum()
        }
        "var" => variance,
        "sd" => variance.sqrt(),
        _ if values.is_empty() => -1.0,
        "avg" => sum / count,
        "min" => values[0],
        "max" => values[values.len() - 1],
        "last" => window[window.len() - 1].1,
        "median" => percentile(50),
        _ => percentile(25),
    }
}

#[test]
fn aggregations_agree_with_their_formulas() {
    let usings = ["sum", "integral", "var", "sd", "avg", "min", "max", "last", "median", "pctl25"];
    for seed in 0..cases(24) {
        let dice = &mut Dice::new(seed);
        let (rate, length, count) =
            (dice.pick(&[1, 3, 20]), dice.pick(&[300, 1000, 7010]), dice.pick(&[1, 5, 100]));
        let mut millis = 0;
        let mut sample = |_| {
            millis += dice.pick(&[0, 10, 50, 130, 1000]);
            (millis, dice.between(500, 1500) as f64 / 1000.0)
        };
        let log: Vec<(i64, f64)> = (0..300).map(&mut sample).collect();
        let seconds: Vec<(f64, f64)> =
            log.iter().map(|(millis, x)| (*millis as f64 / 1000.0, *x)).collect();
        let csv: String = seconds.iter().map(|(time, x)| format!("{time},{x}\n")).collect();
        let mut text = "input x: Float64\n".to_owned();
        for using in usings {
            let default =
                if ["sum", "integral"].contains(&using) { "" } else { ".defaults(to: -1.0)" };
            text += &format!(
                "output timed_{using} @{rate}Hz := x.aggregate(over: {length}ms, using: {using}){default}\n"
            );
            text += &format!(
                "output counted_{using} @x := x.aggregate(over_discrete: {count}, using: {using}){default}\n"
            );
        }
        let extended = parse(&text).evaluate(&table(&format!("time,x\n{csv}"))).unwrap();
        for using in usings {
            let upto = |scaled: i64| log.partition_point(|sample| sample.0 * rate <= scaled);
            let timed = (1..=millis * rate / 1000)
                .map(|tick| upto(tick * 1000 - length * rate)..upto(tick * 1000));
            let counted = (1..=log.len()).map(|end| end.saturating_sub(count)..end);
            for (kind, windows) in
                [("timed", timed.collect::<Vec<_>>()), ("counted", counted.collect())]
            {
                let found = samples(&extended, &format!("{kind}_{using}"));
                let expected: Vec<f64> =
                    windows.into_iter().map(|rows| formula(using, &seconds[rows])).collect();
                assert_relative_eq!(&found[..], &expected[..], epsilon = 1e-9, max_relative = 1e-9);
            }
        }
    }
}

#[test]
fn an_integral_counts_fractions_of_a_second_once() {
    let text = "input x: Float64 output y @1Hz := x.aggregate(over: 1s, using: integral)";
    assert_eq!(values(text, "time,x \n 0.25,1 \n 0.75,1 \n 1,#", "y"), [0.5]);
}

#[test]
fn a_variance_survives_a_large_mean() {
    let text = "input x: Float64 output y @x := x.aggregate(over_discrete: 2, using: var).defaults(to: 0.0)";
    assert_eq!(values(text, "x \n 1700000001 \n 1700000003", "y"), [0.0, 1.0]);
}

#[test]
fn pairs_and_truth_values_aggregate() {
    let text = "
        input x: Float64, y: Float64
        output pair := (x, y)
        output high := x > 1.5
        output covariance @0.5Hz := pair.aggregate(over: 3s, using: cov).defaults(to: 0.0)
        output every @1Hz := high.aggregate(over: 2s, using: forall)
        output some @1Hz := high.aggregate(over: 1s, using: exists)
        output share @1Hz := high.aggregate(over: 2s, using: true_ratio).defaults(to: 0.0)
    ";
    let of = |name| values(text, "x,y \n 1,6 \n 2,3 \n 3,0", name);
    assert_eq!((of("covariance"), of("share")), (vec![-2.0], vec![0.5, 1.0]));
    assert_eq!((of("every"), of("some")), (vec![0.0, 1.0], vec![1.0, 1.0]));
}
