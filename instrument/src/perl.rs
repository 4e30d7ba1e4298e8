use std::collections::BTreeSet;

use askama::Template;
use simwatch_diagnostics::Diagnostic;
use simwatch_rules::Type;

use crate::plan::{Holder, Hook, Plan, quoted};

#[derive(Template)]
#[template(path = "perl.txt")]
struct File<'p> {
    plan: &'p Plan<'p>,
    declarations: BTreeSet<String>,
}

pub(crate) fn files(plan: &Plan<'_>) -> Result<Vec<(&'static str, String)>, Diagnostic> {
    plan.check_names("_")?;
    if let Some(hook) = plan.hooks.iter().find(|hook| hook.point.class.is_none()) {
        return Err(plan
            .error(hook, "a hook for Perl needs a package")
            .hint("name it, as in `perl {Bank.User.login(..)}` or `perl {main.login(..)}`"));
    }
    Ok(vec![
        (
            "SimwatchHooks.pm",
            crate::render(&File { plan, declarations: plan.declarations(string) })?,
        ),
        ("Simwatch/Weaver.pm", include_str!("../runtime/Weaver.pm").to_owned()),
    ])
}

fn string(text: &str) -> String {
    quoted(text, |c| format!("\\N{{U+{:x}}}", u32::from(c)))
}

fn package(hook: &Hook<'_>) -> String {
    string(&hook.point.class.as_deref().unwrap_or_default().replace('.', "::"))
}

fn values(hook: &Hook<'_>) -> String {
    let values = hook.values().map(|(of, holder, access)| {
        let mut value = match holder {
            Holder::Target => "$target".to_owned(),
            Holder::Argument(at) => format!("$arguments[{at}]"),
            Holder::Result => "$result".to_owned(),
        };
        for (member, is_called) in &access.members {
            value += &if *is_called { format!("->{member}") } else { format!("->{{{member}}}") };
        }
        match of {
            Type::Object(_) => format!("$client->id_of(scalar {value})"),
            Type::Bool => format!("{value} ? 1 : 0"),
            _ => format!("scalar({value})"),
        }
    });
    values.collect::<Vec<_>>().join(", ")
}
