# Rearranges the log lines of a text, and rewrites its prose.
/^\[/ {
    s/^\[([0-9]+):([0-9]+):[0-9]+\] GET ([^ ]+) status=([0-9]+)/\4 \3 at \1h\2/
    :slash
    s,/([^/ ]+), <\1>,
    t slash
    b
}
s/\<([[:alpha:]]+)ing\>/\U\1/g
s/(ch|sh|th)([aeiou]+)/\2\1/g
y/abc/bca/
