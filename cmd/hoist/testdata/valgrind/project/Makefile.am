# The errors are in a shared library that is not installed, so each test is a script of libtool's.
lib_LTLIBRARIES = libplanted.la
libplanted_la_SOURCES = planted.c
libplanted_la_CFLAGS = -w -fno-builtin -Dmain=planted

check_PROGRAMS = clean_test overflow_test leaks_test
clean_test_SOURCES = driver.c
overflow_test_SOURCES = driver.c
leaks_test_SOURCES = driver.c
LDADD = libplanted.la
TESTS = $(check_PROGRAMS)

@VALGRIND_CHECK_RULES@
