# shellcheck shell=bash
# Bash completion for vasculum. Commands, options and keys come from the program's own help.
_vasculum() {
    local word=$2 before=$3 words=
    if ((COMP_CWORD == 1)); then
        words=$("$1" --help | sed -n 's/^  vasculum \([a-z]*\) .*/\1/p')
    elif [[ $before == --format ]]; then
        words="nifti vtk tck mat csv"
    elif [[ $before == --set ]]; then
        words=$("$1" "${COMP_WORDS[1]}" --help | sed -n 's/^| .\([a-z_.]*\). |.*/\1=/p')
        compopt -o nospace 2>/dev/null
    elif [[ $word == -* ]]; then
        words="--help $("$1" "${COMP_WORDS[1]}" --help | sed 1q | grep -oE -- '-o|--[a-z-]+')"
    fi
    mapfile -t COMPREPLY < <(compgen -W "$words" -- "$word")
}
complete -o default -F _vasculum vasculum
