//! Filesets and substitutesets, as `files` and as commands.

use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use indexmap::IndexMap;

use super::element::{Element, Provenance, listed};
use super::parameter::HOME;
use super::sweep::Sweep;
use super::variable::Certainty;
use super::writer::Writer;
use crate::import::document::Value;
use crate::import::python::quoted;
use crate::import::{Home, holes, is_rooted};
use crate::model::layout;

/// One file of a `copy` or `link`. All texts have holes.
pub(super) struct Transfer {
    pub(super) source: String,
    folder: String,
    name: Option<String>,
}

impl Transfer {
    /// Its path in the job's folder, if that is the same for all jobs.
    pub(super) fn target_name(&self, sweep: &Sweep) -> Option<String> {
        let name = sweep.outcome(self.name.as_ref().unwrap_or(&self.source))?;
        let name = if self.name.is_some() { Path::new(&name) } else { Path::new(Path::new(&name).file_name()?) };
        Some(Path::new(&sweep.outcome(&self.folder)?).join(name).to_string_lossy().into_owned())
    }
}

pub(super) fn transfers(element: &Element, sweep: &Sweep, home: &Home) -> Vec<Transfer> {
    if !["copy", "link"].contains(&&*element.name) {
        return Vec::new();
    }
    let attribute = |name: &str| element.get(name).map(|text| sweep.marked(text));
    let beside_its_file = match &element.provenance {
        Provenance::Folder(folder) => match folder.strip_prefix(&home.folder) {
            Ok(way) => [holes::hole(HOME)]
                .into_iter()
                .chain(way.iter().map(|part| part.to_string_lossy().into_owned()))
                .collect::<Vec<_>>()
                .join("/"),
            Err(_) => folder.to_string_lossy().into_owned(),
        },
        _ => holes::hole(HOME),
    };
    let base = match attribute("file_path_ref") {
        _ if element.get("rel_path_ref") == Some("internal") => ".".to_owned(),
        Some(way) => joined(&beside_its_file, &way, sweep),
        None => beside_its_file,
    };
    let folder =
        attribute("source_dir").or(attribute("directory")).map_or(base.clone(), |folder| joined(&base, &folder, sweep));
    let names = attribute("name").unwrap_or_default();
    let mut names = listed(&names);
    let sources = holes::split(&sweep.marked(&element.text), element.untrimmed("separator").unwrap_or(","));
    let transfer = |source: &String| Transfer {
        source: joined(&folder, source, sweep),
        folder: attribute("target_dir").unwrap_or_default(),
        name: names.next().map(str::to_owned),
    };
    sources.iter().map(transfer).collect()
}

pub(super) fn joined(base: &str, path: &str, sweep: &Sweep) -> String {
    if is_rooted(path) || sweep.outcomes(path).first().is_some_and(|path| is_rooted(path)) {
        path.to_owned()
    } else {
        format!("{base}/{path}")
    }
}

/// Each text to look for and its replacement, which has holes.
pub(super) fn replacements(set: &Element, sweep: &Sweep) -> IndexMap<String, String> {
    set.all("sub").filter_map(|sub| replacement(sub, sweep)).collect()
}

fn replacement(sub: &Element, sweep: &Sweep) -> Option<(String, String)> {
    let written = sub.get("source").filter(|_| sub.get("mode") != Some("regex"))?;
    let source = sweep.outcome(&sweep.marked(written)).filter(|source| !source.is_empty())?;
    Some((source, sweep.marked(sub.untrimmed("dest").unwrap_or(&sub.text).trim())))
}

