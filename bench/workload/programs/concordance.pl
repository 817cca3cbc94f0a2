# Indexes the words of a text, and sums up the lines of a log that are mixed into it.
use strict;
use warnings;

my (%lines_of, %pairs, %traffic, $rewritten);
while (my $line = <>) {
    if (my ($hour, $path, $status, $bytes) = $line =~ m{^\[(\d+):[\d:]+\] GET /(\S+) status=(\d+) bytes=(\d+)}) {
        $traffic{$status}{$hour} += $bytes + length join '.', reverse split m{/}, $path;
        next;
    }
    my @words = map { lc } $line =~ /([^\s.]+)/g;
    push @{ $lines_of{$_} }, $. for @words;
    $pairs{"$words[$_ - 1] $words[$_]"}++ for 1 .. $#words;
    $rewritten += $line =~ s/\b(\w)(\w*ing)\b/\u$2$1/g;
}

my @common = sort { @{ $lines_of{$b} } <=> @{ $lines_of{$a} } or $a cmp $b } keys %lines_of;
printf "%-20s %6d %d\n", $_, scalar @{ $lines_of{$_} }, $lines_of{$_}[-1] for @common;
print "$_ $pairs{$_}\n" for sort grep { $pairs{$_} > 3 } keys %pairs;
for my $status (sort keys %traffic) {
    print join(' ', $status, map { "$_=$traffic{$status}{$_}" } sort keys %{ $traffic{$status} }), "\n";
}
print "$rewritten\n";
