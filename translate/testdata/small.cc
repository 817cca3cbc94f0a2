// A little of everything that a translation handles, as a start for damage.
#include <cstdlib>
#include <cstring>

struct Node {
    Node *next;
    int value;
    virtual ~Node() { free(next); }
};

thread_local int calls;

int sum(const int *a, int rows, int columns)
{
    int total = 0;
    for (int i = 0; i < rows; i++)
        for (int j = 0; j < columns; j++)
            total += a[i * columns + j];
    return total;
}

int walk(Node *n, char *text)
{
    for (calls++; n; n = n->next)
        switch (n->value) {
        case 0: *text++ = 1; break;
        case 1: text += strlen(text); break;
        case 2: return text[3];
        case 3: __atomic_fetch_add(&n->value, 1, __ATOMIC_SEQ_CST); break;
        case 4: memset(text, 0, 200); break;
        case 5: delete n->next; break;
        }
    return 0;
}

int main(int argc, char **argv)
{
    Node first{};
    first.value = argc;
    int *a = (int *)calloc(argc, 64);
    a[1] = atoi(argv[1]);
    return walk(&first, argv[0]) + sum(a, argc, a[2]);
}
