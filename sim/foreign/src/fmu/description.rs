//! Reads `modelDescription.xml`. What it does not need, it passes over.

use std::{
    collections::{BTreeMap, BTreeSet},
    ffi::CString,
    str::FromStr,
};

use roxmltree::{Document, Node};
use simwatch_diagnostics::{Diagnostic, Source};

use super::variable::{Causality, Items, Native, Variable};
use crate::number::Number;

const MAX_VARIABLES: usize = 1_000_000;
/// The standard's log categories for what has gone wrong.
const TROUBLE: [&str; 4] =
    ["logStatusWarning", "logStatusDiscard", "logStatusError", "logStatusFatal"];

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Version {
    Fmi2,
    Fmi3,
}

pub(super) struct Description {
    pub(super) version: Version,
    pub(super) token: CString,
    /// The name of its binary.
    pub(super) identifier: String,
    /// `canBeInstantiatedOnlyOncePerProcess`.
    pub(super) is_single: bool,
    /// Those of its log categories that tell of trouble.
    pub(super) categories: Vec<CString>,
    pub(super) start_time: f64,
    pub(super) stop_time: Option<f64>,
    pub(super) step_size: Option<f64>,
    pub(super) tolerance: Option<f64>,
    /// Those that are numbers: text and binary variables are left out.
    pub(super) variables: Vec<Variable>,
}

impl Description {
    pub(super) fn parse(source: &Source) -> Result<Self, Diagnostic> {
        let document = Document::parse(source.text()).map_err(|error| {
            Diagnostic::new(format!("the FMU's description is not sound XML: {error}"))
                .in_file(source.name())
                .on_line(error.pos().row as usize)
        })?;
        let root = Element { node: document.root_element(), source };
        let stated: String = root.required("fmiVersion")?;
        let (version, token) = match stated.split('.').next() {
            Some("2") => (Version::Fmi2, "guid"),
            Some("3") => (Version::Fmi3, "instantiationToken"),
            _ => {
                return Err(root.error(&format!(
                    "this FMU is of FMI {stated}\nexport it for co-simulation in FMI 2 or 3"
                )));
            }
        };
        let Some(interface) = root.child("CoSimulation") else {
            let kind = match (root.child("ModelExchange"), root.child("ScheduledExecution")) {
                (Some(_), _) => "is for model exchange only",
                (_, Some(_)) => "is for scheduled execution only",
                _ => "states no interface",
            };
            return Err(root.error(&format!(
                "this FMU {kind}\nexport it for co-simulation, which puts a solver in it"
            )));
        };
        let experiment = root.child("DefaultExperiment");
        let suggested = |name| experiment.map_or(Ok(None), |it| it.optional::<f64>(name));
        let categories = root.children_of("LogCategories").filter_map(|it| it.text("name"));
        let categories = categories.filter(|name| TROUBLE.contains(name));
        let single = interface.text("canBeInstantiatedOnlyOncePerProcess");
        Ok(Self {
            version,
            token: CString::new(root.text(token).unwrap_or_default()).unwrap_or_default(),
            identifier: interface.required("modelIdentifier")?,
            is_single: matches!(single, Some("true" | "1")),
            categories: categories.filter_map(|name| CString::new(name).ok()).collect(),
            start_time: suggested("startTime")?.unwrap_or(0.0),
            stop_time: suggested("stopTime")?,
            step_size: suggested("stepSize")?.or(interface.optional("fixedInternalStepSize")?),
            tolerance: suggested("tolerance")?,
            variables: read_variables(root, version)?,
        })
    }
}

