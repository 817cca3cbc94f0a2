// Makes the error that the program is named after.
#include <string.h>

int planted(int argc, char **argv);

int main(int argc, char **argv) {
	char *name = strtok(strrchr(argv[0], '/') + 1, "_");
	return planted(2, (char *[]){argv[0], strncmp(name, "lt-", 3) ? name : name + 3});
}
