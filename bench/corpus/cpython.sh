#!/bin/sh
# Runs one module of CPython's test suite, and prints each test's result but no times.
PYTHONMALLOC=malloc PYTHONHASHSEED=1 PYTHONDONTWRITEBYTECODE=1 /usr/bin/python3.11 -m test -v "test_$1" > log 2>&1
grep -a 'hoist: ' log >&2
grep -aoE '^test\w* \([a-zA-Z0-9_.]+\)|\.\.\. (ok|skipped|FAIL|ERROR|expected failure)|^Ran [0-9]+ tests?|^(OK|FAILED).*' log
grep -aq '^Ran [1-9]' log
