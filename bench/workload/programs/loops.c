// loops KERNEL ROUNDS: dense numeric loops over the heap, whose bounds the compiler cannot see.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define KERNEL __attribute__((noipa)) static

KERNEL void multiply(int n, const double *a, const double *b, double *restrict c) {
  for (int i = 0; i < n; i++)
    for (int k = 0; k < n; k++)
      for (int j = 0; j < n; j++) c[i * n + j] += a[i * n + k] * b[k * n + j];
}

KERNEL void relax(int n, const double *from, double *restrict to) {
  for (int i = 1; i < n - 1; i++)
    for (int j = 1; j < n - 1; j++) {
      const double *at = &from[i * n + j];
      to[i * n + j] = 0.2 * (at[0] + at[-1] + at[1] + at[-n] + at[n]);
    }
}

KERNEL void relax_rows(int n, double **from, double **to) {
  for (int i = 1; i < n - 1; i++)
    for (int j = 1; j < n - 1; j++) to[i][j] = 0.2 * (from[i][j] + from[i][j - 1] + from[i][j + 1] + from[i - 1][j] + from[i + 1][j]);
}

KERNEL unsigned reduce(int count, const unsigned *a, const unsigned *b) {
  unsigned product = 0, largest = 0;
  for (int i = 0; i < count; i++) product += a[i] * b[i];
  for (int i = 0; i < count; i++) largest = a[i] > largest ? a[i] : largest;
  return product + largest;
}

// Rows so short that a check before the inner loop has little to earn its cost with.
KERNEL unsigned ragged(int rows, const unsigned *lengths, unsigned *values) {
  unsigned sum = 0;
  for (int row = 0; row < rows; row++)
    for (unsigned i = 0, length = lengths[row]; i < length; i++) sum += values[4L * row + i]++;
  return sum;
}

int main(int argc, char **argv) {
  enum { side = 250, cells = side * side };
  double *a = malloc(cells * sizeof *a), *b = malloc(cells * sizeof *b), *c = calloc(cells, sizeof *c);
  unsigned *lengths = malloc(cells * sizeof *lengths), *values = malloc(cells * sizeof *values), sum = 0;
  for (int i = 0; i < cells; i++) {
    a[i] = 1 + i % 17 / 3.0, b[i] = 1 + i % 13 / 7.0;
    lengths[i] = 1 + i % 7 % 4, values[i] = i * 2654435761u;
  }
  double *a_rows[side], *b_rows[side];
  for (int i = 0; i < side; i++) {
    a_rows[i] = memcpy(malloc(side * sizeof *a), &a[i * side], side * sizeof *a);
    b_rows[i] = memcpy(malloc(side * sizeof *b), &b[i * side], side * sizeof *b);
  }
  for (int round = atoi(argv[2]); round > 0; round--) {
    if (!strcmp(argv[1], "matrix")) multiply(side, a, b, c);
    else if (!strcmp(argv[1], "stencil")) relax(side, a, b), relax(side, b, a);
    else if (!strcmp(argv[1], "rows")) relax_rows(side, a_rows, b_rows), relax_rows(side, b_rows, a_rows);
    else if (!strcmp(argv[1], "reduction")) sum += reduce(cells, values, lengths);
    else if (!strcmp(argv[1], "short")) sum += ragged(cells / 4, lengths, values);
    else return 2;
  }
  printf("%.9g %.9g %x\n", a[cells / 3] + a_rows[side / 3][side / 3], c[cells / 3], sum);
}
