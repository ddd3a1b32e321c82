//! `#SBATCH` lines.

use super::{Request, Setting, clock};
use crate::error::{Error, Result};
use crate::input::Text;
use crate::model::layout::{STDERR, STDOUT};

const SHORT_OPTIONS: [(&str, &str); 26] = [
    ("-A", "--account"),
    ("-a", "--array"),
    ("-B", "--extra-node-info"),
    ("-b", "--begin"),
    ("-C", "--constraint"),
    ("-c", "--cpus-per-task"),
    ("-D", "--chdir"),
    ("-d", "--dependency"),
    ("-e", "--error"),
    ("-G", "--gpus"),
    ("-H", "--hold"),
    ("-J", "--job-name"),
    ("-L", "--licenses"),
    ("-M", "--clusters"),
    ("-m", "--distribution"),
    ("-N", "--nodes"),
    ("-n", "--ntasks"),
    ("-O", "--overcommit"),
    ("-o", "--output"),
    ("-p", "--partition"),
    ("-q", "--qos"),
    ("-s", "--oversubscribe"),
    ("-t", "--time"),
    ("-W", "--wait"),
    ("-w", "--nodelist"),
    ("-x", "--exclude"),
];

/// Options that limits are checked against or values derived from, so that a directive must not contradict them.
const RESOURCE_OPTIONS: [(&str, &str); 6] = [
    ("--nodes", "nodes"),
    ("--ntasks", "tasks"),
    ("--ntasks-per-node", "tasks_per_node"),
    ("--cpus-per-task", "cpus_per_task"),
    ("--time", "time"),
    ("--partition", "queue"),
];

pub(super) fn canonical(option: &str) -> Result<String> {
    let long = SHORT_OPTIONS.iter().find(|(short, _)| *short == option).map_or(option, |(_, long)| long);
    let instead = match long {
        "--output" | "--error" | "--open-mode" => "a job's logs are job.out and job.err in its folder",
        "--chdir" => "use `workdir`",
        "--array" => "make the index a parameter, such as `index: {from: 0, to: 9}`",
        "--wait" => "use `jobgen submit --wait`",
        "--wrap" | "--test-only" | "--quiet" | "-Q" => "remove it",
        _ => return Ok(long.to_owned()),
    };
    Err(Error::input(format!("jobgen could not follow a job with `{long}`")).help(instead))
}

pub(super) fn header(request: &Request<'_>, extra: &[(Setting, &Text)]) -> Result<Vec<String>> {
    let mut settings = from_resources(request)?;
    for (setting, source) in extra {
        let Some(own) = settings.iter_mut().find(|own| own.option == setting.option) else {
            settings.push(setting.clone());
            continue;
        };
        if let Some((option, resource)) = RESOURCE_OPTIONS.iter().find(|(option, _)| *option == own.option) {
            let error = source.error(format!("`{option}` is already set by the resource `{resource}`"));
            return Err(error.help(format!("set `{resource}` under `resources` instead")));
        }
        *own = match (&own.value, &setting.value) {
            // Another generic resource, such as `nvme:1`, must not cost the job its GPUs.
            (Some(gpus), Some(other)) if own.option == "--gres" && !other.contains("gpu") => {
                Setting::new("--gres", format!("{gpus},{other}"))
            }
            _ => setting.clone(),
        };
    }
    Ok(settings.iter().map(line).collect())
}

fn from_resources(request: &Request<'_>) -> Result<Vec<Setting>> {
    let resources = request.resources;
    let tasks =
        resources.tasks.filter(|_| request.tasks_given || resources.nodes.and(resources.tasks_per_node).is_some());
    let memory = |mib: u64| if mib.is_multiple_of(1024) { format!("{}G", mib / 1024) } else { format!("{mib}M") };
    let settings = [
        Some(Setting::new("--job-name", request.name)),
        Setting::optional("--account", resources.account.as_ref()),
        Setting::optional("--partition", resources.queue.as_ref()),
        Setting::optional("--qos", resources.qos.as_ref()),
        Setting::optional("--reservation", resources.reservation.as_ref()),
        Setting::optional("--nodes", resources.nodes),
        Setting::optional("--ntasks", tasks),
        Setting::optional("--ntasks-per-node", resources.tasks_per_node),
        Setting::optional("--cpus-per-task", resources.cpus_per_task),
        Setting::optional("--gres", resources.gpus_per_node.filter(|gpus| *gpus > 0).map(|gpus| format!("gpu:{gpus}"))),
        Setting::optional("--mem", resources.memory_per_node_mib.map(memory)),
        (resources.exclusive == Some(true)).then(|| Setting::flag("--exclusive")),
        Setting::optional("--time", resources.time_limit_s.map(clock)),
        Setting::optional("--mail-user", resources.mail.as_ref()),
        resources.mail.as_ref().map(|_| Setting::new("--mail-type", "END,FAIL")),
        Some(Setting::new("--output", log_path(request, STDOUT)?)),
        Some(Setting::new("--error", log_path(request, STDERR)?)),
        // Otherwise a second submission of the job would empty the first one's logs.
        Some(Setting::new("--open-mode", "append")),
    ];
    Ok(settings.into_iter().flatten().collect())
}

/// Relative, so that a copied folder keeps its own logs. But Slurm joins a relative path to the folder and then
/// expands `%` in the whole, which only an absolute path can prevent.
fn log_path(request: &Request<'_>, file: &str) -> Result<String> {
    let folder = request.job_dir.to_string_lossy();
    if folder.contains('\\') {
        let error = Error::input(format!("Slurm cannot write logs under `{folder}`, as the path holds a backslash"));
        return Err(error.help("render into another folder with --out"));
    }
    Ok(if folder.contains('%') { format!("{}/{file}", folder.replace('%', "%%")) } else { file.to_owned() })
}

fn line(setting: &Setting) -> String {
    let Some(value) = &setting.value else { return setting.option.clone() };
    let joint = if setting.option.starts_with("--") { '=' } else { ' ' };
    if !value.is_empty() && value.chars().all(|c| c.is_ascii_alphanumeric() || "_-.,:/@+=%".contains(c)) {
        format!("{}{joint}{value}", setting.option)
    } else {
        format!("{}{joint}\"{}\"", setting.option, value.replace('\\', r"\\").replace('"', "\\\""))
    }
}
