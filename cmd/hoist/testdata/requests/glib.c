// GLib turns its slices off if it is told that Valgrind is running, and GObject then names its instances.
// The declarations stand in for GLib's headers.
#include <stddef.h>

typedef size_t GType;
void *g_slice_alloc0(size_t), g_slice_free1(size_t, void *), *g_rc_box_alloc0(size_t), g_rc_box_release(void *);
void *g_object_new(GType, const char *, ...), g_object_unref(void *), g_type_class_add_private(void *, size_t);
GType g_object_get_type(void), g_type_register_static_simple(GType, const char *, unsigned, void (*)(void *), unsigned, void *, int);

static void withPrivatePart(void *class) { g_type_class_add_private(class, 40); }

static void *volatile kept;

int main(int argc, char **argv) {
  GType type = g_type_register_static_simple(g_object_get_type(), "Example", 256, withPrivatePart, 64, NULL, 0);
  kept = g_object_new(type, NULL); // points past the private part
  for (int i = 0; i < 100; i++) {
    g_object_unref(g_object_new(type, NULL));
    g_rc_box_release(g_rc_box_alloc0(24));
  }
  volatile char *slice = g_slice_alloc0(24);
  g_slice_free1(24, (void *)slice);
  return argc > 1 && slice[20] == 1;
}
