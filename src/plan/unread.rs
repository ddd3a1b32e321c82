//! Warns of parameters that nothing reads: a sweep over one runs the same job again and again.

use std::collections::HashSet;

use crate::error::Warnings;
use crate::input::words;
use crate::model::Variable;

/// A value that only follows from others, such as a label for the table, is not among the `axes`.
pub(crate) fn warn_of_unread(variables: &[Variable], axes: &[String], used: &HashSet<String>, warnings: &mut Warnings) {
    let unread = variables.iter().filter(|variable| !variable.is_resource && !used.contains(&variable.name));
    for Variable { name, origin, .. } in unread {
        let (problem, help) = match words::resource_for(name) {
            Some(resource) => ("is a parameter that nothing reads", format!("did you mean the resource `{resource}`?")),
            None if axes.contains(name) => (
                "is swept, but nothing reads it",
                format!("did you mean `{{{{ {name} }}}}`? To run a job again, use `repeat`"),
            ),
            None => continue,
        };
        warnings.add_with(format!("`{name}` {problem}"), |message| origin.key().error(message).help(help));
    }
}
