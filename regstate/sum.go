package regstate

// maxAddends is how many terms a Sum can hold.
const maxAddends = 8

// Addend is a multiple of a value.
type Addend struct {
	Value Value
	Coef  int64
}

// Sum is Const plus a few multiples of values, in wrapping 64-bit arithmetic. Equal sums compare
// equal with ==. A sum that would need too many terms is not Valid, nor is any made from it.
type Sum struct {
	Const   int64
	terms   [maxAddends]Addend // by rising value; zero beyond n
	n       int8
	invalid bool
}

// Valid reports whether the sum means anything.
func (s Sum) Valid() bool { return !s.invalid }

// IsConst reports whether the sum is just its Const.
func (s Sum) IsConst() bool { return s.n == 0 && !s.invalid }

// Addends returns the terms.
func (s *Sum) Addends() []Addend { return s.terms[:s.n] }

// Plus returns s + k*t.
func (s Sum) Plus(t Sum, k int64) Sum {
	for _, a := range t.Addends() {
		s.add(a.Value, a.Coef*k)
	}
	s.Const += t.Const * k
	s.invalid = s.invalid || t.invalid
	return s
}

// Times returns k*s.
func (s Sum) Times(k int64) Sum { return Sum{}.Plus(s, k) }

// Offset returns s + k.
func (s Sum) Offset(k int64) Sum {
	s.Const += k
	return s
}

func (s *Sum) add(v Value, coef int64) {
	if v == Zero || coef == 0 {
		return
	}
	i := int8(0)
	for i < s.n && s.terms[i].Value < v {
		i++
	}
	switch {
	case i < s.n && s.terms[i].Value == v:
		if s.terms[i].Coef += coef; s.terms[i].Coef == 0 {
			copy(s.terms[i:], s.terms[i+1:s.n])
			s.n--
			s.terms[s.n] = Addend{}
		}
	case s.n == maxAddends:
		s.invalid = true
	default:
		copy(s.terms[i+1:], s.terms[i:s.n])
		s.terms[i] = Addend{v, coef}
		s.n++
	}
}

func (s *Sum) addLinear(l Linear, k int64) {
	s.add(l.Base, k)
	s.add(l.Index, l.Scale*k)
	s.Const += l.Const * k
}

// Expand returns v as a sum of values that are not themselves linear.
func (s *State) Expand(v Value) Sum {
	var sum Sum
	budget := 4 * maxAddends
	s.expandInto(&sum, v, 1, &budget)
	return sum
}

func (s *State) expandInto(sum *Sum, v Value, k int64, budget *int) {
	n := &s.nodes[v]
	switch {
	case v == Zero:
	case n.Op != OpLinear:
		sum.add(v, k)
	case *budget == 0:
		sum.invalid = true
	default:
		*budget--
		sum.Const += n.Const * k
		s.expandInto(sum, n.Base, k, budget)
		s.expandInto(sum, n.Index, n.Scale*k, budget)
	}
}

// Collapse is the inverse of Expand, for a valid sum.
func (s *State) Collapse(sum Sum) Value {
	l := Linear{Const: sum.Const}
	for _, a := range sum.Addends() {
		l = s.plus(l, s.single(a.Value, a.Coef, 0))
	}
	return s.Number(l)
}
