#!/bin/sh
# nsys.sh nsys OPTION... -- COMMAND...
#
# nsys ends with its capture, but the rank has to last as long as the command. So the command leaves
# its process id in a file, and at its end its exit status too.

jobgen_note=$JOBGEN_JOB_DIR/nsys-command.$JOBGEN_RANK
# shellcheck disable=SC2016 # it is a script for the shell that runs the command
jobgen_noting='echo $$ >"$0"; "$@"; echo $$ $? >"$0"'

# The shell that writes the note takes the place of the first `--`.
jobgen_is_inserted=
for jobgen_word; do
    shift
    if [ "$jobgen_word" = -- ] && [ -z "$jobgen_is_inserted" ]; then
        jobgen_is_inserted=1
        # shellcheck disable=SC3028 # BASH is empty under another shell
        set -- "$@" "${BASH:-/bin/sh}" -c "$jobgen_noting" "$jobgen_note"
    else
        set -- "$@" "$jobgen_word"
    fi
done
"$@" || exit

read -r pid _ <"$jobgen_note"
trap 'kill -TERM "-$pid"; exit 143' TERM INT HUP
until read -r _ status <"$jobgen_note"; [ -n "$status" ] || ! kill -0 "$pid" 2>/dev/null; do sleep 1; done
read -r _ status <"$jobgen_note"
rm -f "$jobgen_note"
exit "${status:-1}"
