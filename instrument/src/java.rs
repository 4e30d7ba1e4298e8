use std::collections::BTreeSet;

use askama::Template;
use simwatch_diagnostics::Diagnostic;
use simwatch_rules::Type;

use crate::plan::{Holder, Hook, Plan, quoted};

const RESERVED: &str = "_ abstract assert boolean break byte case catch char class const continue \
    default do double else enum extends false final finally float for goto if implements import \
    instanceof int interface long native new null package private protected public return short \
    static strictfp super switch synchronized this throw throws transient true try void volatile \
    while";

/// A program point that matches nothing would leave its rules unchecked.
const LINTS: &str = "adviceDidNotMatch = error\ninvalidAbsoluteTypeName = error\n";

#[derive(Template)]
#[template(path = "java.txt")]
struct File<'p> {
    plan: &'p Plan<'p>,
    declarations: BTreeSet<String>,
    /// Each hook, and its event's values.
    hooks: Vec<(&'p Hook<'p>, Vec<String>)>,
}

pub(crate) fn files(plan: &Plan<'_>) -> Result<Vec<(&'static str, String)>, Diagnostic> {
    plan.check_names(RESERVED)?;
    let hooks = plan.hooks.iter().map(|hook| Ok((hook, values(plan, hook)?)));
    let file = File {
        plan,
        declarations: plan.declarations(string),
        hooks: hooks.collect::<Result<_, Diagnostic>>()?,
    };
    Ok(vec![("SimwatchHooks.aj", crate::render(&file)?), ("xlint.properties", LINTS.to_owned())])
}

/// Java reads `\u0022` as a quote before anything else, so ASCII is escaped in octal.
fn string(text: &str) -> String {
    quoted(text, |c| match c.is_ascii() {
        true => format!("\\{:03o}", u32::from(c)),
        false => c.encode_utf16(&mut [0; 2]).iter().map(|unit| format!("\\u{unit:04x}")).collect(),
    })
}

fn type_name(of: &Type) -> &str {
    match of {
        Type::Int => "long",
        Type::Float => "double",
        Type::Bool => "boolean",
        Type::Text => "String",
        Type::Object(class) => class,
    }
}

/// The value at `at` of those that a callback gets.
fn unboxed(of: &Type, at: &usize) -> String {
    match of {
        Type::Int | Type::Float => format!("((Number) values[{at}]).{}Value()", type_name(of)),
        Type::Bool => format!("(Boolean) values[{at}]"),
        _ => format!("({}) values[{at}]", type_name(of)),
    }
}

fn signature(hook: &Hook<'_>) -> String {
    let point = hook.point;
    let arguments =
        point.arguments.iter().map(|_| "*").chain(point.has_more_arguments.then_some(".."));
    let (returned, class) = (if hook.is_constructor() { "" } else { "* " }, point.class.as_deref());
    format!(
        "{returned}{}.{}({})",
        class.unwrap_or("*"),
        point.method,
        arguments.collect::<Vec<_>>().join(", ")
    )
}

fn values(plan: &Plan<'_>, hook: &Hook<'_>) -> Result<Vec<String>, Diagnostic> {
    let values = hook.values().map(|(of, holder, access)| {
        let mut value = match holder {
            Holder::Target => "thisJoinPoint.getThis()".to_owned(),
            Holder::Argument(at) => format!("thisJoinPoint.getArgs()[{at}]"),
            Holder::Result => "result".to_owned(),
        };
        if !access.members.is_empty() {
            let typed =
                hook.point.types.iter().rfind(|it| it.name == access.name).ok_or_else(|| {
                    plan.error(hook, format!("Java needs the class of `{}`", access.name))
                        .hint(format!("write it before the name, as in `Account {}`", access.name))
                })?;
            value = format!("(({}) {value})", type_name(&typed.of));
        }
        for (member, is_called) in &access.members {
            value += &format!(".{member}{}", if *is_called { "()" } else { "" });
        }
        Ok(if let Type::Object(_) = of { format!("client.idOf({value})") } else { value })
    });
    values.collect()
}
