//! The filters and functions that jobgen adds to Tera.

use std::cell::RefCell;
use std::path::Path;

use tera::{Error, Kwargs, State, Tera, TeraResult, Value};

use super::{units, value};

/// Stands before and after each printed value. No text that we accept holds it.
pub(super) const MARK: char = '\0';
/// Starts the message of a `known` failure; the path follows.
pub(super) const UNKNOWN: &str = "unknown name ";

thread_local! {
    /// Tera cannot return an expression's value, so the `capture` filter leaves it here.
    pub(super) static CAPTURED: RefCell<Option<Value>> = const { RefCell::new(None) };
}

pub(super) fn register(tera: &mut Tera) {
    tera.register_filter("capture", |value: &Value, _: Kwargs, _: &State<'_>| {
        CAPTURED.set(Some(value.clone()));
        String::new()
    });
    tera.register_filter("known", |value: &Value, arguments: Kwargs, _: &State<'_>| {
        if value.is_undefined() {
            return Err(Error::message(format!("{UNKNOWN}{}", arguments.must_get::<&str>("path")?)));
        }
        Ok(value.clone())
    });
    tera.register_filter("typed", |value: &Value, _: Kwargs, _: &State<'_>| typed(value));
    tera.register_filter("tested", |value: &Value, _: Kwargs, _: &State<'_>| tested(value));
    tera.register_filter("switched", |value: &Value, _: Kwargs, _: &State<'_>| switched(value));
    tera.register_filter("printed", |value: &Value, arguments: Kwargs, _: &State<'_>| {
        printed(value, arguments.must_get::<usize>("tag")?)
    });
    tera.register_filter("raw", |value: &Value, _: Kwargs, _: &State<'_>| match value.as_array() {
        Some(items) => Value::from(items.iter().map(as_code).collect::<Vec<_>>()),
        None => as_code(value),
    });
    // Tera's own leaves null alone, but a resource that no layer sets is null.
    tera.register_filter("default", |value: &Value, arguments: Kwargs, _: &State<'_>| {
        let falsy = arguments.get::<bool>("boolean")?.unwrap_or(false) && !value.is_truthy();
        if value.is_undefined() || value.is_none() || falsy { arguments.must_get("value") } else { Ok(value.clone()) }
    });
    tera.register_filter("min", |items: &[Value], _: Kwargs, _: &State<'_>| extreme(items, 1.0));
    tera.register_filter("max", |items: &[Value], _: Kwargs, _: &State<'_>| extreme(items, -1.0));
    tera.register_filter("basename", |path: &str, _: Kwargs, _: &State<'_>| {
        Path::new(path).file_name().unwrap_or_default().to_string_lossy().into_owned()
    });
    tera.register_filter("stem", |path: &str, _: Kwargs, _: &State<'_>| {
        Path::new(path).file_stem().unwrap_or_default().to_string_lossy().into_owned()
    });
}

fn typed(value: &Value) -> Value {
    value.as_str().and_then(value::typed).unwrap_or_else(|| value.clone())
}

/// Like [`typed`], with `yes`, `no`, `on` and `off` as booleans.
fn switched(value: &Value) -> Value {
    value.as_str().and_then(|text| units::switch(text).ok()).map_or_else(|| typed(value), Value::from)
}

/// A value as a condition sees it. One that holds keeps its spelling, since `a or b` may print it.
pub(super) fn tested(value: &Value) -> Value {
    let meaning = switched(value);
    if meaning.is_truthy() { value.clone() } else { meaning }
}

fn as_code(value: &Value) -> Value {
    if value.is_none() { value.clone() } else { Value::safe_string(&value.to_string()) }
}

/// A value between marks, with the number of its tag, so that the caller can quote it for where it lands.
fn printed(value: &Value, tag: usize) -> TeraResult<String> {
    if let Some(items) = value.as_array() {
        return Ok(items.iter().map(|item| printed(item, tag)).collect::<TeraResult<Vec<_>>>()?.join(" "));
    }
    if value.is_none() || value.is_undefined() {
        return Err(Error::message("this has no value; set one, or add `| default(value=…)`"));
    }
    if let Some(map) = value.as_map() {
        let keys: Vec<String> = map.keys().map(ToString::to_string).collect();
        return Err(Error::message(format!("this is a map; name one of its keys: {}", keys.join(", "))));
    }
    let is_code = value.is_string() && value.is_safe();
    Ok(if is_code { value.to_string() } else { format!("{MARK}{tag}:{value}{MARK}") })
}

fn extreme(items: &[Value], sign: f64) -> TeraResult<Value> {
    let numbers: Option<Vec<(f64, &Value)>> =
        items.iter().map(|item| Some((value::number(&item.to_string())? * sign, item))).collect();
    let least = numbers.and_then(|numbers| numbers.into_iter().min_by(|a, b| a.0.total_cmp(&b.0)));
    least.map(|(_, item)| item.clone()).ok_or_else(|| Error::message("expected a list of numbers"))
}
