#include "store.h"

int stores;

void store(int *cells, int index, double scale, const struct point *at)
{
    int value = at->x * scale;
    cells[index] = value;
    stores += at->y + index + scale;
}
