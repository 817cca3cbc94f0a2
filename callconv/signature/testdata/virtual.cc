// Comments are as in signatures.c. Nothing but the virtual tables and the exported names shows
// the parameters that these functions ignore.
struct Shape {
  virtual long scale(long x, long y) = 0;
  virtual void reset() = 0;
};
struct Point : Shape {
  long scale(long, long) override;
  void reset() override;
  virtual void move(double dx);
  double x;
};
struct Box : Shape {
  long scale(long x, long y) override;
  void reset() override;
  virtual void grow(long by);
  long size;
};

// _ZN5Point5scaleEll: (rdi, rsi, rdx) -> rax
long Point::scale(long, long) { __builtin_trap(); }
long Box::scale(long x, long y) { return size * x + y; }

// _ZN5Point5resetEv: (rdi)
void Point::reset() {}
void Box::reset() { size = 0; }

// _ZN5Point4moveEd: (rdi, xmm0)
// _ZN3Box4growEl: (rdi, rsi)
void Point::move(double dx) { x += dx; }
void Box::grow(long by) { size += by; }

// _Z7ignoresPcdRi: (rdi, rsi, xmm0)
void ignores(char *, double, int &) {}

// _Z4pokeP5Shape calls *(rdi)
void poke(Shape *shape) { shape->reset(); }

void may_throw();
// _Z8survivesv calls _Z9may_throwv()
void survives() { try { may_throw(); } catch (int) {} }
