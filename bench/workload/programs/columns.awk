# Sums the log lines of a text by hour and status, and counts the pairs of words in its prose.
/^\[/ {
    split($1, clock, ":")
    sub(/bytes=/, "", $5)
    traffic[clock[1], $4] += $5
    depth += split($3, parts, "/")
    next
}
{
    for (i = 1; i <= NF; i++) {
        word = tolower($i)
        vowels += gsub(/[aeiou]/, "", word)
        if (++pairs[previous, word] == 50)
            printf "%-16s %-16s %d\n", previous, word, NR
        previous = substr(word, 1, 3)
    }
}
END {
    for (key in traffic)
        total += sqrt(traffic[key])
    printf "%d lines, %d vowels, %d levels, %.0f\n", NR, vowels, depth, total
}