impl Writer<'_> {
    /// The items of `files`, and the commands that do the rest of the filesets' and substitutesets' work.
    pub(super) fn preparation(&mut self) -> (Vec<Value>, Vec<String>) {
        let (mut listed, mut lines) = (Vec::new(), Vec::new());
        let step = self.step;
        for element in &step.files {
            if element.name == "prepare" {
                lines.extend(self.operation(element, false));
            }
            for transfer in transfers(element, &step.sweep, self.home) {
                let target = transfer.target_name(&step.sweep);
                if element.provenance == Provenance::Stock || target.as_ref().is_some_and(|name| self.is_script(name)) {
                    continue;
                }
                if self.is_reserved(target.as_deref(), element) {
                    continue;
                }
                if let Some(path) = self.as_listed(&transfer, element) {
                    listed.push(Value::Fields(vec![("path", path), ("copy", "true".to_owned())]));
                } else {
                    let line = self.transfer_command(&transfer, element.name == "link");
                    lines.extend(self.if_active(element, line));
                }
            }
        }
        for set in &step.substitutesets {
            lines.extend(self.substitutions(set));
        }
        (listed, lines)
    }

    fn is_script(&self, name: &str) -> bool {
        self.step.submission.as_ref().is_some_and(|submission| submission.files.iter().any(|own| own == name))
    }

    fn is_reserved(&mut self, name: Option<&str>, element: &Element) -> bool {
        let name = name.filter(|name| layout::is_reserved(name) && self.step.element.get("work_dir").is_none());
        name.inspect(|name| {
            self.unconverted(&element.place, &format!("jobgen keeps its own `{name}` in a job's folder; rename yours"));
        })
        .is_some()
    }

    /// `files` keeps a path below the job file as it is, where JUBE keeps only the name.
    fn as_listed(&mut self, transfer: &Transfer, element: &Element) -> Option<String> {
        let path = transfer.source.strip_prefix(&holes::hole(HOME))?.strip_prefix('/')?;
        let outcomes = self.step.sweep.outcomes(path);
        let is_plain = element.name == "copy"
            && (transfer.name.is_none() && transfer.folder.is_empty())
            && element.get("active").or(self.step.element.get("work_dir")).is_none()
            && !outcomes.is_empty()
            && !outcomes.iter().any(|path| path.contains(['/', '$']));
        match &self.home.below_job_file {
            Some(_) if is_plain && self.home.holds_job_file() => Some(self.text(path)),
            None if is_plain => Some(self.text(&transfer.source)),
            _ => None,
        }
    }

    fn transfer_command(&mut self, transfer: &Transfer, is_link: bool) -> String {
        let target = match (&transfer.name, &*transfer.folder) {
            (Some(name), "") => name.clone(),
            (None, "") => ".".to_owned(),
            (name, folder) => format!("{folder}/{}", name.as_deref().unwrap_or_default()),
        };
        let folder = target.rsplit_once('/').map(|(folder, _)| folder).filter(|folder| !folder.is_empty());
        let source = match transfer.source.strip_prefix("./") {
            // A relative link would be read from the folder that holds it.
            Some(below) if is_link && folder.is_some() => format!("\"$PWD\"/{}", self.path(below)),
            _ => self.path(&transfer.source),
        };
        let make_folder = folder.map(|folder| format!("mkdir -p {}; ", self.path(folder))).unwrap_or_default();
        format!("{make_folder}{} {source} {}", if is_link { "ln -sfn" } else { "cp -Rp" }, self.path(&target))
    }

    /// The user's input files stay as they are, so `sed` fills them in.
    fn substitutions(&mut self, set: &Element) -> Vec<String> {
        let sweep = &self.step.sweep;
        let path = |iofile: &Element, attribute| sweep.marked(iofile.get(attribute).unwrap_or_default());
        // A later file of the same name replaces an earlier one, unless it adds to it.
        let mut iofiles = IndexMap::new();
        for (index, iofile) in set.all("iofile").enumerate() {
            iofiles.insert((path(iofile, "out"), (iofile.get("out_mode") == Some("a")).then_some(index)), iofile);
        }
        let fits_sed = |source: &String| !source.contains('\n');
        let mut pairs = replacements(set, sweep);
        pairs.retain(|source, _| fits_sed(source));
        for sub in set.all("sub").filter(|sub| replacement(sub, sweep).is_none_or(|(source, _)| !fits_sed(&source))) {
            self.unconverted(&sub.place, "the `source` of this `sub` is not one fixed line of text");
        }
        let mut lines = Vec::new();
        for ((output, added), iofile) in iofiles {
            let (input, name) = (path(iofile, "in"), sweep.outcome(&output));
            let is_script =
                iofile.provenance == Provenance::Stock || name.as_ref().is_some_and(|name| self.is_script(name));
            if is_script || self.is_reserved(name.as_deref(), iofile) {
                continue;
            }
            let edits: Vec<String> = pairs.iter().map(|(source, replacement)| self.edit(source, replacement)).collect();
            let edits = if edits.is_empty() {
                "''".to_owned()
            } else {
                edits.join(if edits.len() > 2 { " \\\n    " } else { " " })
            };
            let (from, to) = (self.path(&input), self.path(&output));
            lines.push(match added {
                _ if input == output => format!("sed -i {edits} {from}"),
                Some(_) => format!("sed {edits} {from} >>{to}"),
                None => format!("sed {edits} {from} >{to}"),
            });
            if input != output && self.may_be_program(&input) {
                lines.push(format!("chmod --reference={from} {to}"));
            }
        }
        lines
    }

    /// JUBE gives the result the permissions of the input.
    fn may_be_program(&self, input: &str) -> bool {
        let name =
            self.step.sweep.outcome(input).and_then(|path| Some(self.home.folder.join(Path::new(&path).file_name()?)));
        name.and_then(|path| path.metadata().ok()).is_none_or(|facts| facts.permissions().mode() & 0o100 != 0)
    }

    fn edit(&mut self, source: &str, replacement: &str) -> String {
        const SPECIAL: [(char, &str); 4] = [('\\', r"\\"), ('&', r"\&"), ('|', r"\|"), ('\n', r"\n")];
        let pattern = source.chars().map(|character| match character {
            '.' | '*' | '[' | '^' | '$' | '\\' => format!("\\{character}"),
            '|' => "[|]".to_owned(),
            _ => character.to_string(),
        });
        let escaped = SPECIAL.iter().fold(replacement.to_owned(), |text, (special, escape)| {
            holes::replace(&text, &special.to_string(), escape)
        });
        let script = holes::replace(&format!("s|{}|{escaped}|g", pattern.collect::<String>()), "'", r"'\''");
        let sweep = &self.step.sweep;
        let filters = |name: &str| {
            let (variable, values) = (&sweep.variables[name], sweep.variables[name].values());
            let may_occur = |special: char| {
                variable.certainty == Certainty::None || values.iter().any(|value| value.contains(special))
            };
            let filter = |(special, escape): &(char, &str)| {
                format!(" | replace(from={}, to={})", quoted(&special.to_string()), quoted(escape))
            };
            SPECIAL.iter().filter(|(special, _)| may_occur(*special)).map(filter).collect()
        };
        format!("-e '{}'", self.template(&script, filters))
    }
}
