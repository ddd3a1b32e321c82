//! The options of `qsub` in PBS, and in Torque where they differ.

use indexmap::IndexMap;

use super::array;
use super::options::{self, Setting, Word};
use super::request::{Reader, is_count};
use crate::error::Result;

pub(super) fn word(word: &str) -> Word<'_> {
    options::short(word, "GIVXfhz", str::to_owned)
}

pub(super) fn read(reader: &mut Reader<'_>) -> Result<()> {
    reader.take_name_and_folder("-N", "-d");
    reader.drop_logs(&["-o", "-e", "-j"]);
    reader.take_words(&[("-q", "queue"), ("-A", "account"), ("-M", "mail")])?;
    reader.request.shell = reader.take("-S").and_then(|shell| shell.value);
    if let Some(events) =
        reader.take("-m").filter(|events| !reader.has("mail") || !["ae", "ea"].contains(&events.text()))
    {
        reader.keep(events);
    }
    for (option, variable) in [("-J", "PBS_ARRAY_INDEX"), ("-t", "PBS_ARRAYID")] {
        if let Some(indices) = reader.take(option) {
            array::read(reader, indices.text(), variable, &indices)?;
        }
    }
    let mut wanted = resource_list(reader);
    if let Some((time, setting)) = wanted.shift_remove("walltime") {
        reader.set_time(&time, &setting)?;
    }
    // Chunks of different kinds stay as they are written.
    if let Some((chunks, setting)) = wanted.get("select").filter(|(chunks, _)| !chunks.contains('+')).cloned() {
        wanted.shift_remove("select");
        select(reader, &chunks, &setting)?;
    }
    if let Some((nodes, setting)) = wanted.shift_remove("nodes") {
        torque_nodes(reader, &nodes, &setting)?;
    }
    for (name, (value, setting)) in wanted {
        match (&*name, &*value) {
            ("place", _) => place(reader, &value, &setting),
            // For the whole job, which PBS does not allow beside `select`.
            ("mem", _) if reader.number("nodes") == Some(1) && reader.set_memory(&value, &setting) => {}
            (_, "") => reader.keep(setting.with(name)),
            _ => reader.keep(setting.with(format!("{name}={value}"))),
        }
    }
    Ok(())
}

fn place(reader: &mut Reader<'_>, rules: &str, from: &Setting) {
    let (exclusive, others): (Vec<&str>, Vec<&str>) = rules.split(':').partition(|rule| *rule == "excl");
    if !exclusive.is_empty() {
        reader.set("exclusive", "true", from);
    }
    let is_spread = reader.has("nodes") && reader.number("nodes") != Some(1);
    let jobgens_own: &[&str] = if is_spread { &["scatter"] } else { &[] };
    if others != jobgens_own {
        reader.keep(from.with(format!("place={rules}")));
    }
}

/// The values that all `-l` options give, by name. A comma that no `name=` follows is part of a value.
fn resource_list(reader: &mut Reader<'_>) -> IndexMap<String, (String, Setting)> {
    let mut wanted = IndexMap::new();
    for setting in reader.take_all("-l") {
        let items: Vec<&str> = setting.text().split(',').collect();
        for item in items.chunk_by(|_, next| !next.contains('=')).map(|pieces| pieces.join(",")) {
            let (name, value) = item.split_once('=').unwrap_or((&item, ""));
            wanted.insert(name.trim().to_owned(), (value.to_owned(), setting.clone()));
        }
    }
    wanted
}

/// A chunk is taken for a node.
fn select(reader: &mut Reader<'_>, chunks: &str, from: &Setting) -> Result<()> {
    let mut parts = chunks.split(':').peekable();
    reader.set_count("nodes", parts.next_if(|count| !count.contains('=')).unwrap_or("1"), from)?;
    let pairs = parts.map(|part| part.split_once('=').ok_or_else(|| from.refusal(part, "`name=value` in a chunk")));
    let mut chunk: IndexMap<&str, &str> = pairs.collect::<Result<_>>()?;
    for (name, resource) in [("mpiprocs", "tasks_per_node"), ("ngpus", "gpus_per_node")] {
        if let Some(count) = chunk.shift_remove(name) {
            reader.set_count(resource, count, from)?;
        }
    }
    if chunk.get("mem").is_some_and(|memory| reader.set_memory(memory, from)) {
        chunk.shift_remove("mem");
    }
    let (cores, ranks) =
        (chunk.get("ncpus").and_then(|cores| cores.parse::<u32>().ok()), reader.number("tasks_per_node"));
    match (chunk.get("ompthreads"), cores.zip(ranks)) {
        (Some(threads), _) => reader.set_count("cpus_per_task", threads, from)?,
        (None, Some((cores, ranks))) if cores >= ranks && cores.is_multiple_of(ranks) => {
            reader.set("cpus_per_task", (cores / ranks).to_string(), from);
        }
        _ => {}
    }
    if cores.is_some() && cores == reader.number("cpus_per_task").and_then(|each| each.checked_mul(ranks?)) {
        chunk.shift_remove("ncpus");
    }
    if !chunk.is_empty() {
        let pairs: Vec<String> = chunk.iter().map(|(name, value)| format!("{name}={value}")).collect();
        reader.keep(from.with(format!("select={}", pairs.join(":"))));
    }
    Ok(())
}

/// `2:ppn=12:gpus=2`
fn torque_nodes(reader: &mut Reader<'_>, nodes: &str, from: &Setting) -> Result<()> {
    let (count, properties) = nodes.split_once(':').unwrap_or((nodes, ""));
    if !is_count(count) || nodes.contains('+') {
        reader.keep(from.with(format!("nodes={nodes}")));
        return Ok(());
    }
    reader.set_count("nodes", count, from)?;
    for property in properties.split(':').filter(|property| !property.is_empty()) {
        match property.split_once('=') {
            Some(("ppn", ranks)) => reader.set_count("tasks_per_node", ranks, from)?,
            Some(("gpus", gpus)) => reader.set_count("gpus_per_node", gpus, from)?,
            _ => reader.unconverted(from, &format!("the node property `{property}`; add it as `-l select=NAME=VALUE`")),
        }
    }
    reader
        .findings
        .warn(from.place.error("jobgen asks for these nodes with `-l select`, which PBS knows and Torque does not"));
    reader.request.comments.insert("nodes", "was `-l nodes`; asked for with `-l select`".to_owned());
    Ok(())
}
