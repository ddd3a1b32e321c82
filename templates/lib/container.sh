# shellcheck shell=bash
# Enters a container, where wrap.sh runs the command. launch.sh loads this with:
# source container.sh RUNTIME
#
# Where srun enters the container, job.sh loads it instead.

jobgen_runtime=$1
jobgen_options=()
jobgen_bind_sources=() jobgen_bind_targets=() jobgen_bind_modes=()

case $jobgen_runtime in
    docker | podman) source "$JOBGEN_LIB/docker.sh" ;;
    podman-hpc) source "$JOBGEN_LIB/podman-hpc.sh" ;;
    pyxis) source "$JOBGEN_LIB/pyxis.sh" ;;
    shifter) source "$JOBGEN_LIB/shifter.sh" ;;
    uenv) source "$JOBGEN_LIB/uenv.sh" ;;
    *) source "$JOBGEN_LIB/apptainer.sh" ;;
esac

# Without a target, the folder keeps its path. Docker refuses two binds to one place, so a bind
# replaces an earlier one with its target.
jobgen_bind() { # [--read-only] SOURCE [TARGET]
    local i mode='' new=$((jobgen_bind_count++))
    [[ $1 != --read-only ]] || { mode=ro && shift; }
    for i in "${!jobgen_bind_sources[@]}"; do
        [[ ${jobgen_bind_targets[i]:-${jobgen_bind_sources[i]}} != "${2:-$1}" ]] ||
            unset "jobgen_bind_sources[i]"
    done
    jobgen_bind_sources[new]=$1 jobgen_bind_targets[new]=${2-} jobgen_bind_modes[new]=$mode
}

jobgen_run_in_container() { # IMAGE [OPTION]...
    local +x name variables=()
    jobgen_add_binds
    for name in "${!JOBGEN_@}" "${!CUDA_VISIBLE@}" "${!ROCR_VISIBLE@}" "${!ZE_AFFINITY@}" \
        "${!ZE_FLAT_DEVICE@}" "${!ZE_ENABLE_PCI@}"; do
        variables+=("$name=${!name}")
    done
    jobgen_options+=("${@:2}")
    jobgen_run_image "$1" "$JOBGEN_JOB_DIR/wrap.sh" "${variables[@]}"
}

# Leaves the options for srun in JOBGEN_CONTAINER.
jobgen_prepare_srun() { # IMAGE [OPTION]...
    jobgen_add_binds
    jobgen_options+=("${@:2}")
    jobgen_add_image_options "$1"
    # shellcheck disable=SC2034 # job.sh reads it
    JOBGEN_CONTAINER=("${jobgen_options[@]}")
}

jobgen_add_binds() {
    local i
    for i in "${!jobgen_bind_sources[@]}"; do
        jobgen_add_bind_options \
            "${jobgen_bind_sources[i]}" "${jobgen_bind_targets[i]}" "${jobgen_bind_modes[i]}"
    done
}

# `render` refuses such a path too, but cannot know what a variable in it will hold.
jobgen_refuse_bind() { # SOURCE WHAT
    echo "jobgen: $jobgen_runtime cannot bind $1: its paths cannot hold $2" >&2
    exit 2
}

# `--mount` takes CSV, in which a path with a comma or a colon can be quoted.
jobgen_add_quoted_mount() { # SOURCE TARGET [ro]
    jobgen_options+=(--mount "type=bind,\"src=$1\",\"dst=$2\"${3:+,ro}")
}

# The run holds the job's folder and this library.
jobgen_bind "${JOBGEN_LIB%/*}"
