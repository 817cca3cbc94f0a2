struct point { int x, y; };
void store(int *cells, int index, double scale, const struct point *at);