fn read_variables(root: Element<'_>, version: Version) -> Result<Vec<Variable>, Diagnostic> {
    let mut types = BTreeMap::new();
    for declared in root.children_of("TypeDefinitions") {
        if let Some((name, kind)) = declared.text("name").zip(declared.kind(version)) {
            types.insert(name, (kind, read_items(kind)?));
        }
    }
    let sizes = root.children_of("ModelVariables").filter(|it| it.tag() == "UInt64");
    let sizes = sizes.filter_map(|it| it.text("valueReference").zip(it.text("start"))).collect();

    let (mut variables, mut names) = (Vec::new(), BTreeSet::new());
    for element in root.children_of("ModelVariables") {
        let kind =
            element.kind(version).ok_or_else(|| element.error("this variable has no type"))?;
        let Some(native) = native_type(kind, version)? else { continue };
        let declared = kind.text("declaredType").and_then(|name| types.get(name));
        let causality = element.text("causality").unwrap_or("local");
        if causality == "independent" {
            continue;
        }
        let indices = read_indices(element, &sizes, MAX_VARIABLES - variables.len())?;
        let starts = read_starts(kind, native, indices.len())?;
        let limit = |name, default| -> Result<f64, Diagnostic> {
            let inherited = declared.map_or(Ok(None), |it| it.0.optional(name))?;
            Ok(kind.optional(name)?.or(inherited).unwrap_or(default))
        };
        let items = declared.and_then(|it| it.1.clone());
        let values = || items.iter().flat_map(|items| items.iter().map(|item| item.1));
        let (least, most) = (values().min().zip(values().max()).or(native.whole_range()))
            .map_or((f64::NEG_INFINITY, f64::INFINITY), |(a, b)| (a as f64, b as f64));
        let variability = element.text("variability");
        let has_start = kind.text("start").is_some() && variability != Some("constant");
        let is_exact = element.text("initial") == Some("exact") && has_start;
        let mut variable = Variable {
            name: String::new(),
            reference: element.required("valueReference")?,
            native,
            causality: match causality {
                "input" => Causality::Input,
                "output" => Causality::Output,
                _ => Causality::Other,
            },
            is_parameter: match causality {
                "parameter" => has_start,
                "local" | "output" => is_exact,
                _ => false,
            },
            is_fixed: matches!(variability, Some("constant" | "fixed" | "tunable"))
                || causality.to_lowercase().ends_with("parameter"),
            start: Number::Int(0),
            limits: limit("min", least)?..=limit("max", most)?,
            items: items.clone(),
            array: 0..0,
        };
        for named in
            [element].into_iter().chain(element.children().filter(|it| it.tag() == "Alias"))
        {
            let (name, array): (String, _) =
                (named.required("name")?, variables.len()..variables.len() + indices.len());
            if array.end > MAX_VARIABLES {
                return Err(too_many(named));
            }
            for (index, start) in indices.iter().zip(starts.iter().cycle()) {
                let (name, array) = (format!("{name}{index}"), array.clone());
                if !names.insert(name.clone()) {
                    return Err(named.error(&format!("two variables are named `{name}`")));
                }
                variables.push(Variable { name, start: *start, array, ..variable.clone() });
            }
            // An alias only shows the value. It is set by its first name.
            (variable.causality, variable.is_parameter) = (Causality::Other, false);
        }
    }
    Ok(variables)
}

fn too_many(element: Element<'_>) -> Diagnostic {
    element.error(&format!("the FMU has over {MAX_VARIABLES} variables and elements of arrays"))
}

fn native_type(kind: Element<'_>, version: Version) -> Result<Option<Native>, Diagnostic> {
    Ok(Some(match (kind.tag(), version) {
        ("Real", Version::Fmi2) | ("Float64", Version::Fmi3) => Native::Float64,
        ("Integer" | "Enumeration", Version::Fmi2) | ("Int32", Version::Fmi3) => Native::Int32,
        ("Boolean", Version::Fmi2) => Native::WideBoolean,
        ("Boolean", Version::Fmi3) => Native::Boolean,
        ("Float32", Version::Fmi3) => Native::Float32,
        ("Int8", Version::Fmi3) => Native::Int8,
        ("UInt8", Version::Fmi3) => Native::UInt8,
        ("Int16", Version::Fmi3) => Native::Int16,
        ("UInt16", Version::Fmi3) => Native::UInt16,
        ("UInt32", Version::Fmi3) => Native::UInt32,
        ("Int64" | "Enumeration", Version::Fmi3) => Native::Int64,
        ("UInt64", Version::Fmi3) => Native::UInt64,
        ("String" | "Binary", _) => return Ok(None),
        ("Clock", _) if matches!(kind.text("causality"), Some("input" | "output")) => {
            return Err(kind.error(
                "this FMU has a clock, and simwatch runs none\nexport it with no clocks or event mode",
            ));
        }
        ("Clock", _) => return Ok(None),
        (other, _) => return Err(kind.error(&format!("`{other}` is no type of this FMI version"))),
    }))
}

