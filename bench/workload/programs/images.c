// images SIDE: draws a picture, and takes it through PNG and through JPEG and back.
#define STB_IMAGE_IMPLEMENTATION
#define STB_IMAGE_WRITE_IMPLEMENTATION
#include <stb/stb_image.h>
#include <stb/stb_image_write.h>

struct file {
  unsigned char *bytes;
  int size, capacity;
};

static void append(void *context, void *data, int size) {
  struct file *file = context;
  if (file->size + size > file->capacity) {
    file->capacity = 2 * (file->size + size);
    file->bytes = realloc(file->bytes, file->capacity);
  }
  memcpy(file->bytes + file->size, data, size);
  file->size += size;
}

static void decode(struct file file) {
  for (int channels = 1; channels <= 4; channels++) {
    int width, height, stored;
    unsigned char *pixels = stbi_load_from_memory(file.bytes, file.size, &width, &height, &stored, channels);
    if (!pixels) exit(2);
    unsigned long sum = 0;
    for (long i = 0; i < (long)width * height * channels; i += 7) sum = sum * 31 + pixels[i];
    printf("%d bytes, %d channels: %lx\n", file.size, channels, sum);
    stbi_image_free(pixels);
  }
  free(file.bytes);
}

int main(int argc, char **argv) {
  int side = atoi(argv[1]);
  unsigned char *pixels = malloc(3L * side * side), *at = pixels;
  unsigned noise = 1;
  for (int y = 0; y < side; y++)
    for (int x = 0; x < side; x++) {
      noise = noise * 1664525 + 1013904223;
      *at++ = (x * x + y * y) / (4 * side) + (noise >> 30);
      *at++ = (x / 40 + y / 24) % 2 ? x / 3 : 200 - y / 8;
      *at++ = (x ^ y) / 16 * 5;
    }
  struct file png = {0}, jpeg = {0};
  stbi_write_png_to_func(append, &png, side, side, 3, pixels, 3 * side);
  stbi_write_jpg_to_func(append, &jpeg, side, side, 3, pixels, 85);
  decode(png);
  decode(jpeg);
  free(pixels);
}
