# append.py N: one string grows by N lines, through realloc.
import sys


def grow(lines):
    s = ""
    for i in range(lines):
        s += "line %d\n" % i
    return s


print(len(grow(int(sys.argv[1]))))
