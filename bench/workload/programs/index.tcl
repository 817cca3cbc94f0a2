# Builds an index of a text's words, and measures the edit distances between the commonest.
proc distance {a b} {
    set row {}
    for {set j 0} {$j <= [string length $b]} {incr j} {lappend row $j}
    foreach x [split $a {}] {
        set next [list [expr {[lindex $row 0] + 1}]]
        foreach y [split $b {}] diagonal [lrange $row 0 end-1] above [lrange $row 1 end] {
            lappend next [expr {min($above + 1, [lindex $next end] + 1, $diagonal + ($x ne $y))}]
        }
        set row $next
    }
    return [lindex $row end]
}

proc main {path} {
    set file [open $path]
    fconfigure $file -encoding utf-8
    while {[gets $file line] >= 0} {
        incr number
        if {[regexp {status=(\d+) bytes=(\d+)} $line -> status bytes]} {
            dict incr traffic $status $bytes
            continue
        }
        foreach word [split [string tolower [string trimright $line .]]] {
            dict lappend index $word $number
        }
    }
    set counts [dict map {word lines} $index {llength $lines}]
    set common [lrange [dict keys [lsort -stride 2 -index 1 -integer -decreasing $counts]] 0 [expr {$number / 200}]]
    foreach a $common {
        foreach b $common {incr total [distance $a $b]}
    }
    puts "[dict size $index] words, distance $total, $traffic"
}

main [lindex $argv 0]
