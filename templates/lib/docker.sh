# shellcheck shell=bash
# What container.sh does for Docker and Podman.

jobgen_device_groups=
jobgen_keeps_groups=

# Passes in these variables, and those that job.sh has seen the job set. Other users can read a
# command line, so the engine gets only names, and takes the values from its environment.
jobgen_pass_variables() { # NAME...
    local jobgen_name jobgen_names=
    export USER=${USER:-$(id -un 2>/dev/null)}
    export LOGNAME=${LOGNAME:-$USER}
    for jobgen_name in USER LOGNAME HOME "$@" ${JOBGEN_EXPORTED-}; do
        [[ $jobgen_name =~ ^[A-Za-z][A-Za-z0-9_]*$ && $jobgen_name != LD_* ]] || continue
        if [[ ${!jobgen_name+set} && "$jobgen_names " != *" $jobgen_name "* ]]; then
            export "jobgen_host_$jobgen_name=${!jobgen_name}"
            jobgen_options+=(--env "jobgen_host_$jobgen_name")
            jobgen_names+=" $jobgen_name"
        fi
    done
    export JOBGEN_EXPORTED=$jobgen_names
}

# A container can be outside the job's cgroup, so it gets only the devices that this rank has. With
# `unconfined`, nothing hides GPUs from a rank but CUDA_VISIBLE_DEVICES.
jobgen_pass_devices() { # nvidia|amd|intel|habana|tpu [unconfined]
    case $1 in
        nvidia) jobgen_pass_nvidia_gpus "${2-}" ;;
        amd) jobgen_pass_amd_gpus ;;
        intel) jobgen_pass_intel_gpus ;;
        habana)
            jobgen_options+=(--runtime habana)
            jobgen_options+=(--env "HABANA_VISIBLE_DEVICES=${HABANA_VISIBLE_DEVICES:-all}")
            ;;
        tpu)
            # The driver pins memory, which only root may do beyond the limit.
            [[ $jobgen_runtime != docker ]] ||
                jobgen_options+=(--privileged --ulimit memlock=-1 --env TPU_NAME --env MODEL_DIR)
            ;;
    esac
}

# Given the GPUs that this rank sees, the container numbers them as the rank does.
jobgen_pass_nvidia_gpus() { # [unconfined]
    local gpu gpus=(all)
    if [[ -z $1 || ${CUDA_VISIBLE_DEVICES+set} ]] && command -v nvidia-smi >/dev/null; then
        mapfile -t gpus < <(jobgen_list_nvidia_gpus)
    fi
    if ((${#gpus[@]} == 0)); then
        echo "jobgen: nvidia-smi lists no GPU on $JOBGEN_NODE, so the container gets no GPU" >&2
    elif [[ $jobgen_runtime == podman ]]; then
        for gpu in "${gpus[@]}"; do jobgen_options+=(--device "nvidia.com/gpu=$gpu"); done
    elif [[ ${gpus[0]} == all ]]; then
        jobgen_options+=(--gpus all)
    else
        jobgen_options+=(--gpus "\"device=$(IFS=, && echo "${gpus[*]}")\"")
    fi
}

# Prints a UUID on each line. MIG instances take the place of their GPU, which comes before them.
jobgen_list_nvidia_gpus() {
    local line previous=
    while read -r line; do
        [[ $line =~ \(UUID:\ (.+)\) ]] || continue
        [[ -z $previous || ($line == MIG* && $previous == GPU-*) ]] || echo "$previous"
        previous=${BASH_REMATCH[1]}
    done < <(nvidia-smi -L)
    [[ -z $previous ]] || echo "$previous"
}

jobgen_pass_amd_gpus() {
    local device
    if [[ -r /dev/kfd ]]; then
        for device in /dev/dri/{card,renderD}*; do
            [[ ! -r $device ]] || jobgen_options+=(--device "$device")
        done
    else
        # The user may open none of them, so the job's own cannot be told from the others.
        jobgen_options+=(--device /dev/dri)
    fi
    jobgen_options+=(--device /dev/kfd)
    jobgen_device_groups=$(stat -c %g /dev/kfd /dev/dri/{card,renderD}* 2>/dev/null | sort -u) || :
    jobgen_keeps_groups=1
}

jobgen_pass_intel_gpus() {
    local device own=()
    for device in /dev/dri/{card,renderD}*; do
        [[ ! -r $device ]] || own+=(--device "$device")
    done
    # If the user may open none of them, the job's own cannot be told from the others.
    ((${#own[@]})) || own=(--device /dev/dri)
    jobgen_options+=("${own[@]}")
    # --device leaves out these links to the devices.
    [[ ! -d /dev/dri/by-path ]] || jobgen_bind --read-only /dev/dri/by-path
    jobgen_device_groups=$(stat -c %g /dev/dri/{card,renderD}* 2>/dev/null | sort -u) || :
    jobgen_keeps_groups=1
}

# `--volume` would create a missing source, owned by root.
jobgen_add_bind_options() { # SOURCE TARGET MODE; the last two may be empty
    if [[ $1$2 == *[,:]* ]]; then
        jobgen_add_quoted_mount "$1" "${2:-$1}" "$3"
    else
        jobgen_options+=(--mount "type=bind,src=$1,dst=${2:-$1}${3:+,ro}")
    fi
}

jobgen_run_image() { # IMAGE SCRIPT [ARGUMENT]...
    local +x group user=() init=(--init)
    jobgen_use_host_network
    if [[ $jobgen_runtime == docker ]]; then
        user=(--user "$(id -u):$(id -g)")
        # Groups go by number, since the image may lack a name such as `render`.
        for group in $(id -G) $jobgen_device_groups; do user+=(--group-add "$group"); done
    else
        jobgen_keep_groups
        # As process 1, the command would be deaf to the signals that it does not handle.
        jobgen_has_init_for_podman || init=(--pid host)
    fi
    # The container is the engine's child and not this script's, so it has to be stopped by name.
    jobgen_container=jobgen-$$-$RANDOM
    trap jobgen_stop_container EXIT
    trap 'trap "" TERM INT HUP; exit 143' TERM INT HUP
    "$jobgen_runtime" run --rm "${init[@]}" --name "$jobgen_container" --ipc host \
        "${user[@]}" "${jobgen_options[@]}" --workdir "$PWD" --entrypoint /bin/sh "$@" &
    wait $!
}

jobgen_has_option() { # REGEX
    local option regex="^($1)(=|\$)"
    for option in "${jobgen_options[@]}"; do
        [[ ! $option =~ $regex ]] || return 0
    done
    return 1
}

# Podman refuses a second --network beside the host's, even the same one.
jobgen_use_host_network() {
    jobgen_has_option '--net|--network' || jobgen_options+=(--network host)
}

# Podman refuses keep-groups beside any other group.
jobgen_keep_groups() {
    [[ -z $jobgen_keeps_groups ]] || jobgen_has_option --group-add ||
        jobgen_options+=(--group-add keep-groups)
}

# Podman's --init needs a program that not every installation has.
jobgen_has_init_for_podman() {
    local folders=(/usr{/local,}/lib{exec,}/podman) IFS=:
    PATH=$PATH:${folders[*]} type -P catatonit >/dev/null || jobgen_has_option --init-path
}

jobgen_stop_container() {
    trap '' TERM INT HUP
    "$jobgen_runtime" stop -t 5 "$jobgen_container" &>/dev/null || true
}
