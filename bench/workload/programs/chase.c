// chase NODES: links nodes into a search tree, hash chains and a list that it merge-sorts.
#include <stdio.h>
#include <stdlib.h>

struct node {
  unsigned key, hits;
  struct node *child[2], *chain, *next;
};

static unsigned scramble(unsigned x) {
  x = (x ^ x >> 15) * 2654435761u;
  return (x ^ x >> 13) * 40503u;
}

static struct node **place(struct node **link, unsigned key) {
  while (*link && (*link)->key != key) link = &(*link)->child[key > (*link)->key];
  return link;
}

static struct node *sort(struct node *list) {
  if (!list || !list->next) return list;
  struct node *middle = list, *merged, **tail = &merged;
  for (struct node *fast = list->next; fast && fast->next; fast = fast->next->next) middle = middle->next;
  struct node *right = sort(middle->next);
  middle->next = NULL;
  for (list = sort(list); list && right; tail = &(*tail)->next) {
    struct node **least = list->key < right->key ? &list : &right;
    *tail = *least;
    *least = (*least)->next;
  }
  *tail = list ? list : right;
  return merged;
}

int main(int argc, char **argv) {
  unsigned count = atoi(argv[1]), width = count / 4;
  struct node *root = NULL, *list = NULL, **buckets = calloc(width, sizeof *buckets);
  for (unsigned i = 0; i < count; i++) {
    struct node *node = malloc(sizeof *node);
    unsigned key = scramble(i);
    *node = (struct node){.key = key, .chain = buckets[key % width], .next = list};
    list = buckets[key % width] = *place(&root, key) = node;
  }
  for (unsigned i = 0; i < 5 * count; i++) {
    unsigned key = scramble(scramble(i) % (2 * count));
    struct node *node = *place(&root, key);
    if (node) node->hits++;
    for (node = buckets[key % width]; node; node = node->chain) node->hits += node->key == key;
  }
  unsigned long sum = 0;
  list = sort(list);
  for (int round = 0; round < 10; round++)
    for (struct node *node = list; node; node = node->next) sum = sum * 31 + node->hits++;
  printf("%lx\n", sum);
  for (struct node *next; list; list = next) {
    next = list->next;
    free(list);
  }
  free(buckets);
}
