# Counts the words of a text and parses the log lines in it, with built-in commands only.
declare -A count bytes
declare -a longest

shorten() {
    local word=${1,,}
    word=${word%.}
    stem=${word/%ing/}
}

while read -r -a words; do
    if [[ ${words[*]} =~ status=([0-9]+)\ bytes=([0-9]+) ]]; then
        ((bytes[${BASH_REMATCH[1]}] += BASH_REMATCH[2]))
        continue
    fi
    for word in "${words[@]}"; do
        shorten "$word"
        count[w$stem]=$((${count[w$stem]:-0} + 1))
        case $stem in
        [a-m]*) longest[${#stem}]=$stem ;;
        esac
    done
done <"$1"

for status in 200 300 400 500; do
    printf '%s %d\n' "$status" "${bytes[$status]}"
done
echo "${#count[@]}" "${longest[@]}"
