/* Builds a list and forgets it: the head is lost, and the other nodes with it. */
#include <stdlib.h>

struct node {
    struct node *next;
    char name[24];
};

struct node *volatile list;

__attribute__((noinline)) static void push(void)
{
    struct node *node = malloc(sizeof *node);
    node->next = list;
    list = node;
}

int main(void)
{
    for (int i = 0; i < 3; i++)
        push();
    list = NULL;
    return 0;
}
