use std::collections::BTreeSet;

use askama::Template;
use simwatch_diagnostics::Diagnostic;
use simwatch_rules::Type;

use crate::plan::{Holder, Hook, Plan, quoted};

const RESERVED: &str = "False None True and as assert async await break class continue def del \
    elif else except finally for from global if import in is lambda nonlocal not or pass raise \
    return try while with yield";

#[derive(Template)]
#[template(path = "python.txt")]
struct File<'p> {
    plan: &'p Plan<'p>,
    declarations: BTreeSet<String>,
}

pub(crate) fn files(plan: &Plan<'_>) -> Result<Vec<(&'static str, String)>, Diagnostic> {
    plan.check_names(RESERVED)?;
    Ok(vec![
        (
            "simwatch_hooks.py",
            crate::render(&File { plan, declarations: plan.declarations(string) })?,
        ),
        ("simwatch_weaver.py", include_str!("../runtime/simwatch_weaver.py").to_owned()),
    ])
}

fn string(text: &str) -> String {
    quoted(text, |c| format!("\\U{:08x}", u32::from(c)))
}

fn values(hook: &Hook<'_>) -> String {
    let values = hook.values().map(|(of, holder, access)| {
        let mut value = match holder {
            Holder::Target => "target".to_owned(),
            Holder::Argument(at) => format!("arguments[{at}]"),
            Holder::Result => "result".to_owned(),
        };
        for (member, is_called) in &access.members {
            value += &format!(".{member}{}", if *is_called { "()" } else { "" });
        }
        match of {
            Type::Object(_) => format!("client.id_of({value})"),
            Type::Bool => format!("bool({value})"),
            _ => value,
        }
    });
    values.collect::<Vec<_>>().join(", ")
}