/// Names that recordings could not tell apart or write leave it a plain integer.
fn read_items(kind: Element<'_>) -> Result<Option<Items>, Diagnostic> {
    let items = kind.children().filter(|it| it.tag() == "Item");
    let items = items.map(|it| Ok((it.required("name")?, it.required("value")?)));
    let items: Vec<(String, i64)> = items.collect::<Result<_, Diagnostic>>()?;
    let is_plain = |name: &String| !name.contains(|c: char| c.is_control() || "\"\\?".contains(c));
    let names: BTreeSet<String> =
        items.iter().map(|item| item.0.to_lowercase()).filter(is_plain).collect();
    Ok((!items.is_empty() && names.len() == items.len()).then(|| items.into()))
}

/// What follows the name for each element, row by row: `[1,1]`, `[1,2]`. For a scalar, nothing.
fn read_indices(
    element: Element<'_>,
    sizes: &BTreeMap<&str, &str>,
    room: usize,
) -> Result<Vec<String>, Diagnostic> {
    let mut indices = vec![String::new()];
    for dimension in element.children().filter(|it| it.tag() == "Dimension") {
        let size = dimension
            .text("start")
            .or_else(|| sizes.get(dimension.text("valueReference")?).copied());
        let size: usize = (size.and_then(|size| size.parse().ok()))
            .ok_or_else(|| dimension.error("this dimension has no size"))?;
        if size.saturating_mul(indices.len()) > room {
            return Err(too_many(element));
        }
        let longer = indices.iter().flat_map(|outer| {
            let outer = outer.strip_suffix(']').map_or("[".to_owned(), |open| format!("{open},"));
            (1..=size).map(move |index| format!("{outer}{index}]"))
        });
        indices = longer.collect();
    }
    Ok(indices)
}

/// A value for each element, or one for all.
fn read_starts(kind: Element<'_>, native: Native, count: usize) -> Result<Vec<Number>, Diagnostic> {
    let stated = kind.text("start").filter(|text| !text.is_empty()).unwrap_or("0");
    let starts = stated.split_whitespace().map(|word| match (word, native.whole_range()) {
        (_, None) => word.parse().ok().map(Number::Float),
        ("true" | "false", _) => Some(Number::Int((word == "true").into())),
        (_, Some((least, most))) => {
            Some(Number::Int(word.parse::<i128>().ok()?.clamp(least.into(), most.into()) as i64))
        }
    });
    let starts: Option<Vec<Number>> = starts.collect();
    starts
        .filter(|starts| [1, count].contains(&starts.len()))
        .ok_or_else(|| kind.error("its `start` does not fit its type and size"))
}

#[derive(Clone, Copy)]
struct Element<'a> {
    node: Node<'a, 'a>,
    source: &'a Source,
}

impl<'a> Element<'a> {
    fn tag(self) -> &'a str {
        self.node.tag_name().name()
    }

    fn children(self) -> impl Iterator<Item = Self> {
        self.node.children().filter(Node::is_element).map(move |node| Self { node, ..self })
    }

    fn child(self, tag: &str) -> Option<Self> {
        self.children().find(|child| child.tag() == tag)
    }

    fn children_of(self, tag: &str) -> impl Iterator<Item = Self> + use<'a> {
        self.child(tag).into_iter().flat_map(Self::children)
    }

    /// FMI 2 says a type's or a variable's kind in a child, and FMI 3 in the element itself.
    fn kind(self, version: Version) -> Option<Self> {
        match version {
            Version::Fmi2 => self.children().find(|child| child.tag() != "Annotations"),
            Version::Fmi3 => Some(self),
        }
    }

    fn text(self, name: &str) -> Option<&'a str> {
        self.node.attribute(name).map(str::trim)
    }

    fn optional<T: FromStr>(self, name: &str) -> Result<Option<T>, Diagnostic> {
        let unreadable = |text| self.error(&format!("its `{name}` cannot be {text:?}"));
        self.text(name).map(|text| text.parse().map_err(|_| unreadable(text))).transpose()
    }

    fn required<T: FromStr>(self, name: &str) -> Result<T, Diagnostic> {
        let missing = || self.error(&format!("this `{}` has no `{name}`", self.tag()));
        self.optional(name)?.ok_or_else(missing)
    }

    fn error(self, text: &str) -> Diagnostic {
        let start = self.node.range().start + 1;
        Diagnostic::with_hints(text).at(self.source, start..start + self.tag().len())
    }
}
